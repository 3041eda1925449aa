/* Weights, reductions and `upstream`, for the loss drivers of all backends. A weight belongs to a
 * row or to a term; a row follows the rules for terms, as a single lane.
 *
 * Sums across rows are in float64, in neighbouring pairs, level by level, in row-major order. */
#pragma once

#include "lanes/products.h"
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

/* For the sum of 2^level terms, after a multiple of that many. */
SB_INLINE void sb_pairwise_add_node(sb_pairwise *sum, double value, int level, bool narrow) {
    const uint64_t before = sum->count;
    sum->count += (uint64_t)1 << level;
    for (; before >> level & 1; level++) {
        value = sb_add_in(narrow, sum->subtrees[level], value);
    }
    sum->subtrees[level] = value;
}

SB_INLINE void sb_pairwise_add(sb_pairwise *sum, double value, bool narrow) {
    sb_pairwise_add_node(sum, value, 0, narrow);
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
    return !sb_scalar_is_finite(weight)  ? 0
           : reduction == SB_REDUCE_MEAN ? (double)weight
                                         : weight != 0;
}

/* A division for each term would cost more than most losses do. So 1 / denominator is taken once,
 * as a power of two and a factor, which both fit sb_scalar however extreme the weights. */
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

/* What multiplies a row's derivatives. It is not finite where the weight or upstream is bad. */
SB_INLINE sb_scalar sb_gradient_scale(sb_scalar weight, sb_scalar upstream, sb_divisor divisor) {
    return (weight * divisor.unit) * (upstream * divisor.factor);
}

/* Whether a loss is bad, unless the weight 0 hides it. */
SB_INLINE sb_mask sb_spoils(sb_real value, sb_real scale) {
    return sb_is_nan(value) | sb_not(sb_is_finite(scale));
}

/* Turns a value and a slope into a loss and a gradient. Returns the bad lanes, where the caller
 * must make both NaN. `careful` changes only the time that tiny numbers take. */
SB_INLINE sb_mask sb_weigh_term(sb_real weight, sb_real scale, bool careful, sb_real *value,
                                sb_real *slope) {
    const sb_mask shown = weight != 0;
    const sb_mask bad = shown & sb_spoils(*value, scale);
    *value = sb_select(shown, careful ? sb_careful_product(*value, weight) : *value * weight,
                       sb_const(0));
    *slope =
        sb_select(shown, careful ? sb_careful_product(*slope, scale) : *slope * scale, sb_const(0));
    return bad;
}

typedef enum { SB_ROW_GOOD, SB_ROW_HIDDEN, SB_ROW_BAD } sb_row_fate;

