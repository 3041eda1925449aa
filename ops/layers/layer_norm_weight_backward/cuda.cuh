/* A pass on CUDA. A block takes a group's rows in 32 columns, and each of its warps a run of them.
 */
#pragma once

#include "cuda/floats.cuh"
#include "pass.h"

typedef void *pass_runner;

namespace {

constexpr int RUN = 16, GROUP = RUN * SB_WARPS;

__global__ void __launch_bounds__(SB_THREADS)
    pass_kernel(const __grid_constant__ column_pass pass) {
    __shared__ column_row rows[GROUP];
    __shared__ sb_real of_runs[2][SB_WARPS][SB_WARP];
    const int warp = threadIdx.x / SB_WARP, lane = threadIdx.x % SB_WARP;
    const uint32_t tiles = static_cast<uint32_t>(sb_divide_up(pass.columns, SB_WARP));
    const int64_t group = blockIdx.x / tiles, column = int64_t{blockIdx.x % tiles} * SB_WARP + lane;
    const int count = static_cast<int>(min(pass.rows.count - group * GROUP, int64_t{GROUP}));
    if (const int k = threadIdx.x; k < GROUP) {
        rows[k] = k < count ? row_of(&pass, group * GROUP + k) : column_row{};
    }
    __syncthreads();
    const column_row *own = rows + warp * RUN;
    sb_real terms[2][RUN];
    SB_UNROLL
    for (int i = 0; i < 2; i++) {
        const int64_t offset = column * pass.from[i].stride;
        const auto next = [=, row = own]() mutable { return row++->starts[i] + offset; };
        sb_load_floats<1>(pass.from[i].type, column < pass.columns ? count - warp * RUN : 0, next,
                          terms[i]);
    }
    SB_UNROLL
    for (int k = 0; k < RUN; k++) {
        terms[OF_WEIGHT][k] =
            weight_term(pass.is_first, &own[k], terms[OF_BIAS][k], terms[OF_WEIGHT][k]);
    }
    of_runs[0][warp][lane] = add_pairs(terms[0], RUN);
    of_runs[1][warp][lane] = add_pairs(terms[1], RUN);
    __syncthreads();
    if (warp < 2 && column < pass.columns && pass.to[warp].data) {
        const column_tensor &to = pass.to[warp];
        sb_real sums[SB_WARPS];
        SB_UNROLL
        for (int run = 0; run < SB_WARPS; run++) {
            sums[run] = of_runs[warp][run][lane];
        }
        sb_write_sum(to.type, to.data + group * pass.group_stride + column * to.stride,
                     add_pairs(sums, SB_WARPS) + 0);
    }
}

int run_pass(const sb_job *job, column_pass *pass, pass_runner) {
    return sb_launch(pass_kernel, pass->groups * sb_divide_up(pass->columns, SB_WARP), job, *pass);
}

} // namespace
