/* A product of a few rows, as in decoding a token, takes as long as reading b. A warp sums one
 * chain for 32 columns, and reads 32 terms of each at a time. A block's warps are a group. */
#pragma once

#include "cuda/floats.cuh"
#include "cuda/trees.cuh"
#include "elements.cuh"

namespace {

constexpr int FEW_ROWS = 4, FEW_ROWS_GROUP = SB_BY_WIDTH(8, 4);

struct alignas(16) warp_stage {
    sb_scalar a[FEW_ROWS][SB_WARP]; /* and in the end, the chain's sums */
    sb_scalar b[SB_WARP][SB_WARP + 1];
};

struct few_rows_product {
    grouped_product grouped;
    uint32_t tiles; /* of 32 columns, in one problem */
    bool by_terms;  /* whether neighbouring lanes read neighbouring terms of b, or else columns */
};

__global__ void __launch_bounds__(FEW_ROWS_GROUP *SB_WARP, SB_BY_WIDTH(3, 2))
    few_rows_kernel(const __grid_constant__ few_rows_product job) {
    extern __shared__ warp_stage stages[];
    const sb_product &product = job.grouped.product;
    const int lane = threadIdx.x % SB_WARP, warp = threadIdx.x / SB_WARP;
    const int warps = blockDim.x / SB_WARP, rows = static_cast<int>(product.side[SB_LEFT].count);
    const uint32_t number = blockIdx.x / job.tiles, column = blockIdx.x % job.tiles * SB_WARP;
    const uint32_t all_columns = product.side[SB_RIGHT].count;
    const int columns = min(all_columns - column, SB_WARP);
    const sb_steps problem = sb_spot_of(&product, product.batch, number).at;
    const int64_t row_step = sb_step(&product, product.side[SB_LEFT], SB_LEFT),
                  column_step = sb_step(&product, product.side[SB_RIGHT], SB_RIGHT),
                  a_step = sb_step(&product, product.terms, SB_LEFT),
                  b_step = sb_step(&product, product.terms, SB_RIGHT);
    const int64_t begin = (blockIdx.y * FEW_ROWS_GROUP + warp) * product.chain;
    const char *a = product.data[SB_LEFT] + problem.of[SB_LEFT] + (begin + lane) * a_step;
    const char *b = product.data[SB_RIGHT] + problem.of[SB_RIGHT] + begin * b_step +
                    column * column_step + lane * (job.by_terms ? b_step : column_step);
    warp_stage &own = stages[warp];
    sb_scalar sums[FEW_ROWS] = {};
#pragma unroll 1
    for (int64_t left = sb_smaller(product.chain, product.terms.count - begin); left > 0;
         left -= SB_WARP, a += SB_WARP * a_step, b += SB_WARP * b_step) {
        const int terms = static_cast<int>(sb_smaller(left, SB_WARP));
        const int across = job.by_terms ? terms : columns, along = job.by_terms ? columns : terms;
        sb_scalar of_a[FEW_ROWS], of_b[SB_WARP];
        sb_load_apart(product.type[SB_LEFT], a, row_step, lane < terms ? rows : 0, of_a);
        sb_load_apart(product.type[SB_RIGHT], b, job.by_terms ? column_step : b_step,
                      lane < across ? along : 0, of_b);
        SB_UNROLL
        for (int row = 0; row < FEW_ROWS && row < rows; row++) {
            own.a[row][lane] = of_a[row];
        }
        if (job.by_terms) {
            SB_UNROLL
            for (int i = 0; i < SB_WARP; i++) {
                own.b[i][lane] = of_b[i];
            }
            __syncwarp();
            memcpy(of_b, own.b[lane], sizeof of_b);
        }
        __syncwarp();
        SB_UNROLL
        for (int row = 0; row < FEW_ROWS && row < rows; row++) {
            SB_UNROLL
            for (int i = 0; i < SB_WARP; i++) {
                sums[row] = sb_fma(own.a[row][i], of_b[i], sums[row]);
            }
        }
        __syncwarp();
    }
    SB_UNROLL
    for (int row = 0; row < FEW_ROWS; row++) {
        own.a[row][lane] = sums[row];
    }
    __syncthreads();
    for (int row = warp; row < rows && lane < columns; row += warps) {
        sb_scalar chains[FEW_ROWS_GROUP];
        SB_UNROLL
        for (int i = 0; i < FEW_ROWS_GROUP; i++) {
            chains[i] = i < warps ? stages[i].a[row][lane] : 0;
        }
        const uint32_t element = (number * rows + row) * all_columns + column + lane;
        write_group(job.grouped, element, find_element(product, element),
                    sb_add_tree<FEW_ROWS_GROUP>(chains));
    }
}

bool has_few_rows(const sb_product &product) {
    return product.side[SB_LEFT].count <= FEW_ROWS && product.terms.count >= 2 * SB_WARP &&
           product.side[SB_RIGHT].count >= SB_WARP / 2 && product.side[SB_LEFT].rank == 1 &&
           product.side[SB_RIGHT].rank == 1 && product.terms.rank == 1;
}

} // namespace
