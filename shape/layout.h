/* Where a tensor's elements lie, relative to its first. */
#pragma once

#include <samebits/types.h>

#include "shape.h"

typedef struct sb_layout {
    sb_shape shape;
    int64_t strides[SB_MAX_RANK]; /* in bytes; 0 wherever a stride cannot matter */
    int64_t count;
    int64_t lowest, highest; /* the offsets of the two elements that lie furthest apart */
    sb_type type;
    int size; /* of an element */
    DLDevice device;
} sb_layout;

/* Returns NULL for a valid tensor, and otherwise what it needs, in words for the error message.
 * `type` is the type of its dtype. */
const char *sb_layout_set(sb_layout *layout, const DLTensor *tensor, sb_type type);
/* Whether a tensor has this dtype, device, shape and strides. */
bool sb_layout_matches(const sb_layout *layout, const DLTensor *tensor);
/* Whether two tensors at one address have all their elements in the same places, as an op that
 * works in place needs. */
bool sb_layouts_coincide(const sb_layout *a, const sb_layout *b);
