/* The rejection driver: the map driver, with a second chance for elements that refuse the first.
 *
 * A kernel defines what map.h lists, but in place of compute():
 *
 *   enum { RETRY_WORDS = ... };
 *   sb_mask try_first(const setup *, const sb_element *, sb_real *result);
 *   sb_mask try_again(const setup *, const sb_element *, sb_real *result);
 *
 * Both return the lanes that accept. The first try is the cheap one: as in a map, neighbours share
 * a Philox block. From attempt 1 on an element has the block of its own logical index, and gets
 * RETRY_WORDS words from its sub-draws in order, and no normals. The lowest accepted attempt wins,
 * so drivers may retry in any order. An element that refuses all 4095 retries is a bad value: keep
 * the acceptance rate over 2% to put that under 2^-100.
 *
 * A kernel whose try has rare, costly branches may define SB_OP_SHORTCUTS. Its first try is then
 * try_again() too: on the WORDS of the first, and the rest of its words from attempt 0 of the
 * element's own block. In place of try_first() it has two ways to foresee that from WORDS alone:
 *
 *   sb_mask takes_main_way(const setup *);
 *   sb_mask try_main_way(const setup *, const sb_element *, sb_real *result, sb_mask *settled);
 *   sb_mask try_other_way(const setup *, const sb_element *, sb_real *result, sb_mask *settled);
 *
 * Drivers take the way of most neighbours, and later pack the lanes that it left unsettled.
 *
 * A kernel whose first try uses some draws only for some parameters may define SB_OP_SPARES_DRAWS.
 * Where the parameters are scalars, drivers then ask which to make; the others hold anything.
 *
 *   bool needs_draw(const setup *, int draw);
 *
 * Where the descriptor has either of these flags, the kernel repeats them in SB_OP_FLAGS, so that
 * other ops carry no code for them:
 *
 *   SB_OP_WIDE          the kernel is built for 64 bits alone; a narrower type keeps the low bits
 *   SB_OP_BAD_RESULTS   a try that accepts with the bits of sb_bad_result() flags its element */
#pragma once

#include "register.h"

#ifdef SB_OP_SHORTCUTS
enum { SHORTCUTS = 1 };
#else
enum { SHORTCUTS = 0 };

SB_INLINE sb_mask takes_main_way(const setup *prepared) {
    (void)prepared;
    return sb_splat_mask(false);
}

SB_INLINE sb_mask try_other_way(const setup *prepared, const sb_element *element, sb_real *result,
                                sb_mask *settled) {
    *settled = sb_splat_mask(true);
    return try_first(prepared, element, result);
}

#define try_main_way try_other_way
#endif

#ifndef SB_OP_SPARES_DRAWS
SB_INLINE bool needs_draw(const setup *prepared, int draw) {
    (void)prepared;
    (void)draw;
    return true;
}
#endif

enum {
    OP_FLAGS = SB_OP_FLAGS,
    WIDE = (OP_FLAGS & SB_OP_WIDE) != 0,
    BAD_RESULTS = (OP_FLAGS & SB_OP_BAD_RESULTS) != 0
};
