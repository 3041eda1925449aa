/* token_logprobs on CUDA, in kernels for short rows, long ones, and long ones without filters. */
#pragma once

#include "scores.h"

#include "../cuda/long.cuh"
#include "../cuda/short.cuh"
#include "../cuda/staged.cuh"

namespace {

/* A token that is no class has the column -1. */
SB_DEVICE sb_place token_of(const token_job &job, uint64_t step) {
    row_places places;
    int64_t offsets[SLOTS];
    find_places(job, step, places, offsets);
    const int32_t token = sb_given_token(job.grid.operands, offsets, job.columns);
    return {places.values[max(token, 0)], token};
}

/* One thread does this for each step. `valid` says that the filters are. */
SB_DEVICE void finish_step(const token_job &job, uint64_t step, const sb_law &law, bool valid,
                           sb_place token, sb_moments total) {
    int64_t offsets[SLOTS];
    job.grid.locate(step, offsets);
    valid &= token.column >= 0;
    const bool good = valid && sb_is_good_peak(law.peak);
    total.depth = job.logprob ? total.depth : 0;
    const sb_token_score score =
        good ? sb_score_token(&law, token.column, token.value, total) : sb_bad_score();
    sb_write_score(job.grid.operands, offsets, &score);
    if (!good) {
        sb_tally bad;
        bad.add(offsets[SB_SLOT_INDEX], valid ? SB_CAUSE_PREDICTION : SB_CAUSE_ARGUMENT);
        sb_report_alone(job.status, bad);
    }
}

struct staged_scores {
    SB_DEVICE bool needs_depths(const token_job &job) {
        return job.logprob;
    }

    SB_DEVICE sb_law weighed_law(const token_job &, const sb_law &law) {
        return law;
    }

    SB_DEVICE sb_place token(const token_job &job, uint64_t step) {
        return token_of(job, step);
    }

    SB_DEVICE void finish(const token_job &job, uint64_t step, const staged_row &row) {
        finish_step(job, step, row.law, row.valid, row.token, row.total);
    }
};

__global__ void __launch_bounds__(SB_THREADS, 3)
    short_kernel(const __grid_constant__ token_job job) {
    short_part<false> part(job, even_slots(job));
    const auto &own = part.own;
    sb_moments sums = {0, 0};
    each_slot<PER_THREAD>(own.slots, [&](int i) {
        add_class(sums, part.law, own.values[i], own.source.column(own.member, i));
    });
    sums = team_moments(job.team, sums);
    const uint64_t step = sb_thread_number() >> (__ffs(job.team) - 1);
    if (own.member == 0 && step < job.grid.steps) {
        finish_step(job, step, part.law, part.valid, token_of(job, step), sums);
    }
}

struct block_finding {
    sb_moments sums;
    unsigned cut_column;
};

/* Also completes a cut among ties, whose column only the block that holds it has found. */
SB_DEVICE sb_moments add_up_moments(logit_row *row) {
    const sb_law law = row->law;
    sb_moments sums = {0, 0};
    /* Every block of a group has the whole list. */
    for (int at = threadIdx.x; at < row->listed; at += SB_THREADS) {
        add_class(sums, law, surveyed.list[at].value, surveyed.list[at].column);
    }
    if (!row->listed) {
        sweep(
            row, law.cut.value,
            [&](const sb_real(&values)[PER_THREAD], int first, int) {
                each_slot<PER_THREAD>(PER_THREAD, [&](int i) {
                    add_class(sums, law, values[i], first + i * SB_WARP);
                });
            },
            [](int) {});
    }
    sums = team_moments(SB_THREADS, sums);
    if (row->listed || row->blocks.size == 1) {
        return sums;
    }
    const block_finding other = row->blocks.exchange(
        block_finding{sums, static_cast<unsigned>(law.cut.column)}, block_finding{{0, 0}, ~0U});
    row->law.cut.column = static_cast<int>(~team_largest(SB_THREADS, ~other.cut_column));
    return team_moments(SB_THREADS, other.sums);
}

__global__ void __launch_bounds__(SB_THREADS, 4)
    long_kernel(const __grid_constant__ token_job job) {
    logit_row row;
    const bool valid = open_long_row(job, &row), good = valid && filter_long_row(&row);
    const sb_moments sums = good ? add_up_moments(&row) : sb_moments{0, 0};
#pragma unroll 1
    for (int at = threadIdx.x; at < span.draws && row.blocks.rank == 0; at += SB_THREADS) {
        const uint64_t step = span.first_step + at;
        finish_step(job, step, row.law, valid, token_of(job, step), sums);
    }
}

size_t workspace_size(const sb_job *job) {
    return long_workspace(job);
}

int launch(const sb_job *job) {
    if (job->loop->count == 0) {
        return cudaSuccess;
    }
    token_job described;
    describe(job, described);
    if (const auto staged = staged_launch_for<staged_scores>(job, described); staged.kernel) {
        described.team = staged.blocks;
        return staged.run(described.grid.steps, job, described);
    }
    if (is_short(described)) {
        return launch_short(short_kernel, job, described);
    }
    batch_repeats(job, described);
    return launch_long(long_kernel, job, described);
}

} // namespace
