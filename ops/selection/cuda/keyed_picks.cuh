/* One pick from each key, on CUDA: a thread for each. */
#pragma once

#include "keys.cuh"

namespace {

struct pick_job {
    setup prepared;
    int64_t *picks;
    sb_keyed_grid keys;
};

__global__ void __launch_bounds__(SB_THREADS) pick_kernel(const __grid_constant__ pick_job job) {
    const uint64_t key = sb_thread_number();
    if (key < job.keys.grid.steps) {
        job.picks[key] = pick_of(&job.prepared, job.keys.key_numbered(key));
    }
}

int sb_run_keyed_picks(const sb_job *job, const setup *prepared, sb_runner) {
    pick_job described = {*prepared, static_cast<int64_t *>(job->workspace)};
    described.keys.set(job);
    return sb_launch(pick_kernel, sb_divide_up(job->loop->count, SB_THREADS), job, described);
}

} // namespace
