/* token_logprobs on CUDA: the kernels for rows of any kind, and which kernel serves a call. */
#pragma once

#include "staged.cuh"

#include "../cuda/long.cuh"
#include "../cuda/short.cuh"

namespace {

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
    return row->listed || row->blocks.size == 1
               ? sums
               : team_moments(SB_THREADS, row->blocks.exchange(sums, sb_moments{0, 0}));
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
    if (const auto staged = staged_launch_for(job, described); staged.kernel) {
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
