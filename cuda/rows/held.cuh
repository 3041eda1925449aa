/* Long, tame rows of a 16-bit type that fill a cluster's registers. Such rows are too cheap to read
 * for resident.cuh, whose two exchanges a row then leave the GPU idle. Here the next row arrives
 * while this one's terms are made, so that its peak travels with this one's sums. */

namespace {

constexpr int HELD_TILES = 4, HELD_COLUMNS = HELD_TILES * BLOCK_COLUMNS;
constexpr bool CAN_HOLD = INPUTS == 1 && PEAKS == 1 && SB_TAME_KEPT == 1;

/* Each warp of the cluster posts its sums, and then a peak. Two of these take turns. */
struct held_board {
    sb_mailbox mail;
    run_values posted[SB_TAME_SUMS + 1][SB_WARP];

    __device__ __forceinline__ void open() {
        if (threadIdx.x < (SB_TAME_SUMS + 1) * SB_WARP) {
            const sb_real none = threadIdx.x < SB_TAME_SUMS * SB_WARP ? 0 : -SB_INFINITY;
            posted[threadIdx.x / SB_WARP][threadIdx.x % SB_WARP] = {none, none, none, none};
        }
        if (threadIdx.x == 0) {
            mail.open();
        }
    }

    /* Turns a warp's sums and peak into those of all warps. */
    __device__ __forceinline__ void exchange(int blocks, int warp, unsigned round,
                                             sb_real (&sums)[SB_TAME_SUMS], row_peaks &peaks) {
        sb_real own[SB_TAME_SUMS + 1];
        memcpy(own, sums, sizeof sums);
        own[SB_TAME_SUMS] = peaks.of[0];
        mail.post(blocks, posted[0][0].at + warp, SB_WARP * RUN, own);
        mail.wait(blocks, SB_COUNT(own) * blocks * WARPS, round);
        SB_UNROLL
        for (int sum = 0; sum < SB_TAME_SUMS; sum++) {
            const run_values run = posted[sum][threadIdx.x % SB_WARP];
            sums[sum] = (run.at[0] + run.at[1]) + (run.at[2] + run.at[3]);
        }
        const run_values run = posted[SB_TAME_SUMS][threadIdx.x % SB_WARP];
        peaks.of[0] = sb_max(sb_max(run.at[0], run.at[1]), sb_max(run.at[2], run.at[3]));
        sb_team_sum(SB_WARP, sums);
        join_peaks(SB_WARP, peaks);
    }
};

/* Adds neighbouring lanes, level by level, and then neighbouring tiles. At the first two levels
 * each lane of a pair takes half of the tiles, which spares most shuffles. */
SB_DEVICE sb_real sum_of_tiles(const sb_real (&tiles)[HELD_TILES]) {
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
    __trap(); /* never launched: see held_launch_for */
#endif
    return a;
}

template <int Type> struct held_share {
    using tile_share = share<WHOLE_ROW, int, Type>;
    static constexpr uint32_t NO_PAIR = Type == SB_FLOAT16 ? 0xFC00FC00 : 0xFF80FF80; /* -inf */

    const row_job &job;
    int first_column; /* of the warp */
    half_run halves[HELD_TILES][QUARTERS];
    run_values kept[HELD_TILES][QUARTERS];

    __device__ __forceinline__ tile_share tile_at(int tile) const {
        return {job, static_cast<int>(threadIdx.x % SB_WARP), first_column + tile * WARP_COLUMNS};
    }

    /* The columns from a run of the thread's to the row's end. */
    __device__ __forceinline__ int left_at(int tile, int run) const {
        const tile_share own = tile_at(0);
        return static_cast<int>(job.columns) - own.first - (tile * WARP_COLUMNS + own.ahead(run));
    }

    __device__ __forceinline__ half_run *run_in(const char *row, int tile, int run) const {
        const tile_share own = tile_at(0);
        half_run *first = reinterpret_cast<half_run *>(const_cast<char *>(row)) + own.first / RUN;
        __builtin_assume(__isGlobal(first));
        return first + (tile * WARP_COLUMNS + own.ahead(run)) / RUN;
    }

    /* Whether the warp reaches past the row's end. */
    __device__ __forceinline__ bool is_last() const {
        return first_column + HELD_TILES * WARP_COLUMNS > static_cast<int>(job.columns);
    }

    /* Past the row's end, `halves` keep the -inf that they start with. The compiler would put
     * a plain load off until its use. */
    __device__ __forceinline__ void read(const char *row, int tile) {
        SB_UNROLL
        for (int run = 0; run < QUARTERS; run++) {
            uint32_t *pairs = halves[tile][run].pairs;
            if (left_at(tile, run) > 0) {
                asm volatile("ld.global.v2.u32 {%0, %1}, [%2];"
                             : "=r"(pairs[0]), "=r"(pairs[1])
                             : "l"(run_in(row, tile, run)));
            }
        }
    }

    /* Registers for the last tiles come free too late to hide a trip to memory. */
    __device__ __forceinline__ void prefetch(const char *row) const {
#if __CUDA_ARCH__ >= 900
        const int count =
            min(static_cast<int>(job.columns) - first_column, HELD_TILES * WARP_COLUMNS);
        if (threadIdx.x % SB_WARP == 0 && count >= 16) {
            const uintptr_t start = reinterpret_cast<uintptr_t>(row + 2 * first_column);
            asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"((start + 15) / 16 * 16),
                         "r"((2 * count - 8) / 16 * 16));
        }
#endif
    }

