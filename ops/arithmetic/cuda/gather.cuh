/* gather on CUDA: a thread for each element. The kernel defines describe() and copy_element(). */
#pragma once

#include "../indexed.h"
#include "cuda/grid.cuh"

namespace {

__global__ void __launch_bounds__(SB_THREADS) copy_kernel(const __grid_constant__ sb_indexed all) {
    const int64_t element = static_cast<int64_t>(sb_thread_number());
    if (element < all.draws.count * all.columns.count) {
        copy_element(&all, element);
    }
}

size_t workspace_size(const sb_job *) {
    return 0;
}

int launch(const sb_job *job) {
    sb_indexed all;
    describe(job, &all);
    const uint64_t blocks = sb_divide_up(all.draws.count * all.columns.count, SB_THREADS);
    return sb_launch(copy_kernel, blocks, job, all);
}

} // namespace
