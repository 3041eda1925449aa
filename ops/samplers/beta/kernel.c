/* A / (A + B), for gamma variates of alpha = a and b that are accepted together.
 *
 * Both may underflow, so only their ratio is formed. */
#include "kernel/kernel.h"

#include "../gamma_ratio.h"
#include "params.h"

#define SB_OP "beta"
enum { INPUTS = 0, NORMALS = 2, WORDS = 2 };

typedef struct {
    gamma_law a, b;
    sb_range range;
    bool log;
} setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *law) {
    const sb_range positive = sb_positive_range(args->type);
    const sb_range negative = {-positive.high, -positive.low};
    law->a = gamma_law_of(sb_arg(args, A));
    law->b = gamma_law_of(sb_arg(args, B));
    law->log = sb_option(args, LOG);
    law->range = law->log ? negative : sb_half_open_range(args->type, positive.low, sb_const(1));
    return args->valid;
}

/* The larger share is 1 less the smaller, which reaches every value near 1. */
SB_INLINE sb_real share_of_a(gamma_ratio ratio) {
    const sb_real smaller = sb_min(ratio.value, sb_const(1)) / (ratio.value + 1);
    return sb_select(ratio.a_on_top == (ratio.value < 1), smaller, 1 - smaller);
}

/* -ln(1 + B / A), or where B / A could overflow, ln(A / B) - ln(1 + A / B). */
SB_INLINE sb_real log_share_of_a(gamma_ratio ratio) {
    const sb_mask small = ratio.a_on_top & (ratio.value < 1);
    const sb_mask inverted = ratio.a_on_top & sb_not(small);
    const sb_real log_ratio = log_scaled_gamma(ratio.top, 1 / ratio.bottom);
    return sb_select(small, log_ratio, sb_const(0)) -
           sb_log1p(sb_select(inverted, 1 / ratio.value, ratio.value));
}

SB_INLINE sb_mask try_first(const setup *law, const sb_element *element, sb_real *result) {
    gamma_draw a, b;
    sb_mask accepted = try_gamma(&law->a, element->normal[0], element->word[0], &a);
    accepted &= try_gamma(&law->b, element->normal[1], element->word[1], &b);
    const gamma_ratio ratio = ratio_of(a, b);
    *result = sb_clamp(law->log ? log_share_of_a(ratio) : share_of_a(ratio), law->range);
    return accepted;
}

#include "../redraw.h"
