/* Long rows that fit in the shared memory of a cluster, where they stay from their one read
 * to their one write. Each warp takes a few of a row's tiles, and posts each one's sums to all
 * blocks. The kept values replace the inputs, so nothing is worked out twice. */
#pragma once

#include "cluster.cuh"
#include "streamed.cuh"

namespace {

constexpr int CLUSTER_ROWS = 8, MOST_TILES = SB_WARP * THREAD_COLUMNS;

/* Peaks and sums alternate, and each warp posts one only once it has read the other. So a round of
 * either also frees the other's board. */
template <int Sums> struct cluster_boards {
    sb_exchange peak_mail, sum_mail;
    float peaks[PEAK_LENGTH][SB_LARGEST_CLUSTER * SB_WARPS];
    /* A lane reads 16 tiles' sums, and a spare run keeps lanes in different banks. */
    run_values sums[Sums][SB_WARP][QUARTERS + 1];

    __device__ __forceinline__ void open() {
        for (unsigned at = threadIdx.x; at < sizeof sums / sizeof(run_values); at += SB_THREADS) {
            reinterpret_cast<run_values *>(sums)[at] = {};
        }
        if (threadIdx.x == 0) {
            peak_mail.open();
            sum_mail.open();
        }
    }

    __device__ __forceinline__ void post_sums(int blocks, unsigned tile,
                                              const sb_real (&own)[Sums]) {
        float *first = reinterpret_cast<float *>(sums) + (tile + tile / THREAD_COLUMNS * RUN);
        sum_mail.post(blocks, first, sizeof sums[0] / sizeof(float), own);
    }

    __device__ __forceinline__ void add_up(sb_real (&totals)[Sums]) const {
        SB_UNROLL
        for (int sum = 0; sum < Sums; sum++) {
            sb_real partials[QUARTERS];
            SB_UNROLL
            for (int run = 0; run < QUARTERS; run++) {
                const run_values own = sums[sum][threadIdx.x % SB_WARP][run];
                partials[run] = (own.at[0] + own.at[1]) + (own.at[2] + own.at[3]);
            }
            totals[sum] = (partials[0] + partials[1]) + (partials[2] + partials[3]);
        }
        sb_team_sum(SB_WARP, totals);
    }
};

template <row_care Care> struct resident_row {
    static constexpr int ROW_SUMS = sums_for(Care), ROW_KEPT = kept_for(Care);
    static constexpr int PLANES = INPUTS > ROW_KEPT ? INPUTS : ROW_KEPT;
    using tile_planes = warp_stage[PLANES];

    const row_job &job;
    cluster_boards<ROW_SUMS> &boards;
    const row_place &row;
    int warp;       /* in the cluster */
    unsigned round; /* of the boards */

    __device__ __forceinline__ int warps() const {
        return job.parts * SB_WARPS;
    }

    __device__ __forceinline__ int tiles() const {
        return (static_cast<unsigned>(job.columns) + WARP_COLUMNS - 1) / WARP_COLUMNS;
    }

    template <class Share, int Unroll, class Step>
    __device__ __forceinline__ void each_tile_to(int end, int &tile, tile_planes *&planes,
                                                 Step step) const {
#pragma unroll Unroll
        for (; tile < end; tile++, planes++) {
            Share own(job, threadIdx.x % SB_WARP, tile * WARP_COLUMNS);
            step(tile, own, *planes);
        }
    }

    /* With `Typed`, whole tiles get a loop for their type, unrolled so that loads overlap. */
    template <bool Typed, int Unroll = 1, class Step>
    __device__ __forceinline__ void each_tile(Step step) const {
        extern __shared__ warp_stage stash_of_block[];
        tile_planes *planes =
            reinterpret_cast<tile_planes *>(stash_of_block) + warp % SB_WARPS * job.warp_tiles;
        int tile = warp * job.warp_tiles;
        const int end = min(tile + job.warp_tiles, tiles());
        if constexpr (Typed) {
            const int whole = min(end, static_cast<int>(job.columns) / WARP_COLUMNS);
            if (job.whole_type == SB_BFLOAT16) {
                each_tile_to<share<WHOLE_ROW, int, SB_BFLOAT16>, Unroll>(whole, tile, planes, step);
            } else if (job.whole_type == SB_FLOAT16) {
                each_tile_to<share<WHOLE_ROW, int, SB_FLOAT16>, Unroll>(whole, tile, planes, step);
            } else if (job.whole_type == SB_FLOAT32) {
                each_tile_to<share<WHOLE_ROW, int, SB_FLOAT32>, (Unroll + 1) / 2>(whole, tile,
                                                                                  planes, step);
            }
        }
        each_tile_to<share<LONG_ROW>, 1>(end, tile, planes, step);
    }

    __device__ __forceinline__ row_peaks read() const {
        const row_place place = row;
        row_peaks peaks = no_peaks();
        each_tile<true, 4 / PLANES>([&](int, auto &own, tile_planes &planes) {
            own.read(job, place, planes[0]);
            own.raise(peaks);
            SB_UNROLL
            for (int at = 0; at < INPUTS * QUARTERS; at++) {
                own.stashed(planes[at / QUARTERS], at % QUARTERS) =
                    own.inputs[at % QUARTERS].of[at / QUARTERS];
            }
        });
        join_peaks(SB_WARP, peaks);
        boards.peak_mail.post(job.parts, boards.peaks[0] + warp, SB_COUNT(boards.peaks[0]),
                              peaks.of);
        boards.peak_mail.wait(job.parts, PEAK_LENGTH * warps(), round);
        return gather_peaks(row, boards.peaks[0], SB_COUNT(boards.peaks[0]), warps());
    }

    __device__ __forceinline__ row_result add_up(const row_peaks &peaks,
                                                 const row_place &next) const {
        sb_real sums[ROW_SUMS];
        const row_place place = row, upcoming = next;
        each_tile<false>([&](int tile, auto &own, tile_planes &planes) {
            const int lane = threadIdx.x % SB_WARP;
            prefetch_row(job, upcoming.inputs, tile * WARP_COLUMNS + lane * THREAD_COLUMNS);
            SB_UNROLL
            for (int at = 0; at < INPUTS * QUARTERS; at++) {
                own.inputs[at % QUARTERS].of[at / QUARTERS] =
                    own.stashed(planes[at / QUARTERS], at % QUARTERS);
            }
            if (Care == FAST_PATH_ROW && is_capped(job)) {
                own.template make_terms<CAPPED_ROW>(job, place, peaks);
            } else {
                own.template make_terms<Care>(job, place, peaks);
            }
            own.template stash_kept<ROW_KEPT>(planes);
            own.add_terms(place, sums);
            sb_team_sum(SB_WARP, sums);
            boards.post_sums(job.parts, tile, sums);
        });
        boards.sum_mail.wait(job.parts, SB_COUNT(sums) * tiles(), round);
        boards.add_up(sums);
        return finish_row(row, peaks, sums);
    }

    __device__ __forceinline__ void write(const row_result &result) const {
        const row_place place = row;
        each_tile<true>([&](int, auto &own, tile_planes &planes) {
            own.template restore_kept<ROW_KEPT>(planes);
            own.make_results(place, result, Care == FAST_PATH_ROW);
            own.write(job, place, result, planes[0]);
        });
    }

    /* Returns the row's value. A hidden row is not even read. */
    __device__ __forceinline__ sb_real work_out(bool hidden, const row_place &next) const {
        row_peaks peaks{};
        row_result result{};
        if (!hidden) {
            peaks = read();
            result = add_up(peaks, next);
        }
        if (warp == 0 && threadIdx.x == 0) {
            save_row(job, row, peaks, result);
        }
        if (job.slots.per_column != SB_NO_SLOT) {
            write(result);
        }
        return result.value;
    }
};

template <row_care Care>
__global__ void __launch_bounds__(SB_THREADS, 3)
    resident_kernel(const __grid_constant__ row_job job) {
    __shared__ row_place rows[CLUSTER_ROWS];
    __shared__ sb_real values[CLUSTER_ROWS];
    __shared__ cluster_boards<sums_for(Care)> boards;
    const cluster_rows own = open_cluster(job, rows, [&] { boards.open(); });
#pragma unroll 1
    for (unsigned index = 0, round = 0; index < own.count; index++) {
        const bool hidden = __any_sync(SB_ALL_LANES, !needs_reading(job, rows[index]));
        const resident_row<Care> row{job, boards, rows[index], own.warp, round};
        const sb_real value = row.work_out(hidden, rows[min(index + 1, own.count - 1)]);
        round += !hidden;
        if (threadIdx.x == 0) {
            values[index] = value;
        }
    }
    close_cluster(job, own, rows, values);
}

/* A cluster is as small as lets three blocks share a multiprocessor, so that one computes while
 * another waits; it is larger where the rows would not fill the machine. */
template <row_care Care>
sb_cluster_launch<row_job> resident_launch_for(const sb_job *job, row_job &described) {
    constexpr uint64_t ENOUGH_BLOCKS = 256,
                       ROUND_BYTES = SB_WARPS * resident_row<Care>::PLANES * sizeof(warp_stage);
    constexpr uint64_t BLOCK_BYTES = 64 << 10;
    const uint64_t rounds = sb_divide_up(job->columns, BLOCK_COLUMNS);
    const uint64_t wanted =
        max(sb_divide_up(rounds * ROUND_BYTES, BLOCK_BYTES), ENOUGH_BLOCKS / job->loop->count);
    const uint64_t each = sb_divide_up(rounds, min(wanted, uint64_t{SB_LARGEST_CLUSTER}));
    described.warp_tiles = static_cast<int>(each);
    return {resident_kernel<Care>, static_cast<int>(sb_divide_up(rounds, each)),
            each * ROUND_BYTES};
}

} // namespace