    __device__ __forceinline__ void read_first(const char *row) {
        SB_UNROLL
        for (int tile = 0; tile < HELD_TILES; tile++) {
            for (half_run &run : halves[tile]) {
                run = {NO_PAIR, NO_PAIR};
            }
            read(row, tile);
        }
    }

    __device__ __forceinline__ row_peaks peaks() const {
        uint32_t pair = NO_PAIR;
        SB_UNROLL
        for (int at = 0; at < HELD_TILES * QUARTERS; at++) {
            const half_run own = halves[at / QUARTERS][at % QUARTERS];
            pair = larger_pair<Type>(pair, larger_pair<Type>(own.pairs[0], own.pairs[1]));
        }
        const auto value_of = Type == SB_FLOAT16 ? sb_from_float16 : sb_from_bfloat16;
        row_peaks found = {sb_max(value_of(pair >> 16), value_of(pair & 0xFFFF))};
        join_peaks(SB_WARP, found);
        return found;
    }

    /* Each tile's place is taken by that of the `next` row. */
    __device__ __forceinline__ void add_up(const row_place &row, const row_peaks &peaks,
                                           const char *next, sb_real (&sums)[SB_TAME_SUMS]) {
        sb_real of_tiles[SB_TAME_SUMS][HELD_TILES];
        SB_UNROLL
        for (int tile = 0; tile < HELD_TILES; tile++) {
            tile_share own = tile_at(tile);
            own.take(halves[tile]);
            read(next, tile);
            own.template make_terms<TAME_ROW>(job, row, peaks);
            SB_UNROLL
            for (int run = 0; run < QUARTERS; run++) {
                const auto &values = own.runs[run].kept;
                kept[tile][run] = {values[0][0], values[1][0], values[2][0], values[3][0]};
            }
            own.add_terms(sums);
            if (is_last()) {
                SB_UNROLL
                for (int run = 0; run < QUARTERS; run++) {
                    own.runs[run].clear_past(left_at(tile, run) > 0 ? RUN : 0);
                }
                own.add_terms(sums);
            }
            SB_UNROLL
            for (int sum = 0; sum < SB_TAME_SUMS; sum++) {
                of_tiles[sum][tile] = sums[sum];
            }
        }
        SB_UNROLL
        for (int sum = 0; sum < SB_TAME_SUMS; sum++) {
            sums[sum] = sum_of_tiles(of_tiles[sum]);
        }
    }

    __device__ __forceinline__ void write(const row_place &row, const row_result &result) const {
        SB_UNROLL
        for (int tile = 0; tile < HELD_TILES; tile++) {
            tile_share own = tile_at(tile);
            half_run results[QUARTERS];
            SB_UNROLL
            for (int at = 0; at < THREAD_COLUMNS; at++) {
                own.runs[at / RUN].kept[at % RUN][0] = kept[tile][at / RUN].at[at % RUN];
            }
            own.make_results(row, result, true);
            own.give(row, result, results);
            SB_UNROLL
            for (int run = 0; run < QUARTERS; run++) {
                if (left_at(tile, run) > 0) {
                    *run_in(row.output, tile, run) = results[run];
                }
            }
        }
    }
};

template <int Type>
__global__ void __launch_bounds__(SB_THREADS, 2) held_kernel(const __grid_constant__ row_job job) {
    __shared__ row_place rows[SB_THREADS];
    __shared__ sb_real values[SB_THREADS];
    __shared__ held_board boards[2];
    const cluster_rows own = open_cluster(job, rows, [&] {
        boards[0].open();
        boards[1].open();
    });
    held_share<Type> held{job, own.warp * HELD_TILES * WARP_COLUMNS};
    sb_real sums[SB_TAME_SUMS] = {};
    held.read_first(rows[0].inputs[0]);
    row_peaks upcoming = held.peaks();
    boards[0].exchange(job.parts, own.warp, 0, sums, upcoming);
#pragma unroll 1
    for (unsigned index = 0; index < own.count; index++) {
        const unsigned next = index + 1;
        row_peaks peaks = upcoming;
        settle_peaks(rows[index], peaks);
        held.prefetch(rows[min(next + 1, own.count - 1)].inputs[0]);
        held.add_up(rows[index], peaks, rows[min(next, own.count - 1)].inputs[0], sums);
        upcoming = held.peaks();
        boards[next % 2].exchange(job.parts, own.warp, next / 2, sums, upcoming);
        const row_place row = rows[index];
        const row_result result = finish_row(row, peaks, sums);
        if (job.slots.per_column != SB_NO_SLOT) {
            held.write(row, result);
        }
        if (threadIdx.x == 0) {
            values[index] = result.value;
        }
    }
    close_cluster(job, own, rows, values);
}

/* Its kernel is null where the rows would leave over a quarter of the threads, or much of the GPU,
 * idle. */
sb_cluster_launch<row_job> held_launch_for(const sb_job *job, const row_job &described) {
    constexpr int64_t ENOUGH_BLOCKS = 2048;
    const int64_t blocks = sb_divide_up(job->columns, HELD_COLUMNS);
    if constexpr (CAN_HOLD) {
        if (sb_is_half(described.whole_type) && job->columns % RUN == 0 &&
            blocks <= SB_LARGEST_CLUSTER && 4 * job->columns >= 3 * blocks * HELD_COLUMNS &&
            job->loop->count * blocks >= ENOUGH_BLOCKS) {
            return {job->type == SB_FLOAT16 ? held_kernel<SB_FLOAT16> : held_kernel<SB_BFLOAT16>,
                    static_cast<int>(blocks), 0, 80};
        }
    }
    return {};
}

} // namespace
