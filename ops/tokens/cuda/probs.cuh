/* categorical_probs on CUDA, in one kernel for short rows and one for long ones. */
#pragma once

#include "long.cuh"
#include "short.cuh"

namespace {

/* As in a softmax, bad logits give NaN and by default no error. */
SB_DEVICE unsigned cause_of(bool valid_arguments) {
    return valid_arguments ? SB_CAUSE_PREDICTION : SB_CAUSE_ARGUMENT;
}

/* Writes `count` shares, of columns that are `step` apart. `total` is 0 for a bad row. */
SB_DEVICE void write_shares(strip output, const sb_law &law, uint64_t total, int first, int step,
                            int count, const sb_real (&values)[PER_THREAD]) {
    const sb_real factor = sb_share_factor(&law, total);
    sb_real shares[PER_THREAD];
    each_slot<PER_THREAD>(count, [&](int i) {
        shares[i] = total ? kept_odds(law, values[i], first + i * step) * factor : sb_nan();
    });
    const auto store = [&](auto convert) {
        strip to = output.from(first, step);
        each_slot<PER_THREAD>(count, [&](int i) {
            if (i < count) {
                __stwb(reinterpret_cast<decltype(convert(0)) *>(to.data), convert(shares[i]));
            }
            to.data += to.stride;
        });
    };
    if (sb_is_half(output.type)) {
        store([&](float x) {
            return static_cast<uint16_t>(sb_to_half_pair(sb_type(output.type), x, x));
        });
    } else {
        store([](sb_real x) { return x; });
    }
}

__global__ void __launch_bounds__(SB_THREADS, 3)
    short_kernel(const __grid_constant__ token_job job) {
    short_part<false> part(job, even_slots(job));
    const uint64_t total = team_total(job.team, keep_weights(part.own, part.law));
    write_shares(part.places.output, part.law, part.good ? total : 0, part.first, job.team,
                 part.count, part.own.values);
    report_if(part.reports, job, part.places, cause_of(part.valid));
}

__global__ void __launch_bounds__(SB_THREADS, 4)
    long_kernel(const __grid_constant__ token_job job) {
    logit_row row;
    const bool valid = open_long_row(job, &row), good = valid && filter_long_row(&row);
    const uint64_t total = good ? add_up_law(&row, false).total : 0;
    const sb_law law = row.law;
    sweep(
        &row, -SB_INFINITY,
        [&](const sb_real(&values)[PER_THREAD], int first, int count) {
            write_shares(span.places.output, law, total, first, SB_WARP, count, values);
        },
        [](int) {});
    report_if(!good && row.blocks.rank == 0 && threadIdx.x == 0, job, span.places, cause_of(valid));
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
    /* Narrow teams with many columns each would store parts of sectors. */
    return is_short(described) ? launch_short(short_kernel, job, described, 4)
                               : launch_long(long_kernel, job, described);
}

} // namespace
