/* Gamma variates, divided by their sum.
 *
 * All of them may underflow, or their sum overflow, so each is measured against the row's largest.
 * One pass finds that and the sum; a second recalls the same variates, or draws them again, and
 * writes their shares. */
#include "../chained_gamma.h"
#include "../gamma_ratio.h"
#include "params.h"

#define SB_OP "dirichlet"

typedef struct {
    gamma_draw largest;
    sb_real others; /* their sum, over the largest */
} row_total;

/* The smaller of the two over the larger. */
SB_INLINE sb_real at_most_one(gamma_ratio ratio) {
    const sb_mask over = ratio.value > 1;
    return sb_any(over) ? sb_select(over, 1 / ratio.value, ratio.value) : ratio.value;
}

SB_INLINE row_total add_up(sb_chain *chain) {
    /* Any variate is infinitely larger than this one. */
    gamma_draw largest = {sb_const(1), sb_splat(SB_LARGEST), sb_splat_mask(true)};
    sb_real64 others = sb_splat64(0);
    for (int64_t column = 0; sb_chain_has_column(chain, column); column++) {
        const sb_real alpha = sb_chain_arg(chain, ALPHA, column);
        const gamma_draw draw = draw_gamma(chain, column, alpha);
        sb_chain_keep(chain, column, draw.body, draw.fade);
        const gamma_ratio ratio = ratio_of(draw, largest);
        const sb_mask leads = (alpha > 0) & (ratio.a_on_top == (ratio.value > 1));
        const sb_real smaller = sb_select(alpha > 0, at_most_one(ratio), sb_const(0));
        others =
            sb_fma64(others, sb_widen(sb_select(leads, smaller, sb_const(1))), sb_widen(smaller));
        largest = select_gamma(leads, draw, largest);
    }
    chain->args.valid &= largest.fade < SB_LARGEST;
    const row_total total = {largest, sb_narrow(others)};
    return total;
}

/* A share near 1 is 1 less the others', which reaches every value there. */
SB_INLINE sb_real share_of(gamma_ratio ratio, sb_real others) {
    const sb_real part = at_most_one(ratio);
    const sb_mask most = (part == 1) & (others < 1);
    const sb_real share = sb_select(most, others, part) / (others + 1);
    return sb_select(most, 1 - share, share);
}

SB_INLINE sb_real log_share_of(gamma_ratio ratio, sb_real log_total) {
    const sb_real log_part = -sb_abs(log_scaled_gamma(ratio.top, 1 / ratio.bottom));
    return sb_select(ratio.value == 1, sb_const(0), log_part) - log_total;
}

SB_INLINE void draw_row(sb_chain *chain) {
    const row_total total = add_up(chain);
    const bool logs = sb_option(&chain->args, LOG);
    const sb_real log_total = sb_log1p(total.others);
    const sb_real lowest = sb_finite_range(chain->args.type).low;
    const sb_real nothing = sb_splat(logs ? -SB_INFINITY : 0);
    for (int64_t column = 0; sb_chain_has_column(chain, column); column++) {
        const sb_real alpha = sb_chain_arg(chain, ALPHA, column);
        gamma_draw draw = {sb_const(1), sb_const(0), alpha < 1};
        if (!sb_chain_recall(chain, column, &draw.body, &draw.fade)) {
            draw = draw_gamma(chain, column, alpha);
        }
        const gamma_ratio ratio = ratio_of(draw, total.largest);
        const sb_real share =
            logs ? sb_max(log_share_of(ratio, log_total), lowest) : share_of(ratio, total.others);
        sb_chain_write(chain, column, sb_select(alpha > 0, share, nothing));
    }
}

#include SB_DRIVER(chain)
