/* Each piece sums its deviations from its own mean, and their squares. The pieces are then moved to
 * one center, after Chan, Golub and LeVeque (1983). So x is read once for both moments. */
#include "../channels.h"
#include "params.h"

#define SB_OP "batch_norm"
enum { INPUTS = 1, FINDS_CENTER = 1 };

SB_INLINE bool needs_sums(const channel_job *job) {
    return !is_given(job, RUNNING_MEAN) || is_set(job, UPDATE);
}

SB_INLINE sb_scalar center_of(const channel_job *job, int64_t channel) {
    (void)job, (void)channel;
    return 0;
}

SB_INLINE void terms_of(const sb_real *values, sb_real center, sb_real terms[2]) {
    terms[0] = values[X] - center;
    terms[1] = terms[0] * terms[0];
}

/* The mean is center + rest. */
typedef struct {
    double center, rest, variance;
} moments;

SB_INLINE moments batch_moments(const channel_job *job, int64_t channel) {
    const double center = job->pieces > 0 ? (double)job->sums[channel].center : 0;
    double first = 0, second = 0;
    UNROLL_PIECES
    for (int64_t piece = 0; piece < job->pieces; piece++) {
        const piece_sums own = job->sums[piece * job->channels + channel];
        const double gap = (double)own.center - center;
        const double moved = fma(gap, (double)values_in(job, piece), (double)own.sums[0]);
        first += moved;
        second += fma(gap, moved + (double)own.sums[0], (double)own.sums[1]);
    }
    const double rest = first / (double)job->count,
                 variance = fma(-rest, rest, second / (double)job->count);
    const moments found = {center, rest, variance < 0 ? 0 : variance};
    return found;
}

SB_INLINE void update(const channel_job *job, int param, int64_t channel, double latest) {
    const double share = number_of(job, MOMENTUM, 0);
    const double next = is_given(job, param)
                            ? fma(share, latest, (1 - share) * number_of(job, param, channel))
                            : latest;
    write_number(job, RUNNING_OUTPUT, param == RUNNING_VAR ? job->second_row : 0, channel, next);
}

SB_INLINE channel_factors finish(const channel_job *job, int64_t channel) {
    moments own = {0, 0, 0};
    if (needs_sums(job)) {
        own = batch_moments(job, channel);
    } else {
        own.center = number_of(job, RUNNING_MEAN, channel);
        own.variance = number_of(job, RUNNING_VAR, channel);
    }
    const double mean = own.center + own.rest,
                 rstd = 1 / sqrt(own.variance + number_of(job, EPS, 0));
    write_number(job, MEAN_OUTPUT, 0, channel, mean);
    write_number(job, RSTD_OUTPUT, 0, channel, rstd);
    if (is_set(job, UPDATE)) {
        update(job, RUNNING_MEAN, channel, mean);
        update(job, RUNNING_VAR, channel,
               own.variance * (double)job->count / (double)(job->count - 1));
    }
    const double scale = is_given(job, WEIGHT) ? rstd * number_of(job, WEIGHT, channel) : rstd;
    const double bias = is_given(job, BIAS) ? number_of(job, BIAS, channel) : 0;
    /* The shift makes up for the rounding of the mean. */
    const double lost = ((double)(sb_scalar)mean - own.center) - own.rest;
    const channel_factors made = {(sb_scalar)mean, (sb_scalar)scale,
                                  (sb_scalar)(lost == 0 ? bias : fma(lost, scale, bias)), 0};
    return made;
}

SB_INLINE sb_real emit(const channel_job *job, const channel_factors *by, const sb_real *values) {
    (void)job;
    return sb_fma(values[X] - by->center, sb_splat(by->scale), sb_splat(by->shift));
}

#include "../schedule.h"
