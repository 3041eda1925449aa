/* The select driver on CUDA, in one kernel for short rows and one for long ones. */
#pragma once

/* clang-format off */
#include "job.cuh"
#include "register_cut.cuh"
#include "short.cuh"
#include "block_group.cuh"
#include "line.cuh"
#include "cut.cuh"
/* clang-format on */

namespace {

/* More rows than this fill any GPU with a block each. */
constexpr int64_t MOST_CREWS = 512;

#if SB_DRAWS
SB_DEVICE void finish_long_row(const select_job &job, line *row, bool good) {
    int column = -1;
    uint64_t total = 0;
    if (good) {
        const span_sums sums = add_up_kept(row);
        const sb_law law = row->law;
        column = locate(sums, target_of(job, span.places, sums.total),
                        [&](sb_real value, int at) { return kept_weight(law, value, at); });
        total = rescores(job, row->law) ? add_up_kept(row).total : sums.total;
    }
    if (threadIdx.x == 0 && (good ? column >= 0 && column < job.columns : row->blocks.rank == 0)) {
        write_draw(job, span.places, row->law, column, total);
    }
}
#else
SB_DEVICE void finish_long_row(const select_job &, line *row, bool good) {
    const uint64_t total = good ? add_up_kept(row).total : 0;
    const sb_law law = row->law;
    sweep(
        row, -SB_INFINITY,
        [&](const sb_real(&held)[HELD], int first, int count) {
            write_shares(span.places.output, law, total, first, SB_WARP, count, held);
        },
        [](int) {});
}
#endif

__global__ void __launch_bounds__(SB_THREADS, 4)
    long_kernel(const __grid_constant__ select_job job) {
    const unsigned index = blockIdx.x / job.team;
    row_places places;
    line row;
    bool good = open_row(job, index, places, row.law);
    row.blocks = crew::of(job, index);
    row.backwards = true;
    if (threadIdx.x == 0) {
        span.places = places;
        span.take(job.columns, row.blocks);
    }
    const bounds found = find_peak(&row);
    row.law.peak = found.high;
    good &= sb_is_good_peak(found.high);
    if (good && sb_has_quota(&row.law)) {
        row.law.cut = sb_find_cut(&row, found.low);
    }
    finish_long_row(job, &row, good);
    report_if(!good && row.blocks.rank == 0 && threadIdx.x == 0, job, span.places);
}

/* Every warp gets a whole step at least. */
int largest_crew(const sb_job *job) {
    const int64_t blocks = job->inner[SB_SLOT_VALUES].extents[0] / (SB_WARPS * STEP);
    return job->loop->count > MOST_CREWS ? 1 : static_cast<int>(min(blocks, int64_t{LARGEST_CREW}));
}

/* 0 where blocks cannot wait for each other. */
int resident_blocks(int device) {
    int cooperates = 0, processors = 0, each = 0;
    cudaDeviceGetAttribute(&cooperates, cudaDevAttrCooperativeLaunch, device);
    cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, device);
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, long_kernel, SB_THREADS, 0);
    return cooperates ? processors * each : 0;
}

int launch_crews(const sb_job *job, select_job &described) {
    const cudaStream_t stream = static_cast<cudaStream_t>(job->stream);
    const unsigned rows = static_cast<unsigned>(job->loop->count);
    void *arguments[] = {&described};
    const int error = sb_fill_bytes(job, job->workspace, 0, rows * sizeof(turnstile));
    return error ? error
                 : cudaLaunchCooperativeKernel(long_kernel, rows * described.team, SB_THREADS,
                                               arguments, 0, stream);
}

int launch_long(const sb_job *job, select_job &described) {
    const int most = largest_crew(job);
    described.team =
        most > 1 ? min(most, resident_blocks(job->device_id) / static_cast<int>(job->loop->count))
                 : 1;
    if (described.team > 1) {
        /* A process may have only a part of the device. */
        const int error = launch_crews(job, described);
        if (error != cudaErrorCooperativeLaunchTooLarge) {
            return error;
        }
    }
    described.team = 1;
    return sb_launch(long_kernel, described.grid.steps, job, described);
}

size_t workspace_size(const sb_job *job) {
    return largest_crew(job) > 1 ? job->loop->count * CREW_WORKSPACE : 0;
}

int launch(const sb_job *job) {
    if (job->loop->count == 0) {
        return cudaSuccess;
    }
    select_job described;
    described.key = job->key;
    described.tag = job->tag;
    described.origin = job->origin;
    described.status = sb_status::of(job);
    described.type = job->type;
    described.columns = static_cast<int>(job->inner[SB_SLOT_VALUES].extents[0]);
    described.varying = job->varying;
    sb_args scalars = sb_args_from(job->operands, job->type, described.columns, sb_source{});
    sb_start_law(&scalars, sb_weight_scale(described.columns), &described.law);
    described.workspace = job->workspace;
    described.shift = job->shift ? *job->shift : sb_shift{};
    described.grid.set(job);
    /* A whole block finds a cut sooner by counting than by pivots. */
    const bool cuts = job->varying || sb_has_quota(&described.law);
    return described.columns <= SHORT_ROW >> cuts ? launch_short(job, described)
                                                  : launch_long(job, described);
}

} // namespace
