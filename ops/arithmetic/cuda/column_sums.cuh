/* A pass of a sum on CUDA, where neighbouring outputs' terms lie side by side in aligned packs. A
 * lane has a pack of outputs, a warp a run of their terms, and a block a group. */
#pragma once

#include "line_sums.cuh"

namespace {

constexpr int RUN = 16, COLUMN_GROUP = RUN * SB_WARPS, COLUMN_TILE = SB_WARP * PACK;

__global__ void __launch_bounds__(SB_THREADS)
    column_kernel(const __grid_constant__ sb_sum_pass pass) {
    __shared__ sb_real of_runs[COLUMN_TILE][SB_WARPS + 1];
    const int warp = threadIdx.x / SB_WARP, own = threadIdx.x % SB_WARP * PACK;
    const uint32_t tiles = static_cast<uint32_t>(sb_divide_up(pass.outputs.count, COLUMN_TILE));
    const int64_t group = blockIdx.x / tiles, output = int64_t{blockIdx.x % tiles} * COLUMN_TILE;
    const int64_t first = group * COLUMN_GROUP + warp * RUN, step = pass.terms.strides[0].from;
    const bool exists = output + own < pass.outputs.count;
    const char *at = pass.from + sb_offsets_of(&pass.outputs, output + own).from + first * step;
    sb_real terms[RUN * PACK];
    const int live = static_cast<int>(min(pass.terms.count - first, int64_t{RUN}));
    sb_load_apart<PACK>(pass.from_type, at, step, exists ? live : 0, terms);
    SB_UNROLL
    for (int i = 0; i < PACK; i++) {
        sb_real run[RUN];
        SB_UNROLL
        for (int k = 0; k < RUN; k++) {
            run[k] = terms[k * PACK + i];
        }
        of_runs[own + i][warp] = sb_add_tree<RUN>(run);
    }
    __syncthreads();
    if (threadIdx.x < COLUMN_TILE && output + threadIdx.x < pass.outputs.count) {
        char *to = pass.to + sb_offsets_of(&pass.outputs, output + threadIdx.x).to;
        sb_write_sum(pass.to_type, to + group * pass.group_stride,
                     sb_add_tree<SB_WARPS>(of_runs[threadIdx.x]) + 0);
    }
}

bool takes_columns(const sb_sum_pass *pass) {
    return pass->group == COLUMN_GROUP && pass->terms.rank == 1 &&
           pass->outputs.count >= COLUMN_TILE && lies_in_packs(pass, pass->outputs, pass->terms);
}

int run_column_pass(const sb_job *job, sb_sum_pass pass) {
    return sb_launch(column_kernel, pass.groups * sb_divide_up(pass.outputs.count, COLUMN_TILE),
                     job, pass);
}

} // namespace
