/* Long fast-path rows of a 16-bit type. They are too cheap to read for resident.cuh, whose two
 * exchanges a row then leave the GPU idle. Here the next row arrives in registers while this one's
 * kept values go to shared memory, so that its peak travels with this one's sums. */
#pragma once

#include "cluster.cuh"
#include "late.cuh"
#include "share.cuh"

namespace {

constexpr int PIPELINED_TILES = 4, PIPELINED_COLUMNS = PIPELINED_TILES * BLOCK_COLUMNS,
              PIPELINED_ROWS = 24;
constexpr int PIPELINED_WARP_COLUMNS = PIPELINED_TILES * WARP_COLUMNS;
constexpr bool CAN_PIPELINE = INPUTS == 1 && PEAKS == 1 && SB_FAST_PATH_KEPT == 1;

/* The largest of a warp's values, none of which is NaN. With their other bits flipped, negative
 * floats are ordered as integers too, and those take one instruction. */
SB_DEVICE row_peaks peak_of_warp(float own) {
    const auto flip = [](int bits) { return bits ^ (bits >> 31 & INT32_MAX); };
#if __CUDA_ARCH__ >= 800
    own = __int_as_float(flip(__reduce_max_sync(SB_ALL_LANES, flip(__float_as_int(own)))));
#endif
    return {own};
}

/* Each warp of the cluster posts its sums, and then a peak. Two of these take turns. */
struct pipelined_board {
    sb_exchange mail;
    run_values posted[SB_FAST_PATH_SUMS + 1][SB_WARP];

    __device__ __forceinline__ void open() {
        if (threadIdx.x < (SB_FAST_PATH_SUMS + 1) * SB_WARP) {
            const sb_real none = threadIdx.x < SB_FAST_PATH_SUMS * SB_WARP ? 0 : -SB_INFINITY;
            posted[threadIdx.x / SB_WARP][threadIdx.x % SB_WARP] = {none, none, none, none};
        }
        if (threadIdx.x == 0) {
            mail.open();
        }
    }

    /* Posts a warp's sums and peak, and waits for those of all warps. */
    __device__ __forceinline__ void exchange(int blocks, int warp, unsigned round,
                                             const sb_real (&sums)[SB_FAST_PATH_SUMS],
                                             const row_peaks &peaks) {
        sb_real own[SB_FAST_PATH_SUMS + 1];
        memcpy(own, sums, sizeof sums);
        own[SB_FAST_PATH_SUMS] = peaks.of[0];
        mail.post(blocks, posted[0][0].at + warp, SB_WARP * RUN, own);
        mail.wait(blocks, SB_COUNT(own) * blocks * SB_WARPS, round);
    }

    __device__ __forceinline__ void add_up(sb_real (&sums)[SB_FAST_PATH_SUMS]) const {
        SB_UNROLL
        for (int sum = 0; sum < SB_FAST_PATH_SUMS; sum++) {
            const run_values run = posted[sum][threadIdx.x % SB_WARP];
            sums[sum] = (run.at[0] + run.at[1]) + (run.at[2] + run.at[3]);
        }
        sb_team_sum(SB_WARP, sums);
    }

    __device__ __forceinline__ row_peaks peaks() const {
        const run_values run = posted[SB_FAST_PATH_SUMS][threadIdx.x % SB_WARP];
        return peak_of_warp(sb_max(sb_max(run.at[0], run.at[1]), sb_max(run.at[2], run.at[3])));
    }
};

/* What a block of either pipeline keeps in shared memory. */
struct pipeline {
    row_place rows[PIPELINED_ROWS];
    row_findings<SB_FAST_PATH_SUMS> found[PIPELINED_ROWS];
    sb_real values[PIPELINED_ROWS];
    pipelined_board boards[2];

    __device__ __forceinline__ cluster_rows open(const row_job &job) {
        return open_cluster(job, rows, [&] {
            boards[0].open();
            boards[1].open();
        });
    }

