/* Long fast-path rows of a 16-bit type, where no gradient is wanted. Arithmetic takes nearly as
 * long as memory here, so the two must overlap fully: a row waits in registers for its cluster's
 * peak and is summed from there, while the next one arrives in shared memory. */
#pragma once

#include "pipelined.cuh"

namespace {

/* A warp has 16 groups, and a thread half of each quarter of one. */
constexpr int WARP_GROUPS = PIPELINED_WARP_COLUMNS / GROUP_COLUMNS, QUARTER_COLUMNS = 32;
constexpr int OWN_COLUMNS = QUARTER_COLUMNS / 2, OWN_PAIRS = OWN_COLUMNS / 2;

/* Copies are aligned to 16 bytes and rows need not be, so a group may reach into one more chunk. */
using staged_group = uint4[2 * GROUP_COLUMNS / sizeof(uint4) + 1];

template <int Type> struct forward_share {
    const int lane;
    int first_column, columns; /* of the warp; the latter may be 0 or less */
    staged_group *stage;
    uint32_t pairs[QUARTERS][OWN_PAIRS];

    __device__ __forceinline__ forward_share(const row_job &job, int warp)
        : lane(threadIdx.x % SB_WARP), first_column(warp * PIPELINED_WARP_COLUMNS),
          columns(min(static_cast<int>(job.columns) - first_column, PIPELINED_WARP_COLUMNS)) {
        extern __shared__ staged_group groups_of_block[];
        stage = groups_of_block + threadIdx.x / SB_WARP * WARP_GROUPS;
    }

    /* Starts the copy of a row to the stage. */
    __device__ __forceinline__ void fetch(const char *row) const {
        const int skew = skew_of(row), bytes = skew + 2 * columns;
        const char *start = row + (2 * first_column - skew), *own = start + 16 * lane;
        uint32_t to = address_of(&stage[lane / 16][lane % 16]);
        asm("" : "+l"(own), "+r"(to)); /* so that all copies share these two */
        const auto copy_groups = [&](bool whole) {
            SB_UNROLL
            for (int group = 0; group < WARP_GROUPS; group += 2) {
                const int at = 2 * GROUP_COLUMNS * group;
                copy(to + group * sizeof(staged_group), own + at,
                     whole ? 16 : bytes - 16 * lane - at);
            }
        };
        is_whole() ? copy_groups(true) : copy_groups(false);
        if (skew && lane < WARP_GROUPS) {
            const int at = 2 * GROUP_COLUMNS * (lane + 1);
            copy(address_of(&stage[lane][16]), start + at, bytes - at);
        }
    }

    /* Waits for that copy, and frees the stage again. */
    __device__ __forceinline__ void take(const row_place &row) {
#if __CUDA_ARCH__ >= 800
        asm volatile("cp.async.wait_all;" ::: "memory");
#endif
        __syncwarp();
        const int skew = skew_of(row.inputs[0]), shift = skew % 4 * 8;
        if (hides_label(row)) {
            const unsigned label = label_of(row);
            uint16_t *group = reinterpret_cast<uint16_t *>(stage[label / GROUP_COLUMNS]);
            if (lane == 0) {
                group[skew / 2 + label % GROUP_COLUMNS] = NO_PAIR<Type> >> 16;
            }
            __syncwarp();
        }
        if (skew == 0) {
            unstage<0>(0);
        } else if (skew < 8) {
            skew < 4 ? unstage<0>(shift) : unstage<1>(shift);
        } else {
            skew < 12 ? unstage<2>(shift) : unstage<3>(shift);
        }
        __syncwarp();
        if (!is_whole()) {
            pad();
        }
    }

    __device__ __forceinline__ row_peaks peaks(const row_place &row) const {
        uint32_t largest[QUARTERS];
        SB_UNROLL
        for (int quarter = 0; quarter < QUARTERS; quarter++) {
            largest[quarter] = quarter == 0 ? NO_PAIR<Type> : pairs[quarter][0];
            SB_UNROLL
            for (int i = quarter > 0; i < OWN_PAIRS; i++) {
                largest[quarter] = larger_pair<Type>(largest[quarter], pairs[quarter][i]);
            }
        }
        const row_peaks found = peak_of_pairs<Type>(larger_pair<Type>(
            larger_pair<Type>(largest[0], largest[1]), larger_pair<Type>(largest[2], largest[3])));
        return {hides_label(row) ? fmaxf(found.of[0], row.label_input) : found.of[0]};
    }

    /* The warp's sums. */
    template <bool Capped>
    __device__ __forceinline__ void add_up(const row_place &row, const row_peaks &peaks,
                                           sb_real (&sums)[SB_FAST_PATH_SUMS]) const {
        if (Capped) {
            add_terms<true, true>(row.prepared, peaks, label_of(row), sums);
        } else if (SB_ROW_ONE_SUM(&row.prepared)) {
            add_terms<true>(row.prepared, peaks, label_of(row), sums);
        } else {
            add_terms<false>(row.prepared, peaks, label_of(row), sums);
        }
    }

  private:
    __device__ __forceinline__ bool is_whole() const {
        return columns == PIPELINED_WARP_COLUMNS;
    }

    __device__ __forceinline__ unsigned label_of(const row_place &row) const {
        return LABELLED ? static_cast<int>(row.label) - first_column : ~0U;
    }

    /* Where -inf adds nothing, it takes the label's place. The whole cluster would wait for the
     * warp that tested each of its columns. */
    __device__ __forceinline__ bool hides_label(const row_place &row) const {
        return label_of(row) < PIPELINED_WARP_COLUMNS && SB_ROW_ONE_SUM(&row.prepared);
    }

    __device__ __forceinline__ int own_first() const {
        return lane / 2 * GROUP_COLUMNS + lane % 2 * OWN_COLUMNS;
    }

    SB_DEVICE int skew_of(const char *row) {
        return static_cast<int>(reinterpret_cast<uintptr_t>(row) % 16);
    }

    SB_DEVICE uint32_t address_of(const uint4 *chunk) {
        return static_cast<uint32_t>(__cvta_generic_to_shared(chunk));
    }

    /* Reads nothing past the first `bytes`. */
    SB_DEVICE void copy(uint32_t to, const char *from, int bytes) {
#if __CUDA_ARCH__ >= 800
        if (bytes > 0) {
            asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from),
                         "r"(min(bytes, 16))
                         : "memory");
        }
#endif
    }

    /* The columns start `Words` words and `shift` bits into their chunk. */
    template <int Words> __device__ __forceinline__ void unstage(int shift) {
        const uint4 *own = stage[lane / 2] + lane % 2 * 2;
        SB_UNROLL
        for (int quarter = 0; quarter < QUARTERS; quarter++) {
            const uint4 chunks[] = {own[4 * quarter], own[4 * quarter + 1], own[4 * quarter + 2]};
            uint32_t words[12];
            memcpy(words, chunks, sizeof words);
            SB_UNROLL
            for (int i = 0; i < OWN_PAIRS; i++) {
                pairs[quarter][i] = __funnelshift_r(words[Words + i], words[Words + i + 1], shift);
            }
        }
    }

    /* Nothing past the row's end may raise its peak. */
    __device__ __forceinline__ void pad() {
        int left = columns - own_first();
        asm volatile("" : "+r"(left)); /* or every test below would keep a register between rows */
        SB_UNROLL
        for (int at = 0; at < QUARTERS * OWN_PAIRS; at++) {
            const int column = at / OWN_PAIRS * QUARTER_COLUMNS + at % OWN_PAIRS * 2;
            uint32_t &pair = pairs[at / OWN_PAIRS][at % OWN_PAIRS];
            pair = column + 1 < left ? pair
                   : column < left   ? __byte_perm(pair, NO_PAIR<Type>, 0x5410)
                                     : NO_PAIR<Type>;
        }
    }

    /* Caps a pair of columns in each quarter. The cap would make -inf finite, and slowly at that,
     * so the columns that do not count go around it. */
    template <class Counts>
    SB_DEVICE void cap_pairs(const setup &prepared, bool all_count, Counts counts,
                             run_values (&inputs)[2]) {
        const auto replace_others = [&](sb_real stand_in) {
            if (!all_count) {
                asm volatile(""); /* which keeps this a branch */
                SB_UNROLL
                for (int at = 0; at < 2 * QUARTERS; at++) {
                    sb_real &input = inputs[at % 2].at[at / 2];
                    input = counts(at / 2 * QUARTER_COLUMNS + at % 2) ? input : stand_in;
                }
            }
        };
        replace_others(0);
        cap_runs(prepared, inputs);
        replace_others(-SB_INFINITY);
    }

    /* A plain share needs only the first sum, and has -inf in the columns that do not count. */
    template <bool Plain, bool Capped = false>
    __device__ __forceinline__ void add_terms(const setup prepared, const row_peaks &peaks,
                                              unsigned label_in_warp,
                                              sb_real (&sums)[SB_FAST_PATH_SUMS]) const {
        constexpr int COUNT = Plain ? 1 : SB_FAST_PATH_SUMS;
        const int label = label_in_warp - own_first();
        int left = columns - own_first();
        asm volatile("" : "+r"(left)); /* as in pad() */
        sb_real partials[COUNT][OWN_COLUMNS], own[COUNT];
        run_values inputs[2];
        SB_UNROLL
        for (int i = 0; i < OWN_COLUMNS; i++) {
            SB_UNROLL
            for (int at = 0; at < 2 * QUARTERS && i % 2 == 0; at++) {
                inputs[at % 2].at[at / 2] = sb_half_of(Type, pairs[at / 2][i / 2], at % 2);
            }
            if (Capped && i % 2 == 0) {
                cap_pairs(
                    prepared, is_whole() && label_in_warp >= PIPELINED_WARP_COLUMNS,
                    [&](int at) { return at + i < left && at + i != label; }, inputs);
            }
            sb_real terms[QUARTERS][SUMS], kept[KEPT];
            SB_UNROLL
            for (int quarter = 0; quarter < QUARTERS; quarter++) {
                const int at = quarter * QUARTER_COLUMNS + i;
                sb_column column = fast_path_column(peaks);
                column.input[0] = inputs[i % 2].at[quarter];
                ::add_up(&prepared, &column, terms[quarter], kept);
                SB_UNROLL
                for (int sum = 0; sum < COUNT && !Plain; sum++) {
                    const bool counts = at < left && (sum > 0 || at != label);
                    terms[quarter][sum] = counts ? terms[quarter][sum] : 0;
                }
            }
            SB_UNROLL
            for (int sum = 0; sum < COUNT; sum++) {
                partials[sum][i] =
                    (terms[0][sum] + terms[2][sum]) + (terms[1][sum] + terms[3][sum]);
                /* The tree is added as it fills, so that few sums wait across the cap's branches.
                 */
                SB_UNROLL
                for (int width = 1; width < OWN_COLUMNS; width *= 2) {
                    if ((i + 1) % (2 * width) == 0) {
                        partials[sum][i] += partials[sum][i - width];
                    }
                }
                if (Capped) {
                    asm volatile("" : "+f"(partials[sum][i]));
                }
            }
        }
        SB_UNROLL
        for (int sum = 0; sum < COUNT; sum++) {
            own[sum] = partials[sum][OWN_COLUMNS - 1];
        }
        sb_team_sum(SB_WARP, own);
        memcpy(sums, own, sizeof own);
    }
};

