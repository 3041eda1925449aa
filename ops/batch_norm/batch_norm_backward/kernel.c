/* With the normalised values y, the gradient at x is rstd weight (g - mean(g) - y mean(g y)). */
#include "../channels.h"
#include "params.h"

#define SB_OP "batch_norm_backward"
enum { INPUTS = 2, FINDS_CENTER = 0 };

SB_INLINE bool needs_sums(const channel_job *job) {
    (void)job;
    return true;
}

SB_INLINE sb_scalar center_of(const channel_job *job, int64_t channel) {
    return (sb_scalar)number_of(job, MEAN, channel);
}

SB_INLINE void terms_of(const sb_real *values, sb_real center, sb_real terms[2]) {
    terms[0] = values[GRAD];
    terms[1] = values[GRAD] * (values[X] - center);
}

SB_INLINE channel_factors finish(const channel_job *job, int64_t channel) {
    double of_bias = 0, of_weight = 0;
    UNROLL_PIECES
    for (int64_t piece = 0; piece < job->pieces; piece++) {
        const piece_sums own = job->sums[piece * job->channels + channel];
        of_bias += (double)own.sums[0];
        of_weight += (double)own.sums[1];
    }
    const double rstd = number_of(job, RSTD, channel);
    const double scale = is_given(job, WEIGHT) ? rstd * number_of(job, WEIGHT, channel) : rstd;
    const double share = -scale / (double)job->count;
    of_weight *= rstd;
    write_number(job, WEIGHT_OUTPUT, 0, channel, of_weight);
    write_number(job, BIAS_OUTPUT, 0, channel, of_bias);
    const channel_factors made = {center_of(job, channel), (sb_scalar)scale,
                                  (sb_scalar)(share * of_bias),
                                  (sb_scalar)(share * of_weight * rstd)};
    return made;
}

SB_INLINE sb_real emit(const channel_job *job, const channel_factors *by, const sb_real *values) {
    if (is_set(job, FROZEN)) {
        return values[GRAD] * by->scale;
    }
    const sb_real through_moments =
        sb_fma(values[X] - by->center, sb_splat(by->slope), sb_splat(by->shift));
    return sb_fma(values[GRAD], sb_splat(by->scale), through_moments);
}

#include "../schedule.h"
