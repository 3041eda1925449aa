/* A line of floats in the kernel's type: where it lies if that will do, or else as a copy. */
#pragma once

#include "lanes/matrix.h"
#include "stage.h"

static inline bool sb_is_plain_line(sb_type type, int64_t stride) {
    return type == SB_SCALAR_TYPE && stride == sizeof(sb_scalar);
}

static inline const sb_scalar *sb_line_at(sb_type type, const char *from, int64_t stride, int count,
                                          sb_scalar *room) {
    if (sb_is_plain_line(type, stride)) {
        return (const sb_scalar *)from;
    }
    sb_read_line(type, from, stride, count, SB_SCALAR_TYPE, room);
    return room;
}

SB_INLINE void sb_store_some(sb_scalar *target, int count, sb_real x) {
    if (__builtin_constant_p(count) && count == SB_LANES) {
        sb_store(target, x);
        return;
    }
#if SB_REGISTER_BITS == 512
    SB_BY_WIDTH(_mm512_mask_storeu_ps, _mm512_mask_storeu_pd)(target, (1U << count) - 1, x);
#else
    memcpy(target, &x, (size_t)count * sizeof *target);
#endif
}

/* Copies a line of logits, with -inf up to `padded` and on to the end of a register. A plain line
 * is copied in whole registers, because a later load that spanned several stores would wait. */
SB_INLINE void sb_read_logits(sb_type type, const char *from, int64_t stride, int count, int padded,
                              sb_scalar *staged) {
    const int whole = count & -SB_LANES;
    sb_fill(staged + whole, padded - whole, -SB_INFINITY);
    if (SB_LANES == 1 || !sb_is_plain_line(type, stride)) {
        sb_read_line(type, from, stride, count, SB_SCALAR_TYPE, staged);
        return;
    }
    const sb_scalar *values = (const sb_scalar *)from;
    for (int at = 0; at < whole; at += SB_LANES) {
        sb_store(staged + at, sb_load(values + at));
    }
    if (whole < count) {
        sb_store(staged + whole,
                 sb_select(sb_count_from(0) < (sb_scalar)(count - whole),
                           sb_load_first(values + whole, count - whole), sb_splat(-SB_INFINITY)));
    }
}

/* Calls step(..., at, lanes) for each register of a line, of which only the last may be partial. */
#define SB_EACH_REGISTER(count, step, ...)                                                         \
    do {                                                                                           \
        const int whole_end = (count) / SB_LANES * SB_LANES;                                       \
        for (int first_lane = 0; first_lane < whole_end; first_lane += SB_LANES) {                 \
            step(__VA_ARGS__, first_lane, SB_LANES);                                               \
        }                                                                                          \
        if (whole_end < (count)) {                                                                 \
            step(__VA_ARGS__, whole_end, (count)-whole_end);                                       \
        }                                                                                          \
    } while (0)
