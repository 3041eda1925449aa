/* Where one thread's share of a row lies, and how it is loaded and stored. The share is a run in
 * each quarter of a group. So a thread adds its own 16 terms first, and a team's reduction
 * continues the order of drivers/rows.h. */
#pragma once

#include <type_traits>

#include "runs.cuh"

namespace {

constexpr int QUARTERS = 4, THREAD_COLUMNS = QUARTERS * RUN, GROUP_THREADS = 8;
constexpr int GROUP_COLUMNS = GROUP_THREADS * THREAD_COLUMNS,
              WARP_COLUMNS = SB_WARP * THREAD_COLUMNS;
constexpr int BLOCK_COLUMNS = SB_THREADS * THREAD_COLUMNS;

/* A full row, or part of one, fills its team, has groups of 128 and adjacent columns. A whole one
 * also moves in packs. A lone one is a long one of which a single lane of the warp has shares. */
enum row_kind { WHOLE_ROW, FULL_ROW, SHORT_ROW, LONG_ROW, LONE_ROW };

/* Shared memory for a warp's columns, in their order. Adjacent columns that cannot move in packs
 * pass through it, so that a warp still reads and writes neighbours at once. In float64 it would
 * not fit. */
struct alignas(16) warp_stage {
    float columns[SB_BITS == 32 ? WARP_COLUMNS : 1];
};

SB_DEVICE warp_stage &own_stage() {
    __shared__ warp_stage stages[SB_WARPS];
    return stages[threadIdx.x / SB_WARP];
}

/* Every lane of a warp must take each step. */
template <row_kind Kind, class Column> struct share_place {
    static constexpr bool FULL = Kind == WHOLE_ROW || Kind == FULL_ROW;
    static constexpr bool STAGED = SB_BITS == 32 && Kind != LONE_ROW;

    Column first;
    int left;     /* columns from there to the row's end, up to a warp's */
    int quarter;  /* columns */
    int turn = 0; /* see ahead() */
    /* The stage's entry for `first`, and how many entries it has. */
    int staged_first, staged_count;
    int rows_over = 0; /* in columns, from the row that a team repeats to where its own would be */

    __device__ __forceinline__ share_place(const row_job &job, int member, Column team_column) {
        quarter = RUN * (Kind == SHORT_ROW ? min(job.team, GROUP_THREADS) : GROUP_THREADS);
        first = team_column + start_of(member);
        left = FULL ? WARP_COLUMNS
                    : static_cast<int>(
                          min(static_cast<Column>(job.columns) - first, Column{WARP_COLUMNS}));
        staged_first = start_of(member % SB_WARP);
        staged_count = FULL ? WARP_COLUMNS : left + staged_first;
    }

    /* For short rows, of which a warp may have several; the host has seen to it that those follow
     * one another. `rows_left` counts from the team's own, and may be 0 or less. */
    __device__ __forceinline__ void join_warp(const row_job &job, int rows_left) {
        const int before = threadIdx.x % SB_WARP >> job.team_bits,
                  columns = static_cast<int>(job.columns);
        const int rows = min(rows_left + before, max(SB_WARP >> job.team_bits, 1));
        staged_count = job.team < SB_WARP || rows <= 0 ? rows * columns : staged_count;
        staged_first += before * columns;
        rows_over = max(1 - rows_left, 0) * columns;
    }

    /* A thread takes its quarters in an order that starts with the first busy one, so that a warp's
     * rows do their costly edges together and skip the rest together. No such turn changes the sum
     * (0 + 2) + (1 + 3). Two threads that share a 32-byte sector turn alike. */
    __device__ __forceinline__ void turn_to_busy_edges(const row_place &row) {
        const int last_edge = static_cast<int>(first | RUN) + RUN;
        const sb_real idle = busy_edges(&row.prepared).low - static_cast<sb_real>(last_edge);
        const sb_real most = static_cast<sb_real>(QUARTERS * quarter);
        turn = (static_cast<int>(sb_max(sb_min(idle, most), 0)) + quarter - 1) &
               (QUARTERS - 1) * quarter;
    }

    /* The columns from `first` to a run. */
    __device__ __forceinline__ int ahead(int run) const {
        return SB_ROW_TAILS ? run * quarter ^ turn : run * quarter;
    }

    __device__ __forceinline__ bool has(int run, int i) const {
        return FULL || ahead(run) + i < left;
    }

    __device__ __forceinline__ bool is_full() const {
        return left >= (QUARTERS - 1) * quarter + RUN;
    }

    /* Where a run lies in the warp's stage. */
    __device__ __forceinline__ int staged_at(int run) const {
        return staged_first + ahead(run);
    }

    /* Nothing past the row's end may raise its peak: a pack there repeats the last one. */
    template <class Element, class Run>
    __device__ __forceinline__ void load(const row_tensor &from, const Element *row,
                                         Element missing, warp_stage &stage,
                                         Run (&runs)[QUARTERS]) const {
        if (is_scattered(from)) {
            Element each[THREAD_COLUMNS];
            each_scattered(from, row, [&](int at, bool inside, const Element *source) {
                each[at] = inside ? *source : missing;
            });
            memcpy(runs, each, sizeof each);
            return;
        }
        if (in_packs(from)) {
            SB_UNROLL
            for (int run = 0; run < QUARTERS; run++) {
                const int at = Kind == SHORT_ROW ? min(ahead(run), left - RUN) : ahead(run);
                runs[run] = *reinterpret_cast<const Run *>(in_row(row, at));
            }
            return;
        }
        Element *staged = reinterpret_cast<Element *>(stage.columns), each[RUN];
        const Element *source = start_of_warp(row);
        Element fetched[THREAD_COLUMNS] = {};
        each_staged([&](int k, int at) { fetched[k] = at < staged_count ? source[at] : missing; });
        __syncwarp();
        each_staged([&](int k, int at) { staged[at] = fetched[k]; });
        __syncwarp();
        SB_UNROLL
        for (int run = 0; run < QUARTERS; run++) {
            if (Kind == SHORT_ROW) {
                SB_UNROLL
                for (int i = 0; i < RUN; i++) {
                    each[i] = has(run, i) ? staged[staged_at(run) + i] : missing;
                }
                memcpy(&runs[run], each, sizeof(Run));
            } else {
                runs[run] = *reinterpret_cast<const Run *>(staged + staged_at(run));
            }
        }
        __syncwarp();
    }

    template <class Element, class Run>
    __device__ __forceinline__ void store(const row_tensor &to, Element *row, warp_stage &stage,
                                          const Run (&runs)[QUARTERS]) const {
        if (is_scattered(to)) {
            Element each[THREAD_COLUMNS];
            memcpy(each, runs, sizeof each);
            each_scattered(to, row, [&](int at, bool inside, Element *target) {
                if (inside) {
                    *target = each[at];
                }
            });
            return;
        }
        if (in_packs(to)) {
            SB_UNROLL
            for (int run = 0; run < QUARTERS; run++) {
                if (Kind == SHORT_ROW ? has(run, 0) : left > 0) {
                    *reinterpret_cast<Run *>(in_row(row, ahead(run))) = runs[run];
                }
            }
            return;
        }
        Element *staged = reinterpret_cast<Element *>(stage.columns), each[RUN];
        Element *target = start_of_warp(row);
        __syncwarp();
        SB_UNROLL
        for (int run = 0; run < QUARTERS; run++) {
            memcpy(each, &runs[run], sizeof each);
            SB_UNROLL
            for (int i = 0; i < RUN && Kind == SHORT_ROW; i++) {
                if (has(run, i)) {
                    staged[staged_at(run) + i] = each[i];
                }
            }
            if (Kind != SHORT_ROW) {
                *reinterpret_cast<Run *>(staged + staged_at(run)) = runs[run];
            }
        }
        __syncwarp();
        each_staged([&](int, int at) {
            if (at < staged_count) {
                target[at] = staged[at];
            }
        });
        __syncwarp();
    }

  private:
    /* Without a stage, as in a float64 build, whatever cannot move in packs counts as scattered. */
    __device__ __forceinline__ bool is_scattered(const row_tensor &tensor) const {
        return !FULL && (STAGED ? tensor.layout == row_tensor::SCATTERED : !has_packs(tensor));
    }

    SB_DEVICE int start_of(unsigned member) {
        return member / GROUP_THREADS * GROUP_COLUMNS + member % GROUP_THREADS * RUN;
    }

    /* The host has seen to it that a short row's packs are whole. */
    __device__ __forceinline__ bool has_packs(const row_tensor &tensor) const {
        return tensor.layout == row_tensor::PACKED &&
               (Kind == LONE_ROW ? is_full()
                                 : Kind != LONG_ROW || __all_sync(SB_ALL_LANES, is_full()));
    }

    __device__ __forceinline__ bool in_packs(const row_tensor &tensor) const {
        return Kind == WHOLE_ROW || !STAGED || has_packs(tensor);
    }

    /* Without a turn, the compiler can fold `ahead` into the instruction that loads or stores. */
    template <class Element>
    __device__ __forceinline__ Element *in_row(Element *row, int ahead) const {
        Element *at =
            SB_ROW_TAILS || Kind == SHORT_ROW ? row + (first + ahead) : row + first + ahead;
        __builtin_assume(__isGlobal(at));
        return at;
    }

    template <class Element> __device__ __forceinline__ Element *start_of_warp(Element *row) const {
        Element *start = row + (first - staged_first + rows_over);
        __builtin_assume(__isGlobal(start));
        return start;
    }

    template <class Element, class Visit>
    __device__ __forceinline__ void each_scattered(const row_tensor &tensor, Element *row,
                                                   Visit visit) const {
        using Byte = std::conditional_t<std::is_const_v<Element>, const char, char>;
        __builtin_assume(__isGlobal(row));
        SB_UNROLL
        for (int run = 0; run < QUARTERS; run++) {
            Byte *at = reinterpret_cast<Byte *>(row) + (first + ahead(run)) * tensor.stride;
            SB_UNROLL
            for (int i = 0; i < RUN; i++, at += tensor.stride) {
                visit(run * RUN + i, has(run, i), reinterpret_cast<Element *>(at));
            }
        }
    }

    /* Visits a lane's entries of the stage. The narrowest rows leave most of it empty. */
    template <class Visit> __device__ __forceinline__ void each_staged(Visit visit) const {
        const int lane = threadIdx.x % SB_WARP;
        SB_UNROLL
        for (int k = 0; k < RUN; k++) {
            visit(k, k * SB_WARP + lane);
        }
        if (Kind != SHORT_ROW || staged_count > RUN * SB_WARP) {
            SB_UNROLL
            for (int k = RUN; k < THREAD_COLUMNS; k++) {
                visit(k, k * SB_WARP + lane);
            }
        }
    }
};

/* Starts a row's inputs on their way to the cache, THREAD_COLUMNS from `column` on. */
template <class Column>
SB_DEVICE void prefetch_row(const row_job &job, const char *const *inputs, Column column) {
    SB_UNROLL
    for (int input = 0; input < INPUTS && column < static_cast<Column>(job.columns); input++) {
        const Column offset = column * job.inputs[input].prefetch_stride;
        sb_prefetch(inputs[input] + offset);
    }
}

} // namespace
