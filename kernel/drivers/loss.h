/* Weights, reductions and `upstream`, for the loss drivers of all backends. A weight belongs to a
 * row or to a term; a row follows the rules for terms, as a single lane.
 *
 * Sums across rows are in float64, in neighbouring pairs, level by level, in row-major order. */
#pragma once

#include "lanes/storage.h"
#include <samebits/job.h>

/* A pairwise sum that is fed in order. It holds one finished subtree for each set bit of `count`.
 * Values that each sum 2^k aligned terms give the bits of feeding those terms singly. */
typedef struct {
    uint64_t count;
    double subtrees[49];
} sb_pairwise;

/* `narrow` rounds every addition to sb_scalar. */
SB_INLINE double sb_add_in(bool narrow, double a, double b) {
    return narrow ? (double)((sb_scalar)a + (sb_scalar)b) : a + b;
}

SB_INLINE void sb_pairwise_add(sb_pairwise *sum, double value, bool narrow) {
    int level = 0;
    for (; sum->count >> level & 1; level++) {
        value = sb_add_in(narrow, sum->subtrees[level], value);
    }
    sum->subtrees[level] = value;
    sum->count++;
}

SB_INLINE double sb_pairwise_total(const sb_pairwise *sum, bool narrow) {
    double total = 0;
    for (int level = 0; sum->count >> level; level++) {
        if (sum->count >> level & 1) {
            total = sb_add_in(narrow, sum->subtrees[level], total);
        }
    }
    return total;
}

/* A row's weight or upstream, which is 1 where the call has none. */
SB_INLINE sb_scalar sb_row_factor(const sb_operand *operand, int64_t offset) {
    if (operand->kind == SB_TENSOR) {
        return (sb_scalar)sb_read_double((sb_type)operand->type, operand->data + offset);
    }
    return operand->kind == SB_NONE ? 1 : (sb_scalar)operand->scalar.real;
}

SB_INLINE bool sb_scalar_is_finite(sb_scalar x) {
    return x >= -SB_LARGEST && x <= SB_LARGEST;
}

SB_INLINE bool sb_divides_by_weights(const sb_job *job) {
    return job->reduction >= SB_REDUCE_MEAN && job->rows.weights != SB_NO_SLOT;
}

/* The denominator of a reduction that does not look at the weights. */
SB_INLINE double sb_plain_denominator(const sb_job *job) {
    return job->reduction >= SB_REDUCE_MEAN ? (double)job->loop->count : 1;
}

/* A share of the denominator. A bad weight has none, so it spoils no other loss. */
SB_INLINE sb_real sb_term_share(int reduction, sb_real weight) {
    const sb_real share =
        reduction == SB_REDUCE_MEAN ? weight : sb_select(weight != 0, sb_const(1), sb_const(0));
    return sb_select(sb_is_finite(weight), share, sb_const(0));
}

SB_INLINE double sb_denominator_term(int reduction, sb_scalar weight) {
    return (double)sb_first_lane(sb_term_share(reduction, sb_splat(weight)));
}

/* What multiplies a row's derivatives. It is not finite where the weight or upstream is bad. */
SB_INLINE sb_scalar sb_gradient_scale(sb_scalar weight, sb_scalar upstream, double denominator) {
    const double product = (double)weight * (double)upstream;
    return (sb_scalar)(denominator == 0 ? product * 0 : product / denominator);
}

/* That division for each term would cost more than most losses do. So 1 / denominator is taken
 * once, as a power of two and a factor, which both fit sb_scalar however extreme the weights. */
typedef struct {
    sb_scalar unit, factor;
} sb_divisor;

SB_INLINE sb_divisor sb_divisor_of(double denominator) {
    const double size = fabs(denominator);
    const double unit = size > 0x1p64 ? 0x1p-64 : size > 0 && size < 0x1p-64 ? 0x1p64 : 1;
    const sb_divisor divisor = {(sb_scalar)unit,
                                (sb_scalar)(size == 0 ? 0 : 1 / (denominator * unit))};
    return divisor;
}

SB_INLINE sb_real sb_term_scale(sb_real weight, sb_real upstream, sb_divisor divisor) {
    return (weight * divisor.unit) * (upstream * divisor.factor);
}

/* Whether a loss is bad, unless the weight 0 hides it. */
SB_INLINE sb_mask sb_spoils(sb_real value, sb_real scale) {
    return sb_is_nan(value) | sb_not(sb_is_finite(scale));
}

/* Turns a value and a slope into a loss and a gradient. Returns the bad lanes, where the caller
 * must make both NaN. */
SB_INLINE sb_mask sb_weigh_term(sb_real weight, sb_real scale, sb_real *value, sb_real *slope) {
    const sb_mask shown = weight != 0;
    const sb_mask bad = shown & sb_spoils(*value, scale);
    *value = sb_select(shown, *value * weight, sb_const(0));
    *slope = sb_select(shown, *slope * scale, sb_const(0));
    return bad;
}

typedef enum { SB_ROW_GOOD, SB_ROW_HIDDEN, SB_ROW_BAD } sb_row_fate;

SB_INLINE sb_row_fate sb_fate_of(bool valid, sb_scalar value, sb_scalar weight, sb_scalar scale) {
    if (weight == 0) {
        return SB_ROW_HIDDEN;
    }
    return valid && !sb_any(sb_spoils(sb_splat(value), sb_splat(scale))) ? SB_ROW_GOOD : SB_ROW_BAD;
}

SB_INLINE sb_scalar sb_scalar_nan(void) {
    return sb_first_lane(sb_nan());
}

/* What every output of a row holds that is not SB_ROW_GOOD. */
SB_INLINE sb_scalar sb_filler_for(sb_row_fate fate) {
    return fate == SB_ROW_BAD ? sb_scalar_nan() : 0;
}

SB_INLINE sb_scalar sb_weighted(sb_row_fate fate, sb_scalar value, sb_scalar weight) {
    return fate == SB_ROW_GOOD ? value * weight : sb_filler_for(fate);
}

SB_INLINE sb_scalar sb_reduced_loss(double total, double denominator) {
    const sb_scalar loss = (sb_scalar)(denominator == 0 && !isnan(total) ? 0 : total / denominator);
    return isnan(loss) ? sb_scalar_nan() : loss + 0;
}

SB_INLINE void sb_write_scalar(const sb_operand *output, int64_t offset, sb_scalar value) {
    sb_scalar_word bits;
    memcpy(&bits, &value, sizeof bits);
    sb_write_result((sb_type)output->type, output->data + offset, bits);
}
