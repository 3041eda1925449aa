/* Version 2 of categorical on CUDA: which kernel serves a call. */
#pragma once

#include "gumbel_long.cuh"
#include "gumbel_short.cuh"
#include "gumbel_stream.cuh"
#include "staged.cuh"

namespace {

/* Up to here, scoring every class is quicker than ruling some out. */
constexpr int LONGEST_UNSTREAMED = 768;

/* The log-probabilities of the tokens that an earlier launch has drawn, or found bad. */
struct staged_draws {
    SB_DEVICE bool needs_depths(const token_job &) {
        return false;
    }

    SB_DEVICE sb_law weighed_law(const token_job &job, sb_law law) {
        const bool raw = job.logprob == SB_RAW_LOGPROB;
        law.count = raw ? 0 : law.count;
        return raw ? sb_raw_law(&law) : law;
    }

    SB_DEVICE sb_place token(const token_job &job, uint64_t step) {
        const row_places places = places_of(job, step);
        const int token =
            static_cast<int>(sb_read_integer(sb_type(places.output.type), places.output.data));
        return {places.values[max(token, 0)], token};
    }

    SB_DEVICE void finish(const token_job &job, uint64_t step, const staged_row &row) {
        const sb_real logprob =
            sb_logprob_of(&row.law, job.logprob, row.token.value, row.total.weight);
        sb_write_scalar(&job.grid.operands[SB_SLOT_LOGPROB], places_of(job, step).logprob,
                        row.token.column < 0 ? sb_nan() : logprob);
    }
};

size_t workspace_size(const sb_job *job) {
    return max(long_workspace(job), stream_workspace(job));
}

int launch(const sb_job *job) {
    if (job->loop->count == 0) {
        return cudaSuccess;
    }
    token_job described;
    describe(job, described);
    if (described.columns > LONGEST_UNSTREAMED && !described.logprob && is_unfiltered(job)) {
        return launch_stream(job, described);
    }
    if (is_short(described)) {
        return launch_short(short_kernel, job, described);
    }
    /* Many draws from one row share its weight in the last kernel, which is then quicker. */
    if (const auto staged = staged_launch_for<staged_draws>(job, described);
        staged.kernel && sb_count_repeats(job) == 1) {
        const int error = launch_stream(job, described);
        described.team = staged.blocks;
        return error ? error : staged.run(described.grid.steps, job, described);
    }
    batch_repeats(job, described);
    return launch_long(long_kernel, job, described);
}

} // namespace
