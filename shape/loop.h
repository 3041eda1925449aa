/* Builds the nest of loops that steps through all of a call's tensors together. */
#pragma once

#include <samebits/job.h>

#include "shape.h"

/* Starts a loop with the axes of `space`. So far only SB_SLOT_INDEX has strides. */
void sb_loop_start(sb_loop *loop, const sb_shape *space);
/* Drops axes of extent 1, and merges two adjacent axes if one stride can walk both in every
 * slot. */
void sb_loop_merge(sb_loop *loop);
/* For a merged loop over elements: gives it its run axis, and orders it by the output's memory. */
void sb_loop_order_for_elements(sb_loop *loop, bool keyed);
