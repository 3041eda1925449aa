/* Shapes, and NumPy's rule for broadcasting them. */
#pragma once

#include <samebits/op.h>
#include <stdbool.h>

typedef struct sb_shape {
    int32_t rank;
    int64_t extents[SB_MAX_RANK];
} sb_shape;

typedef struct sb_shape_text {
    char text[SB_MAX_RANK * 22 + 3];
} sb_shape_text;

/* These two return NULL for a valid shape, and otherwise what it needs, in words for a message. */
const char *sb_shape_set(sb_shape *shape, int32_t rank, const int64_t *extents);
const char *sb_shape_append(sb_shape *shape, int64_t extent);

int64_t sb_shape_count(const sb_shape *shape);
/* Whether the first `rank` axes of both exist and are equal. */
bool sb_shapes_start_alike(const sb_shape *a, const sb_shape *b, int32_t rank);
bool sb_shapes_equal(const sb_shape *a, const sb_shape *b);
bool sb_broadcasts_to(const sb_shape *from, const sb_shape *to);
/* Grows `shape` so that `other` broadcasts to it. If it cannot, it changes nothing and returns
 * false. */
bool sb_broadcast_with(sb_shape *shape, const sb_shape *other);
/* As in "[2, 3]". */
sb_shape_text sb_format_shape(const sb_shape *shape);
