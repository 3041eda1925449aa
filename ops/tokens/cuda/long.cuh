/* Long rows: a block takes one, or a block group does where there are few. */
#pragma once

#include "../cut_search.h"

namespace {

/* More rows than this fill any GPU with a block each. */
constexpr int64_t MANY_ROWS = 512;

/* Sets up the block's span. False for bad arguments. */
SB_DEVICE bool open_long_row(const token_job &job, logit_row *row) {
    const unsigned batch = blockIdx.x / job.team;
    const int64_t step = sb_batch_start(job.batches, batch);
    row_places places;
    const bool valid = open_row(job, step, places, row->law);
    row->blocks = block_group::of(job, batch);
    row->listed = 0;
    row->backwards = true;
    if (threadIdx.x == 0) {
        span.places = places;
        span.first_step = step;
        span.draws = static_cast<int>(sb_batch_start(job.batches, batch + 1) - step);
        span.take(job.columns, row->blocks);
    }
    __syncthreads();
    return valid;
}

/* Completes the row's law. False for bad logits. */
SB_DEVICE bool filter_long_row(logit_row *row) {
    const bounds found = find_peak(row);
    row->law.peak = found.high;
    const bool good = sb_is_good_peak(found.high);
    if (good && sb_has_quota(&row->law)) {
        row->law.cut = sb_find_cut(row, found.low);
    }
    return good;
}

SB_DEVICE void write_bad_tokens(const token_job &job, const logit_row &row) {
    sb_tally bad;
    for (int draw = threadIdx.x; draw < span.draws && row.blocks.rank == 0; draw += SB_THREADS) {
        const row_places places = places_of(job, span.first_step + draw);
        write_token(job, places, row.law, -1, 0);
        bad.add(places.index);
    }
    sb_report(job.status, bad);
}

/* Where draws would wait for a block, those from one row share it, and the search for its cut. */
void batch_repeats(const sb_job *job, token_job &described) {
    const int64_t repeats = sb_count_repeats(job), longest = (job->loop->count - 1) / MANY_ROWS + 1;
    if (repeats > 1 && longest > 1) {
        sb_job_copy copy;
        described.grid.set(sb_repeats_last(job, &copy));
        described.batches = sb_batches_of(repeats, min(longest, int64_t{1} << 30));
    }
}

/* Every warp gets a whole step at least. */
int largest_group(const sb_job *job) {
    const int64_t blocks = job->inner[SB_SLOT_VALUES].extents[0] / (SB_WARPS * STEP);
    return job->loop->count > MANY_ROWS ? 1 : static_cast<int>(min(blocks, int64_t{LARGEST_GROUP}));
}

size_t long_workspace(const sb_job *job) {
    return largest_group(job) > 1 ? job->loop->count * GROUP_WORKSPACE : 0;
}

/* 0 where blocks cannot wait for each other. */
int resident_blocks(void (*kernel)(token_job), int device) {
    int cooperates = 0, processors = 0, each = 0;
    cudaDeviceGetAttribute(&cooperates, cudaDevAttrCooperativeLaunch, device);
    cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, device);
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, SB_THREADS, 0);
    return cooperates ? processors * each : 0;
}

int launch_groups(void (*kernel)(token_job), const sb_job *job, token_job &described) {
    const cudaStream_t stream = static_cast<cudaStream_t>(job->stream);
    const unsigned rows = static_cast<unsigned>(job->loop->count);
    void *arguments[] = {&described};
    const int error = sb_fill_bytes(job, job->workspace, 0, rows * sizeof(group_barrier));
    return error ? error
                 : cudaLaunchCooperativeKernel(kernel, rows * described.team, SB_THREADS, arguments,
                                               0, stream);
}

int launch_long(void (*kernel)(token_job), const sb_job *job, token_job &described) {
    const int64_t steps = job->loop->count;
    const int most = largest_group(job);
    described.team =
        most > 1 ? min(most, resident_blocks(kernel, job->device_id) / static_cast<int>(steps)) : 1;
    if (described.team > 1) {
        /* A process may have only a part of the device. */
        const int error = launch_groups(kernel, job, described);
        if (error != cudaErrorCooperativeLaunchTooLarge) {
            return error;
        }
    }
    described.team = 1;
    return sb_launch(kernel, steps / described.batches.repeats * described.batches.per_row, job,
                     described);
}

} // namespace
