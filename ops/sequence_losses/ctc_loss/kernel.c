/* Graves, Fernandez, Gomez and Schmidhuber (2006).
 *
 * The chances of paths soon fall below any float. Logarithms would hold them, but then each sum
 * costs an exp and a log, and rounds to an ulp of the whole loss. So a chance carries its own
 * exponent, and a step of the recursion is a few multiplications that keep every bit. */
#include "../lattice.h"

#define SB_OP "ctc_loss"

SB_INLINE sb_real exponent_of(sb_real x) {
    return sb_real_of_int((sb_int)(sb_as_word(x) >> SB_FRACTION_BITS) - SB_EXPONENT_BIAS);
}

/* 2^n for a whole n up to a few, and 0 where it is NaN or below the normal numbers. */
SB_INLINE sb_real power_of_two(sb_real n) {
    return sb_power_of_two(sb_max(n, sb_const(-SB_EXPONENT_BIAS)) + SB_EXPONENT_ROUNDER);
}

SB_INLINE sb_cell add_cells(sb_cell a, sb_cell b) {
    const sb_real larger = sb_select(a.exponent > b.exponent, a.exponent, b.exponent);
    return sb_make_cell(sb_fma(a.mantissa, power_of_two(a.exponent - larger),
                               b.mantissa * power_of_two(b.exponent - larger)),
                        larger);
}

/* The product's mantissa lies in [1, 2). */
SB_INLINE sb_cell multiply_cells(sb_cell a, sb_cell b) {
    const sb_real product = a.mantissa * b.mantissa;
    const sb_word fraction = sb_as_word(product) & (((sb_scalar_word)1 << SB_FRACTION_BITS) - 1);
    return sb_make_cell(sb_as_real(fraction | sb_as_word(sb_const(1))),
                        (a.exponent + b.exponent) + exponent_of(product));
}

SB_INLINE sb_cell emission(sb_real logit, sb_real peak, sb_real inverse_sum) {
    const sb_real gap = logit - peak;
    const sb_exp_parts parts = sb_split_exp(gap);
    /* So far out, the gap itself is too coarse for a mantissa to matter. */
    const sb_mask far = gap < -SB_BY_WIDTH(0x1p20F, 0x1p49);
    const sb_real mantissa = sb_fma(parts.slope, parts.rest, sb_const(1));
    return sb_make_cell(
        sb_select(far, sb_const(1), mantissa) * inverse_sum,
        sb_select(far, gap * sb_const(0x1.71547652b82fep0), parts.n - SB_EXPONENT_ROUNDER));
}

SB_INLINE sb_stop arrive(sb_stop here, sb_cell previous_label, sb_mask differs) {
    sb_stop next;
    next.blank = add_cells(here.blank, previous_label);
    /* Between equal labels a path must pass through the blank. */
    next.label = add_cells(
        here.label, sb_make_cell(sb_select(differs, next.blank.mantissa, here.blank.mantissa),
                                 sb_select(differs, next.blank.exponent, here.blank.exponent)));
    return next;
}

/* Only rounding could make the loss of a softmax negative. */
SB_INLINE sb_real loss_of(sb_cell total, bool log_probs) {
    const sb_real loss =
        sb_fma(total.exponent, sb_const(-0x1.62e42fefa39efp-1), -sb_log(total.mantissa));
    return log_probs ? loss : sb_max(loss, sb_const(0));
}

SB_INLINE sb_word occupancy(sb_cell before, sb_cell after, sb_cell inverse_total) {
    const sb_real exponent = (before.exponent + after.exponent) + inverse_total.exponent;
    const sb_real chance = before.mantissa * after.mantissa * inverse_total.mantissa *
                           power_of_two(sb_min(sb_max(exponent, sb_const(-100)), sb_const(8)));
    const sb_real units = sb_fma(sb_min(chance, sb_const(1)), sb_const(SB_CERTAIN), sb_const(0.5));
    return (sb_word)SB_CONVERT(units, sb_int);
}

SB_INLINE sb_real slope_of(sb_real logit, sb_real peak, sb_real inverse_sum, sb_word occupied) {
    return sb_fma(sb_decay(peak - logit), inverse_sum,
                  sb_real_of_int((sb_int)occupied) * (-1 / (sb_scalar)SB_CERTAIN));
}

#include "../schedule.h"