SB_INLINE sb_row_fate sb_fate_of(bool valid, sb_scalar value, sb_scalar weight, sb_scalar scale) {
    if (weight == 0) {
        return SB_ROW_HIDDEN;
    }
    return valid && !isnan(value) && sb_scalar_is_finite(scale) ? SB_ROW_GOOD : SB_ROW_BAD;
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

SB_INLINE void sb_write_scalar(const sb_operand *output, int64_t offset, sb_scalar value) {
    sb_scalar_word bits;
    memcpy(&bits, &value, sizeof bits);
    sb_write_result((sb_type)output->type, output->data + offset, bits);
}

/* What a loss saves for its backward op. A reduced one saves batch_stats: */
enum { SB_BATCH_UNIT, SB_BATCH_FACTOR, SB_BATCH_MEAN };

/* A loss over rows saves row_stats for each. A bad row has the loss NaN, an ignored one 0, and
 * neither has peaks or factors. */
enum {
    SB_STAT_LOSS,  /* before it is weighted */
    SB_STAT_SHARE, /* what multiplies the weight in the denominator of a mean */
    SB_STAT_PEAKS,
    SB_STAT_FACTORS = SB_STAT_PEAKS + 2,
    SB_ROW_STATS = SB_STAT_FACTORS + 4
};

/* A loss's backward op has batch_stats as its one shared SB_ROLE_TENSOR, with any row_stats next.
 * Returns the former's slot, or SB_NO_SLOT for any other op. */
static inline int sb_find_batch_stats(const sb_job *job) {
    const bool backward = job->op->flags & SB_OP_BACKWARD;
    for (int slot = SB_SLOT_ARGS; backward && slot < job->slot_count; slot++) {
        const sb_param *param = job->op->params[slot - SB_SLOT_ARGS];
        if (param->role == SB_ROLE_TENSOR && (param->flags & SB_PARAM_SHARED)) {
            return slot;
        }
    }
    return SB_NO_SLOT;
}

static inline bool sb_is_backward(const sb_job *job) {
    return sb_find_batch_stats(job) != SB_NO_SLOT;
}

static inline bool sb_has_gradient(const sb_job *job) {
    return job->rows.per_column != SB_NO_SLOT || sb_is_backward(job);
}

enum { SB_OF_BATCH, SB_OF_ROWS };

/* The slot of either tensor, or SB_NO_SLOT. Among a loss's outputs they follow `grad_out`. */
static inline int sb_stats_slot(const sb_job *job, int which) {
    const int given = sb_find_batch_stats(job);
    const int slot = (given == SB_NO_SLOT ? SB_SLOT_OUTPUT + 2 : given) + which;
    return job->operands[slot].kind == SB_TENSOR ? slot : SB_NO_SLOT;
}

/* Both tensors are float32 or float64. */
SB_INLINE sb_scalar sb_read_stat(const sb_operand *stats, const char *first, int stat) {
    const char *at = first + stat * stats->last_stride;
    return stats->type == SB_FLOAT64 ? (sb_scalar)(*(const double *)at)
                                     : (sb_scalar)(*(const float *)at);
}

/* Where the data is NULL, these are the stats of a loss that was not reduced. */
SB_INLINE sb_scalar sb_read_batch_stat(const sb_operand *stats, int stat) {
    return stats->data ? sb_read_stat(stats, stats->data, stat) : stat == SB_BATCH_MEAN ? 0 : 1;
}

SB_INLINE sb_divisor sb_saved_divisor(const sb_operand *stats) {
    const sb_divisor divisor = {sb_read_batch_stat(stats, SB_BATCH_UNIT),
                                sb_read_batch_stat(stats, SB_BATCH_FACTOR)};
    return divisor;
}

/* On the CPU, what divides a job's gradient. */
static inline sb_divisor sb_divisor_for(const sb_job *job, double denominator) {
    return sb_is_backward(job) ? sb_saved_divisor(&job->operands[sb_stats_slot(job, SB_OF_BATCH)])
                               : sb_divisor_of(sb_has_gradient(job) ? denominator : 1);
}

/* The outputs of a reduced loss. */
typedef struct {
    sb_scalar *loss;
    char *stats; /* or NULL */
    int64_t stats_stride;
    int reduction;
} sb_reduced;

static inline sb_reduced sb_reduced_of(const sb_job *job) {
    const sb_operand *stats = &job->operands[sb_stats_slot(job, SB_OF_BATCH)];
    const sb_reduced reduced = {(sb_scalar *)job->operands[SB_SLOT_OUTPUT].data, stats->data,
                                stats->last_stride, job->reduction};
    return reduced;
}

SB_INLINE sb_scalar sb_canonical_scalar(sb_scalar x) {
    return isnan(x) ? sb_scalar_nan() : x;
}

SB_INLINE void sb_write_reduced(sb_reduced to, double total, double denominator) {
    const bool empty = denominator == 0 && !isnan(total);
    const sb_scalar loss = sb_canonical_scalar((sb_scalar)(empty ? 0 : total / denominator) + 0);
    *to.loss = loss;
    if (to.stats) {
        const sb_divisor divisor = sb_divisor_of(denominator);
        const sb_scalar stats[] = {divisor.unit, sb_canonical_scalar(divisor.factor),
                                   to.reduction == SB_REDUCE_MEAN ? loss : 0};
        for (int stat = 0; stat < SB_COUNT(stats); stat++) {
            *(sb_scalar *)(to.stats + stat * to.stats_stride) = stats[stat];
        }
    }
}
