/* A line of floats as whole registers: where it lies if that will do, or else as a copy. */
#pragma once

#include "stage.h"

static inline bool sb_is_plain_line(sb_type type, int64_t stride, int count) {
    return type == SB_SCALAR_TYPE && stride == sizeof(sb_scalar) && count % SB_LANES == 0;
}

/* `room` holds a copy, whose last register is filled up with zeros. The line must not be empty. */
static inline const sb_scalar *sb_line_at(sb_type type, const char *from, int64_t stride, int count,
                                          sb_scalar *room) {
    if (sb_is_plain_line(type, stride, count)) {
        return (const sb_scalar *)from;
    }
    sb_fill(room + (ptrdiff_t)(count - 1) / SB_LANES * SB_LANES, 1, 0);
    sb_read_line(type, from, stride, count, SB_SCALAR_TYPE, room);
    return room;
}