    /* It needs the barrier that finish_late does. */
    __device__ __forceinline__ void close(const row_job &job, cluster_rows own) {
        finish_late(job, own.warp < SB_WARPS ? own.count : 0, rows, found, values);
        close_cluster(job, own, rows, values);
    }
};

/* Blocks take turns, so that those warps that a row leaves idle are spread over all. */
SB_DEVICE int spread_warp(const row_job &job, cluster_rows own) {
    return own.warp % SB_WARPS * job.parts + own.warp / SB_WARPS;
}

/* Adds neighbouring lanes, level by level, and then neighbouring tiles. At the first two levels
 * each lane of a pair takes half of the tiles, which spares most shuffles. */
SB_DEVICE sb_real sum_of_tiles(const sb_real (&tiles)[PIPELINED_TILES]) {
    const auto share_out = [](sb_real first, sb_real second, int distance) {
        const bool upper = threadIdx.x & distance;
        return (upper ? second : first) +
               __shfl_xor_sync(SB_ALL_LANES, upper ? first : second, distance);
    };
    sb_real sum = share_out(share_out(tiles[0], tiles[1], 1), share_out(tiles[2], tiles[3], 1), 2);
    SB_UNROLL
    for (int level = 2; level < 7; level++) {
        sum += __shfl_xor_sync(SB_ALL_LANES, sum, 1 << level % 5);
    }
    return sum;
}

/* Of each half, the larger; a NaN loses. */
template <int Type> SB_DEVICE uint32_t larger_pair(uint32_t a, uint32_t b) {
#if __CUDA_ARCH__ >= 800
    if (Type == SB_FLOAT16) {
        asm("max.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    } else {
        asm("max.bf16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    }
#else
    __trap(); /* never launched: see pipeline_for */
#endif
    return a;
}

template <int Type>
constexpr uint32_t NO_PAIR = Type == SB_FLOAT16 ? 0xFC00FC00 : 0xFF80FF80; /* -inf */

template <int Type> SB_DEVICE row_peaks peak_of_pairs(uint32_t pair) {
    return peak_of_warp(sb_max(sb_from_half(Type, pair >> 16), sb_from_half(Type, pair)));
}

/* A warp's tiles of a row. Its whole tiles lie in `halves` in their order; where the row ends in
 * the next tile, that one takes the last place. */
template <int Type> struct pipelined_share {
    static constexpr uint16_t MINUS_INFINITY = NO_PAIR<Type> >> 16;
    template <row_kind Kind> using tile_share = share<Kind, int, Type>;

    const row_job &job;
    int first_column, columns; /* the latter may be 0 or less */
    warp_stage *stash;         /* each tile's kept values, and its stage while it has none */
    half_run halves[PIPELINED_TILES][QUARTERS];

    __device__ __forceinline__ pipelined_share(const row_job &given, int warp)
        : job(given), first_column(warp * PIPELINED_WARP_COLUMNS),
          columns(min(static_cast<int>(job.columns) - first_column, PIPELINED_WARP_COLUMNS)) {
        extern __shared__ warp_stage stash_of_block[];
        stash = stash_of_block + threadIdx.x / SB_WARP * PIPELINED_TILES;
        SB_UNROLL
        for (int at = 0; at < PIPELINED_TILES * QUARTERS; at++) {
            halves[at / QUARTERS][at % QUARTERS] = {NO_PAIR<Type>, NO_PAIR<Type>};
        }
    }

    /* Calls step(share, tile, its place in `halves`). */
    template <int Unroll = PIPELINED_TILES, class Step>
    __device__ __forceinline__ void each_tile(Step step) const {
        int lane = threadIdx.x % SB_WARP;
        /* Or the compiler would keep every tile's offsets from row to row, and spill. */
        asm volatile("" : "+r"(lane));
        __builtin_assume(lane >= 0 && lane < SB_WARP);
#pragma unroll Unroll
        for (int tile = 0; tile < PIPELINED_TILES; tile++) {
            if (columns >= (tile + 1) * WARP_COLUMNS) {
                step(tile_share<FULL_ROW>(job, lane, first_column + tile * WARP_COLUMNS), tile,
                     tile);
            }
        }
        if (columns > 0 && columns % WARP_COLUMNS != 0) {
            const int tile = columns / WARP_COLUMNS;
            step(tile_share<LONG_ROW>(job, lane, first_column + tile * WARP_COLUMNS), tile,
                 PIPELINED_TILES - 1);
        }
    }

    template <class Share>
    __device__ __forceinline__ void read(const Share &own, const char *row, int tile, int place) {
        own.load(job.inputs[0], reinterpret_cast<const uint16_t *>(row), MINUS_INFINITY,
                 stash[tile], halves[place]);
    }

    /* Registers for the last tiles come free too late to hide a trip to memory. */
    __device__ __forceinline__ void prefetch(const char *row) const {
#if __CUDA_ARCH__ >= 900
        if (threadIdx.x % SB_WARP == 0 && columns >= 16) {
            const uintptr_t start = reinterpret_cast<uintptr_t>(row + 2 * first_column);
            asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"((start + 15) / 16 * 16),
                         "r"((2 * columns - 14) / 16 * 16));
        }
#endif
    }

    __device__ __forceinline__ row_peaks peaks() const {
        uint32_t pair = NO_PAIR<Type>;
        SB_UNROLL
        for (int at = 0; at < PIPELINED_TILES * QUARTERS; at++) {
            const half_run own = halves[at / QUARTERS][at % QUARTERS];
            pair = larger_pair<Type>(pair, larger_pair<Type>(own.pairs[0], own.pairs[1]));
        }
        return peak_of_pairs<Type>(pair);
    }

    /* Each tile's place is taken by that of the `next` row. */
    template <row_care Care>
    __device__ __forceinline__ void add_up(const row_place &row, const row_peaks &peaks,
                                           const char *next, sb_real (&sums)[SB_FAST_PATH_SUMS]) {
        constexpr int COUNT = Care == CAPPED_ROW ? 1 : SB_FAST_PATH_SUMS;
        sb_real of_tiles[COUNT][PIPELINED_TILES] = {};
        each_tile([&](auto own, int tile, int place) {
            sb_real of_tile[COUNT];
            own.take(halves[place]);
            own.template make_terms<Care, !decltype(own)::FULL>(job, row, peaks);
            own.add_terms(row, of_tile);
            read(own, next, tile, place);
            own.template stash_kept<1>(stash + tile);
            SB_UNROLL
            for (int at = 0; at < COUNT * PIPELINED_TILES; at++) {
                sb_real &sum = of_tiles[at / PIPELINED_TILES][at % PIPELINED_TILES];
                sum = at % PIPELINED_TILES == tile ? of_tile[at / PIPELINED_TILES] : sum;
            }
        });
        SB_UNROLL
        for (int sum = 0; sum < SB_FAST_PATH_SUMS; sum++) {
            sums[sum] = sum < COUNT ? sum_of_tiles(of_tiles[sum % COUNT]) : 0;
        }
    }

    __device__ __forceinline__ void write(const row_place &row, const row_result &result) const {
        each_tile<1>([&](auto own, int tile, int) {
            own.template restore_kept<1>(stash + tile);
            own.make_results(row, result, true);
            own.scale_results(row);
            own.write_scaled(job, row, row.hope, stash[tile]);
        });
    }
};

template <int Type>
__global__ void __launch_bounds__(SB_THREADS, 3)
    pipelined_kernel(const __grid_constant__ row_job job) {
    __shared__ pipeline kept;
    const cluster_rows own = kept.open(job);
    const row_place *rows = kept.rows;
    const int warp = spread_warp(job, own);
    pipelined_share<Type> tiles(job, warp);
    sb_real sums[SB_FAST_PATH_SUMS] = {};
    tiles.each_tile([&](auto tile_share, int tile, int place) {
        tiles.read(tile_share, rows[0].inputs[0], tile, place);
    });
    kept.boards[0].exchange(job.parts, warp, 0, sums, tiles.peaks());
    row_peaks upcoming = kept.boards[0].peaks();
#pragma unroll 1
    for (unsigned index = 0; index < own.count; index++) {
        const unsigned next = index + 1;
        row_peaks peaks = upcoming;
        settle_peaks(rows[index], peaks);
        const char *following = rows[min(next, own.count - 1)].inputs[0];
        tiles.prefetch(following);
        if (is_capped(job)) {
            tiles.template add_up<CAPPED_ROW>(rows[index], peaks, following, sums);
        } else {
            tiles.template add_up<FAST_PATH_ROW>(rows[index], peaks, following, sums);
        }
        pipelined_board &board = kept.boards[next % 2];
        board.exchange(job.parts, warp, next / 2, sums, tiles.peaks());
        board.add_up(sums);
        upcoming = board.peaks();
        if (threadIdx.x == 0) {
            kept.found[index].set(peaks, sums);
        }
        const row_place row = rows[index];
        tiles.write(row, finish_row(row, peaks, sums));
    }
    sb_cluster_sync(job.parts);
    kept.close(job, own);
}

/* The blocks in a cluster; or 0 where rows would leave most threads, or much of the GPU, idle. */
int pipelined_blocks(const sb_job *job, const row_job &described) {
    constexpr int64_t ENOUGH_BLOCKS = 2048;
    const int64_t blocks = sb_divide_up(job->columns, PIPELINED_COLUMNS);
    const auto suits = [&](const row_tensor &tensor) {
        return tensor.type == job->type && tensor.layout != row_tensor::SCATTERED;
    };
    const bool suited = sb_is_half(job->type) && suits(described.inputs[0]) &&
                        (job->rows.per_column == SB_NO_SLOT || suits(described.output)) &&
                        2 * job->columns >= PIPELINED_COLUMNS && blocks <= SB_LARGEST_CLUSTER &&
                        job->loop->count * blocks >= ENOUGH_BLOCKS;
    return suited ? static_cast<int>(blocks) : 0;
}

} // namespace
