/* Version 1 of categorical on CUDA, in one kernel for short rows and one for long ones. */
#pragma once

#include "../inversion.h"
#include "long.cuh"
#include "short.cuh"

namespace {

/* The sum over the members before this one. */
SB_DEVICE uint64_t team_scan(int team, int member, uint64_t own, uint64_t &total) {
    const uint64_t before = team > SB_WARP ? sb_block_scan(own, total)
                            : team > 1     ? sb_warp_scan(own, total)
                                           : 0;
    uint64_t sums[] = {own, member == 0 ? before : 0};
    sb_team_sum(team, sums);
    total = sums[0];
    return before - sums[1];
}

__global__ void __launch_bounds__(SB_THREADS, 3)
    short_kernel(const __grid_constant__ token_job job) {
    short_part<true> part(job, even_slots(job));
    auto &own = part.own;
    const uint64_t sum = keep_weights(own, part.law);
    uint64_t total;
    const uint64_t before = team_scan(own.team, own.member, sum, total);
    const uint64_t target =
        sb_draw_target(key_of(job, part.places), part.places.logical, total) - before;
    int token = part.first;
    each_slot<PER_THREAD>(own.slots, [&](int i) { token += own.weights[i] <= target; });
    if (job.logprob == SB_RAW_LOGPROB) {
        total = team_total(own.team, keep_weights(own, sb_raw_law(&part.law)));
    }
    if (part.good ? target < sum : part.reports) {
        write_token(job, part.places, part.law, part.good ? token : -1, total);
    }
    report_if(part.reports, job, part.places);
}

__global__ void __launch_bounds__(SB_THREADS, 4)
    long_kernel(const __grid_constant__ token_job job) {
    logit_row row;
    if (!open_long_row(job, &row) || !filter_long_row(&row)) {
        write_bad_tokens(job, row);
        return;
    }
    const uint64_t raw_total = job.logprob == SB_RAW_LOGPROB ? add_up_law(&row, true).total : 0;
    const span_sums sums = add_up_law(&row, false);
    const sb_law law = row.law;
#pragma unroll 1
    for (int draw = 0; draw < span.draws; draw++) {
        const row_places places = draw ? places_of(job, span.first_step + draw) : span.places;
        const int token =
            locate(sums, sb_draw_target(key_of(job, places), places.logical, sums.total),
                   [&](sb_real value, int at) { return kept_weight(law, value, at); });
        if (threadIdx.x == 0 && token >= 0 && token < job.columns) {
            write_token(job, places, law, token, raw_total ? raw_total : sums.total);
        }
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
    if (is_short(described)) {
        return launch_short(short_kernel, job, described);
    }
    batch_repeats(job, described);
    return launch_long(long_kernel, job, described);
}

} // namespace
