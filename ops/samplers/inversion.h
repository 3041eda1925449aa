/* For samplers that invert a distribution function at u = (word + 1/2) / 2^SB_BITS.
 *
 * A float cannot tell a u near 1 from its neighbours, so u is kept as the way from the nearer end
 * of (0, 1). Both tails then use every bit of the word. */
#pragma once

/* The least u and 1 - u, and a bound on minus its logarithm. */
#define LEAST_TAIL SB_BY_WIDTH(0x1p-33F, 0x1p-65)
#define LOG_REACH SB_BY_WIDTH(23.0F, 46.0)

/* u where that is below 1/2, else u - 1. Never 0. */
SB_INLINE sb_real signed_tail(sb_word word) {
    return sb_fma(sb_real_of_int((sb_int)word), sb_splat(2 * LEAST_TAIL), sb_splat(LEAST_TAIL));
}

/* ln u, at most -LEAST_TAIL. What rounding takes from a u above 1/2 is added back without a
 * division by u, which costs under an ulp. */
SB_INLINE sb_real log_of_uniform(sb_word word) {
    const sb_real tail = signed_tail(word);
    const sb_real end = sb_select(tail < 0, sb_const(1), sb_const(0));
    const sb_real u = end + tail;
    return sb_log(u) + (tail - (u - end));
}