template <int Type, bool Capped>
__global__ void __launch_bounds__(SB_THREADS, 4)
    forward_kernel(const __grid_constant__ row_job job) {
    __shared__ pipeline kept;
    const cluster_rows own = kept.open(job);
    const row_place *rows = kept.rows;
    const int warp = spread_warp(job, own);
    forward_share<Type> share(job, warp);
    sb_real sums[SB_FAST_PATH_SUMS] = {};
    share.fetch(rows[0].inputs[0]);
    /* A row's peak travels with the sums of the row before. */
#pragma unroll 1
    for (unsigned index = 0; index <= own.count; index++) {
        const bool busy = index < own.count && share.columns > 0;
        row_peaks peaks = no_peaks();
        if (busy) {
            share.take(rows[index]);
            if (index + 1 < own.count) {
                share.fetch(rows[index + 1].inputs[0]);
            }
            peaks = share.peaks(rows[index]);
        }
        pipelined_board &board = kept.boards[index % 2];
        board.exchange(job.parts, warp, index / 2, sums, peaks);
        if (own.warp == 0 && index > 0) {
            board.add_up(sums);
            memcpy(kept.found[index - 1].sums, sums, sizeof sums);
        }
        if (busy) {
            peaks = board.peaks();
            settle_peaks(rows[index], peaks);
            if (own.warp == 0) {
                kept.found[index].peaks = peaks;
            }
            share.template add_up<Capped>(rows[index], peaks, sums);
        }
    }
    __syncthreads();
    kept.close(job, own);
}

template <bool Capped> row_kernel forward_kernel_for(bool float16) {
    return float16 ? forward_kernel<SB_FLOAT16, Capped> : forward_kernel<SB_BFLOAT16, Capped>;
}

/* Its kernel is null where neither of the two pipelines suits the job. */
template <bool Possible = CAN_PIPELINE>
sb_cluster_launch<row_job> pipeline_for(const sb_job *job, const row_job &described) {
    if constexpr (Possible) {
        const bool float16 = job->type == SB_FLOAT16;
        const int blocks = pipelined_blocks(job, described);
        if (blocks && job->rows.per_column == SB_NO_SLOT) {
            return {described.capped ? forward_kernel_for<HAS_ONE_SUM>(float16)
                                     : forward_kernel_for<false>(float16),
                    blocks, SB_WARPS * WARP_GROUPS * sizeof(staged_group), 80};
        }
        if (blocks) {
            return {float16 ? pipelined_kernel<SB_FLOAT16> : pipelined_kernel<SB_BFLOAT16>, blocks,
                    PIPELINED_COLUMNS * sizeof(float), 80};
        }
    }
    return {};
}

} // namespace
