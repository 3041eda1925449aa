/* Mistakes in a call that is ready to run. None makes a tensor claim memory that it lacks, unless
 * the library can tell. */
#pragma once

#include "odd_request.h"

enum { MOST_TENSORS = SB_MAX_OUTPUTS + SB_MAX_PARAMS + 3 };

/* The outputs and the status come first. An entry is NULL where there is no tensor. */
void list_tensors(const prepared_call *prepared, tensor *tensors[MOST_TENSORS]);
void make_mistake(byte_source *in, prepared_call *prepared);
