/* Whether strided tensors share memory. Interleaved views, such as two columns of one matrix, do
 * not. A case that would take long to decide counts as an overlap. */
#pragma once

#include "layout.h"

bool sb_overlaps_itself(const sb_layout *layout);
bool sb_overlaps(const sb_layout *a, const char *a_data, const sb_layout *b, const char *b_data);
