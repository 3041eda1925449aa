/* A pass on CUDA. A block takes a group's rows in 32 packs of columns, and its warps take runs of
 * those rows. */
#pragma once

#include "cuda/floats.cuh"
#include "pass.h"

typedef void *pass_runner;

namespace {

constexpr int PACK = SB_BY_WIDTH(4, 1), GROUP = 128;

template <int Pack>
__global__ void __launch_bounds__(SB_THREADS, SB_BY_WIDTH(3, 1))
    pass_kernel(const __grid_constant__ column_pass pass) {
    constexpr int RUN = Pack > 1 ? 8 : 16, RUNS = GROUP / RUN, TILE = SB_WARP * Pack;
    __shared__ column_row rows[GROUP];
    __shared__ __align__(16) sb_real of_runs[2][RUNS][TILE];
    const uint32_t tiles = static_cast<uint32_t>(sb_divide_up(pass.columns, TILE));
    const int64_t group = blockIdx.x / tiles, first = int64_t{blockIdx.x % tiles} * TILE;
    const int count = static_cast<int>(min(pass.rows.count - group * GROUP, int64_t{GROUP}));
    if (const int k = threadIdx.x; k < GROUP) {
        rows[k] = k < count ? row_of(&pass, group * GROUP + k) : column_row{};
    }
    __syncthreads();
#pragma unroll 1
    for (int run = threadIdx.x / SB_WARP; run < RUNS; run += SB_WARPS) {
        const column_row *own = rows + run * RUN;
        const int at = threadIdx.x % SB_WARP * Pack;
        sb_real values[2][RUN * Pack];
        SB_UNROLL
        for (int i = 0; i < 2; i++) {
            const int64_t offset = (first + at) * pass.from[i].stride;
            const auto next = [=, row = own]() mutable { return row++->starts[i] + offset; };
            sb_load_floats<Pack>(pass.from[i].type,
                                 first + at < pass.columns ? count - run * RUN : 0, next,
                                 values[i]);
        }
        SB_UNROLL
        for (int i = 0; i < Pack; i++) {
            sb_real terms[2][RUN];
            SB_UNROLL
            for (int k = 0; k < RUN; k++) {
                terms[OF_BIAS][k] = values[OF_BIAS][k * Pack + i];
                terms[OF_WEIGHT][k] = weight_term(pass.is_first, &own[k], terms[OF_BIAS][k],
                                                  values[OF_WEIGHT][k * Pack + i]);
            }
            of_runs[0][run][at + i] = add_pairs(terms[0], RUN);
            of_runs[1][run][at + i] = add_pairs(terms[1], RUN);
        }
    }
    __syncthreads();
    const int output = threadIdx.x / TILE, at = threadIdx.x % TILE;
    if (output < 2 && first + at < pass.columns && pass.to[output].data) {
        const column_tensor &to = pass.to[output];
        sb_real sums[RUNS];
        SB_UNROLL
        for (int run = 0; run < RUNS; run++) {
            sums[run] = of_runs[output][run][at];
        }
        sb_write_sum(to.type, to.data + group * pass.group_stride + (first + at) * to.stride,
                     add_pairs(sums, RUNS) + 0);
    }
}

bool has_packs(const column_pass *pass, int source) {
    const column_tensor &from = pass->from[source];
    uint64_t starts = reinterpret_cast<uintptr_t>(from.data);
    for (int axis = 0; axis < pass->rows.rank; axis++) {
        starts |= source == 0 ? pass->rows.strides[axis].from : pass->rows.strides[axis].to;
    }
    return sb_lies_in_packs(from.type, from.stride, starts, PACK);
}

int run_pass(const sb_job *job, column_pass *pass, pass_runner) {
    const bool packed = pass->columns % PACK == 0 && has_packs(pass, 0) && has_packs(pass, 1);
    const uint64_t tiles = sb_divide_up(pass->columns, SB_WARP * (packed ? PACK : 1));
    return sb_launch(packed ? pass_kernel<PACK> : pass_kernel<1>, pass->groups * tiles, job, *pass);
}

} // namespace
