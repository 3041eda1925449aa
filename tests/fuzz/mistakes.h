/* Mistakes in a call that is ready to run. None makes a tensor claim memory that it lacks, unless
 * the library can tell. */
#pragma once

#include "odd_request.h"

void make_mistake(byte_source *in, prepared_call *prepared);
void spoil_header(byte_source *in, tensor *spoilt);
