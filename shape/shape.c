#include "shape.h"

#include <inttypes.h>
#include <stdio.h>

static const char rank_limit[] = "a rank from 0 to 32";

/* Even an empty shape's other extents must fit the limit, so that strides never overflow. */
static const char *check_extents(const sb_shape *shape) {
    int64_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        const int64_t extent = shape->extents[axis];
        if (extent < 0) {
            return "extents that are not negative";
        }
        if (extent > 0 &&
            (__builtin_mul_overflow(count, extent, &count) || count > SB_MAX_ELEMENTS)) {
            return "at most 2^48 elements";
        }
    }
    return NULL;
}

const char *sb_shape_set(sb_shape *shape, int32_t rank, const int64_t *extents) {
    shape->rank = 0;
    if (rank < 0 || rank > SB_MAX_RANK) {
        return rank_limit;
    }
    if (rank > 0 && !extents) {
        return "extents, not NULL";
    }
    shape->rank = rank;
    for (int axis = 0; axis < rank; axis++) {
        shape->extents[axis] = extents[axis];
    }
    return check_extents(shape);
}

const char *sb_shape_append(sb_shape *shape, int64_t extent) {
    if (shape->rank == SB_MAX_RANK) {
        return rank_limit;
    }
    shape->extents[shape->rank++] = extent;
    return check_extents(shape);
}

int64_t sb_shape_count(const sb_shape *shape) {
    int64_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        count *= shape->extents[axis];
    }
    return count;
}

bool sb_shapes_start_alike(const sb_shape *a, const sb_shape *b, int32_t rank) {
    if (a->rank < rank || b->rank < rank) {
        return false;
    }
    for (int axis = 0; axis < rank; axis++) {
        if (a->extents[axis] != b->extents[axis]) {
            return false;
        }
    }
    return true;
}

bool sb_shapes_equal(const sb_shape *a, const sb_shape *b) {
    return a->rank == b->rank && sb_shapes_start_alike(a, b, a->rank);
}

/* Counted from the last axis; a missing axis has extent 1. */
static int64_t extent_from_end(const sb_shape *shape, int back) {
    return back <= shape->rank ? shape->extents[shape->rank - back] : 1;
}

bool sb_broadcasts_to(const sb_shape *from, const sb_shape *to) {
    for (int back = 1; back <= from->rank; back++) {
        const int64_t extent = extent_from_end(from, back);
        if (back > to->rank || (extent != 1 && extent != extent_from_end(to, back))) {
            return false;
        }
    }
    return true;
}

bool sb_broadcast_with(sb_shape *shape, const sb_shape *other) {
    sb_shape both;
    both.rank = shape->rank > other->rank ? shape->rank : other->rank;
    for (int back = 1; back <= both.rank; back++) {
        const int64_t mine = extent_from_end(shape, back), theirs = extent_from_end(other, back);
        if (mine != theirs && mine != 1 && theirs != 1) {
            return false;
        }
        both.extents[both.rank - back] = mine == 1 ? theirs : mine;
    }
    *shape = both;
    return true;
}

sb_shape_text sb_format_shape(const sb_shape *shape) {
    sb_shape_text result = {"["};
    size_t used = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        used += (size_t)snprintf(result.text + used, sizeof result.text - used, "%s%" PRId64,
                                 axis ? ", " : "", shape->extents[axis]);
    }
    result.text[used] = ']';
    return result;
}
