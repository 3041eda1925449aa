/* A pass over a large, wide x that lies by columns. A team would use a few bytes of each cache line
 * at a time. So x is read twice instead, both times with a warp's lanes on neighbouring rows. */
#pragma once

#include "cuda/floats.cuh"
#include "row_tiles.cuh"

namespace {

constexpr int DOWN_ROWS = ROWS * SB_WARP; /* that a block predicts at once */

constexpr int MOST_PARTS = 8;

/* A block makes one part of some rows' predictions, from that part of a team's members. A warp
 * takes an eighth of those in turn, and adds up their shares as a binary counter counts. */
SB_DEVICE void predict_down(const linear_job &job, const problem &one, const sb_real *theta,
                            uint64_t task, sb_real *memory, sb_real *predictions) {
    const sb_linear &plan = job.plan;
    const int warp = threadIdx.x / SB_WARP, lane = threadIdx.x % SB_WARP;
    const int members = plan.team / SB_WARPS / job.parts, part = task & (job.parts - 1);
    const int64_t first = task / job.parts * DOWN_ROWS;
    const int64_t left = min(plan.rows - first - lane, int64_t{DOWN_ROWS});
    const window rows = {one.data(job, SB_SLOT_X) + (first + lane) * plan.row_stride,
                         SB_WARP * plan.row_stride, static_cast<int>(left + SB_WARP - 1) / SB_WARP};
    sb_real waiting[6][ROWS], sums[ROWS];
#pragma unroll 1
    for (int i = 0; i < members; i++) {
        predict_share(job, rows, (part * SB_WARPS + warp) * members + i, theta, sums);
        int level = 0;
        for (; i >> level & 1; level++) {
            SB_UNROLL
            for (int row = 0; row < ROWS; row++) {
                sums[row] += waiting[level][row];
            }
        }
        memcpy(waiting[level], sums, sizeof sums);
    }
    __syncthreads();
    SB_UNROLL
    for (int row = 0; row < ROWS; row++) {
        memory[(row * SB_WARP + lane) * (SB_WARPS + 1) + warp] = sums[row];
    }
    __syncthreads();
    if (threadIdx.x < DOWN_ROWS && first + threadIdx.x < plan.rows) {
        predictions[part * plan.rows + first + threadIdx.x] =
            sb_add_tree<SB_WARPS>(memory + threadIdx.x * (SB_WARPS + 1));
    }
}

/* A warp turns 32 rows of so many columns, so that a lane has a column. */
constexpr int TURNED = SB_BY_WIDTH(32, 16);

struct turned_rows {
    sb_real columns[TURNED][SB_WARP + 1], residuals[SB_WARP + 1], y[SB_WARP + 1];
};

/* The first has the squares in the place of columns. */
SB_INLINE int64_t turned_tiles(const linear_job &job) {
    return 1 + sb_divide_up(job.plan.columns, TURNED);
}

/* One tile of the sums that the teams of block number `block` would make. Those have at most 8
 * bands, of one strand or two. */
SB_DEVICE void add_turned(const linear_job &job, const problem &one, const sb_real *predictions,
                          int64_t block, int64_t tile, turned_rows &own, sb_real *line) {
    const sb_linear &plan = job.plan;
    const int lane = threadIdx.x % SB_WARP, band = plan.strands * plan.length;
    const int length = SB_THREADS / plan.team * plan.length;
    const int64_t column = (tile - 1) * TURNED;
    const int columns = tile ? static_cast<int>(min(plan.columns - column, int64_t{TURNED})) : 0;
    const sb_real *factors = tile == 0 && lane == 1 ? own.y : own.residuals;
    sb_real bands[SB_WARPS] = {}, sum = 0, other = 0;
#pragma unroll 1
    for (int done = 0; done < length; done += SB_WARP) {
        const int64_t row = block * length + done + lane;
        const bool exists = done + lane < length && row < plan.rows;
        const char *at =
            one.data(job, SB_SLOT_X) + row * plan.row_stride + column * plan.column_stride;
        const char *of_y = one.data(job, SB_SLOT_Y) + row * plan.y_stride;
        sb_real x[TURNED], parts[MOST_PARTS];
        SB_UNROLL
        for (int i = 0; i < MOST_PARTS; i++) {
            parts[i] = exists && i < job.parts ? predictions[i * plan.rows + row] : 0;
        }
        sb_load_apart(job.grid.operands[SB_SLOT_X].type, at, plan.column_stride,
                      exists ? columns : 0, x);
        const sb_real y = exists ? sb_read_as<sb_real>(job.grid.operands[SB_SLOT_Y].type, of_y) : 0;
        const sb_real residual = sb_add_tree<MOST_PARTS>(parts) - y;
        __syncwarp();
        own.y[lane] = y;
        own.residuals[lane] = residual;
        if (tile == 0) {
            x[0] = DESCENDS ? residual : 0; /* as in sb_add_square */
            x[1] = y;
        }
        SB_UNROLL
        for (int i = 0; i < TURNED; i++) {
            own.columns[i][lane] = x[i];
        }
        __syncwarp();
#pragma unroll 1
        for (int first = 0; first < min(length, SB_WARP); first += 8) {
            const sb_real *terms = own.columns[lane % TURNED] + first;
            SB_UNROLL
            for (int i = 0; i < 8; i++) {
                const bool is_other = i % 2 && plan.strands > 1;
                const sb_real next = sb_fma(terms[i], factors[first + i], is_other ? other : sum);
                other = is_other ? next : other;
                sum = is_other ? sum : next;
            }
            if (((done + first + 8) & (band - 1)) == 0) {
                SB_UNROLL
                for (int i = 0; i < SB_WARPS; i++) {
                    bands[i] = i + 1 < SB_WARPS ? bands[i + 1] : sum + other;
                }
                sum = other = 0;
            }
        }
    }
    if (lane < (tile ? columns : SB_SQUARES)) {
        line[tile ? SB_SQUARES + column + lane : lane] = sb_add_tree<SB_WARPS>(bands);
    }
}

/* It is 0 for any other x. One of this size has strands of 8 rows or more. */
int parts_for(const sb_job *job, const sb_linear &plan) {
    constexpr int ENOUGH_ROWS = 256 * DOWN_ROWS; /* to fill a large GPU */
    const int type = job->operands[SB_SLOT_X].type;
    if (llabs(plan.row_stride) >= llabs(plan.column_stride) || plan.team < SB_WARP / 2 ||
        plan.rows < 8 * DOWN_ROWS || plan.rows * plan.columns < 1 << 21 ||
        (type != SB_OWN_TYPE && !sb_is_half(type))) {
        return 0;
    }
    int parts = 1;
    while (parts < min(MOST_PARTS, plan.team / SB_WARPS) && parts * plan.rows < ENOUGH_ROWS) {
        parts *= 2;
    }
    return parts;
}

} // namespace
