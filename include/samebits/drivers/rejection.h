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
 * the acceptance rate over 2% to put that under 2^-100. */

#include "register.h"

#ifdef __CUDACC__
#include "cuda/elements.cuh"
#else
#include "plugins/cpu/element_loops.h"
#endif

SB_REGISTER_KERNEL(SB_FORM_ELEMENTS, entry);
