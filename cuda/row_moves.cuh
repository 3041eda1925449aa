/* Where one thread's share of a row lies, and how it is loaded and stored. The share is a run in
 * each quarter of a group. So a thread adds its own 16 terms first, and a team's reduction
 * continues the order of drivers/rows.h. */

namespace {

constexpr int QUARTERS = 4, THREAD_COLUMNS = QUARTERS * RUN, GROUP_THREADS = 8;
constexpr int GROUP_COLUMNS = GROUP_THREADS * THREAD_COLUMNS,
              WARP_COLUMNS = SB_WARP * THREAD_COLUMNS;
constexpr int BLOCK_COLUMNS = SB_THREADS * THREAD_COLUMNS, WARPS = SB_THREADS / SB_WARP;

/* A whole row, or part of one, fills its team, has groups of 128 and moves in packs. */
enum row_kind { WHOLE_ROW, SHORT_ROW, LONG_ROW };

/* Shared memory for a warp's columns, in their order. Adjacent columns that cannot move in packs
 * pass through it, so that a warp still reads and writes neighbours at once. float64 has no room
 * for it. */
struct alignas(16) warp_stage {
    float columns[SB_BITS == 32 ? WARP_COLUMNS : 1];
};

SB_DEVICE warp_stage &own_stage() {
    __shared__ warp_stage stages[WARPS];
    return stages[threadIdx.x / SB_WARP];
}

/* Every lane of a warp must take each step. */
template <row_kind Kind, class Column> struct share_place {
    Column first;
    int left;     /* columns from there to the row's end, up to a warp's */
    int quarter;  /* columns */
    int turn = 0; /* see ahead() */

    __device__ __forceinline__ share_place(const row_job &job, int member, Column team_column) {
        quarter = RUN * (Kind == SHORT_ROW ? min(job.team, GROUP_THREADS) : GROUP_THREADS);
        first = team_column + start_of(member);
        left =
            static_cast<int>(min(static_cast<Column>(job.columns) - first, Column{WARP_COLUMNS}));
    }

    /* A thread takes its quarters in a cycle that starts at the first busy one, so that a warp's
     * rows do their costly edges together and skip the rest together. No such turn changes the sum
     * (0 + 2) + (1 + 3). Two threads that share a 32-byte sector turn alike. */
    __device__ __forceinline__ void turn_to_busy_edges(const row_place &row) {
        const int last_edge = static_cast<int>(first | RUN) + RUN;
        const sb_real idle = busy_edges(&row.prepared).low - static_cast<sb_real>(last_edge);
        const sb_real most = static_cast<sb_real>(QUARTERS * quarter);
        turn = (static_cast<int>(sb_max(sb_min(idle, most), 0)) + quarter - 1) & -quarter;
    }

    /* The columns from `first` to a run. */
    __device__ __forceinline__ int ahead(int run) const {
        return SB_ROW_TAILS ? (run * quarter + turn) & (QUARTERS * quarter - 1) : run * quarter;
    }

    __device__ __forceinline__ bool has(int run, int i) const {
        return Kind == WHOLE_ROW || ahead(run) + i < left;
    }

    __device__ __forceinline__ bool is_full() const {
        return left >= (QUARTERS - 1) * quarter + RUN;
    }

    /* Where a run lies in the warp's stage. */
    __device__ __forceinline__ int staged_at(int run) const {
        const int lane = threadIdx.x % SB_WARP, within = lane * RUN & (quarter - 1);
        return (lane * RUN - within) * QUARTERS + within + ahead(run);
    }

    /* Nothing past the row's end may raise its peak: a pack there repeats the last one. */
    template <class Element, class Run>
    __device__ __forceinline__ void load(const row_tensor &from, const Element *row,
                                         Element missing, warp_stage &stage,
                                         Run (&runs)[QUARTERS]) const {
        Element *staged = reinterpret_cast<Element *>(stage.columns);
        if (in_packs(from)) {
            SB_UNROLL
            for (int run = 0; run < QUARTERS; run++) {
                const int at = Kind == SHORT_ROW ? min(ahead(run), left - RUN) : ahead(run);
                runs[run] = *reinterpret_cast<const Run *>(in_row(row, at));
            }
            return;
        }
        Element each[THREAD_COLUMNS];
        each_staged(
            row, [&](int k, const Element *at, bool exists) { each[k] = exists ? *at : missing; });
        __syncwarp();
        SB_UNROLL
        for (int k = 0; k < THREAD_COLUMNS; k++) {
            staged[k * SB_WARP + threadIdx.x % SB_WARP] = each[k];
        }
        __syncwarp();
        SB_UNROLL
        for (int run = 0; run < QUARTERS; run++) {
            runs[run] = *reinterpret_cast<const Run *>(staged + staged_at(run));
        }
        __syncwarp();
    }

    template <class Element, class Run>
    __device__ __forceinline__ void store(const row_tensor &to, Element *row, warp_stage &stage,
                                          const Run (&runs)[QUARTERS]) const {
        Element *staged = reinterpret_cast<Element *>(stage.columns);
        if (in_packs(to)) {
            SB_UNROLL
            for (int run = 0; run < QUARTERS; run++) {
                if (Kind == SHORT_ROW ? has(run, 0) : left > 0) {
                    *reinterpret_cast<Run *>(in_row(row, ahead(run))) = runs[run];
                }
            }
            return;
        }
        __syncwarp();
        SB_UNROLL
        for (int run = 0; run < QUARTERS; run++) {
            *reinterpret_cast<Run *>(staged + staged_at(run)) = runs[run];
        }
        __syncwarp();
        each_staged(row, [&](int k, Element *at, bool exists) {
            const Element value = staged[k * SB_WARP + threadIdx.x % SB_WARP];
            if (exists) {
                *at = value;
            }
        });
        __syncwarp();
    }

    /* In a float64 build, whatever cannot move in packs counts as scattered. */
    __device__ __forceinline__ bool is_scattered(const row_tensor &tensor) const {
        return Kind != WHOLE_ROW &&
               (SB_BITS == 32 ? tensor.layout == row_tensor::SCATTERED : !has_packs(tensor));
    }

  private:
    SB_DEVICE int start_of(unsigned member) {
        return member / GROUP_THREADS * GROUP_COLUMNS + member % GROUP_THREADS * RUN;
    }

    /* The host has seen to it that a short row's packs are whole. */
    __device__ __forceinline__ bool has_packs(const row_tensor &tensor) const {
        return tensor.layout == row_tensor::PACKED &&
               (Kind == SHORT_ROW || __all_sync(SB_ALL_LANES, is_full()));
    }

    __device__ __forceinline__ bool in_packs(const row_tensor &tensor) const {
        return Kind == WHOLE_ROW || SB_BITS == 64 || has_packs(tensor);
    }

    /* Without a turn, the compiler can fold `ahead` into the instruction that loads or stores. */
    template <class Element>
    __device__ __forceinline__ Element *in_row(Element *row, int ahead) const {
        Element *at =
            SB_ROW_TAILS || Kind == SHORT_ROW ? row + (first + ahead) : row + first + ahead;
        __builtin_assume(__isGlobal(at));
        return at;
    }

    /* Visits entry k * SB_WARP + lane of the stage for each k. In short rows, that belongs to a
     * group whose first thread knows where it lies. */
    template <class Element, class Visit>
    __device__ __forceinline__ void each_staged(Element *row, Visit visit) const {
        const int lane = threadIdx.x % SB_WARP;
        const auto start = reinterpret_cast<uintptr_t>(row + first);
        SB_UNROLL
        for (int k = 0; k < THREAD_COLUMNS; k++) {
            const int entry = k * SB_WARP + lane;
            int column = entry - start_of(lane), end = left;
            auto *at = row + first;
            if (Kind == SHORT_ROW) {
                column = entry & (QUARTERS * quarter - 1);
                const int owner = (entry - column) / THREAD_COLUMNS;
                at = reinterpret_cast<Element *>(__shfl_sync(SB_ALL_LANES, start, owner));
                end = __shfl_sync(SB_ALL_LANES, left, owner);
            }
            __builtin_assume(__isGlobal(at));
            visit(k, at + column, column < end);
        }
    }
};

/* Starts a row's inputs on their way to the cache, THREAD_COLUMNS from `column` on. */
template <class Column>
SB_DEVICE void prefetch_row(const row_job &job, const char *const *inputs, Column column) {
    SB_UNROLL
    for (int input = 0; input < INPUTS && column < static_cast<Column>(job.columns); input++) {
        const Column offset = column * job.inputs[input].prefetch_stride;
        asm volatile("prefetch.global.L2 [%0];" ::"l"(inputs[input] + offset));
    }
}

} // namespace
