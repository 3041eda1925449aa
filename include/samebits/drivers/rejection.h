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
 * A kernel whose try_again() is its try_first() may define SB_OP_SHORTCUT, and:
 *
 *   sb_mask fits_shortcut(const setup *);
 *   sb_mask try_shortcut(const setup *, const sb_element *, sb_real *result, sb_mask *settled);
 *       try_first() without its branches; it must agree with that in the lanes that it settles
 *
 * Drivers take it where most neighbours fit, and pack the unsettled ones for a full first try.
 *
 * Where the descriptor has either of these flags, the kernel repeats them in SB_OP_FLAGS, so that
 * other ops carry no code for them:
 *
 *   SB_OP_WIDE          the kernel is built for 64 bits alone; a narrower type keeps the low bits
 *   SB_OP_BAD_RESULTS   a try that accepts with the bits of sb_bad_result() flags its element */

#ifndef SB_OP_FLAGS
#define SB_OP_FLAGS 0
#endif

#ifdef SB_OP_SHORTCUT
enum { SHORTCUT = 1 };
#else
enum { SHORTCUT = 0 };

SB_INLINE sb_mask fits_shortcut(const setup *prepared) {
    (void)prepared;
    return sb_splat_mask(false);
}

SB_INLINE sb_mask try_shortcut(const setup *prepared, const sb_element *element, sb_real *result,
                               sb_mask *settled) {
    *settled = sb_splat_mask(true);
    return try_first(prepared, element, result);
}
#endif

enum {
    OP_FLAGS = SB_OP_FLAGS,
    WIDE = (OP_FLAGS & SB_OP_WIDE) != 0,
    BAD_RESULTS = (OP_FLAGS & SB_OP_BAD_RESULTS) != 0
};

#include "register.h"

#ifdef __CUDACC__
#include "cuda/elements.cuh"
#else
#include "plugins/cpu/element_loops.h"
#endif

SB_REGISTER_KERNEL(SB_FORM_ELEMENTS, entry);
