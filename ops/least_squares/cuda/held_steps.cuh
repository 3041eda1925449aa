/* The steps between a fit's first and its last, where a block has one problem and each thread holds
 * whole rows. Such a step is mostly latency. So it has one barrier, after which every warp works
 * out the next theta for itself, with a lane for each column. */
#pragma once

#include "steps.cuh"

namespace {

/* The warps' sums for one entry are padded, to spread the entries over the banks. */
constexpr int WARP_SUMS = SB_WARPS + SB_PER_BLOCK;

/* A lane gets the warp's sum for the column of its number. That of r^2 follows the columns. */
template <int Columns, int Rows>
SB_DEVICE sb_real add_warp(const row_values<Rows> &rows, const sb_real (&theta)[Columns],
                           int lane) {
    sb_real sums[Columns + 1] = {};
    SB_UNROLL
    for (int row = 0; row < Rows; row++) {
        sb_real products[Columns];
        SB_UNROLL
        for (int j = 0; j < Columns; j++) {
            products[j] = rows.x[row][j] * theta[j];
        }
        const sb_real residual = sb_add_tree<Columns>(products) - rows.y[row];
        SB_UNROLL
        for (int j = 0; j <= Columns; j++) {
            sums[j] = sb_fma(j < Columns ? rows.x[row][j] : residual, residual, sums[j]);
        }
    }
    return sb_add_across_lanes<Columns + 1>(sums, lane);
}

/* Takes steps from `found.step` on, and stops before the one that ends the fit. `table` is free. */
template <int Columns, int Rows>
SB_DEVICE void take_held_steps(const linear_job &job, const problem &one, const setup &rule,
                               const row_values<Rows> &rows, sb_real *start, sb_real *table,
                               sb_findings &found) {
    constexpr int PAGE = (Columns + 1) * WARP_SUMS, LINE = (Columns + 3) / 4 * 4;
    /* Through a shuffle, or the compiler would read the slow special register in each step. */
    const int thread = __shfl_xor_sync(SB_ALL_LANES, threadIdx.x, 0);
    const int lane = thread % SB_WARP, warp = thread / SB_WARP;
    const bool has_norm = __any_sync(SB_ALL_LANES, needs_norm(&rule));
    const bool is_column = lane < job.plan.columns;
    const bool keeps_history = job.grid.operands[SB_SLOT_HISTORY].data;
    sb_real *const line = table + 2 * PAGE + warp * LINE;
    sb_real position = is_column ? start[lane] : 0;
    for (int i = threadIdx.x; i < 2 * PAGE; i += blockDim.x) {
        table[i] = 0;
    }
    if (lane < LINE) {
        line[lane] = position;
    }
    __syncthreads();
#pragma unroll 1
    for (int page = 0;; found.step++, page = PAGE - page) {
        sb_real theta[Columns], of_warps[SB_WARPS], norm = 0;
        memcpy(theta, __builtin_assume_aligned(line, 16), sizeof theta);
        const sb_real own = add_warp(rows, theta, lane);
        if (lane <= Columns) {
            table[page + lane * WARP_SUMS + warp] = own;
        }
        if (__builtin_expect(has_norm, false)) {
            SB_UNROLL
            for (const sb_real entry : theta) {
                norm = sb_fma(entry, entry, norm);
            }
        }
        __syncthreads();
        const sb_real *sums = table + page + (is_column ? lane : Columns) * WARP_SUMS;
        memcpy(of_warps, __builtin_assume_aligned(sums, 16), sizeof of_warps);
        const sb_real mean = sb_mean_of(&job.plan, sb_add_tree<SB_WARPS>(of_warps));
        const sb_real gradient = gradient_of(&rule, mean, position);
        const sb_real next = advance(&rule, position, gradient);
        if (is_column) {
            line[lane] = next;
        }
        __syncwarp();
        found.loss = loss_of(&rule, mean, norm); /* in the lanes past the columns */
        const bool stops = !__any_sync(SB_ALL_LANES, is_column & is_steep(&rule, gradient)) |
                           __any_sync(SB_ALL_LANES, (!is_column & !sb_is_finite(found.loss)) |
                                                        (found.step >= rule.steps));
        if (stops) {
            break;
        }
        position = next;
        if (__builtin_expect(keeps_history, false)) {
            actor{thread ^ (SB_WARP - 1), blockDim.x}.write_history(job, one, rule, found,
                                                                    SB_GOES_ON);
        }
    }
    if (is_column && warp == 0) {
        start[lane] = position;
    }
    __syncthreads();
}

} // namespace
