/* Builds the one iteration plan that all of a call's tensors follow. */
#pragma once

#include <samebits/job.h>

#include "shape.h"

/* One axis for each of `space`. Only SB_SLOT_INDEX moves so far. */
void sb_loop_start(sb_loop *loop, const sb_shape *space);
/* Drops axes of extent 1, and merges neighbours along which every slot moves evenly. */
void sb_loop_merge(sb_loop *loop);
/* For a merged loop over elements: gives it its run axis, and orders it by the output's memory. */
void sb_loop_order_for_elements(sb_loop *loop, bool keyed);
