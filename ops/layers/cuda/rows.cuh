/* Sweeps over rows on CUDA. A team of threads takes a row, and member m of n takes the columns m,
 * m + n, m + 2n and so on. So any stride or alignment will do, and a thread does the first folds of
 * a sum alone. A row of one tile stays in registers; a longer one is read again from the cache. */
#pragma once

#include <type_traits>

#include "../row.h"
#include "floats.cuh"

namespace {

constexpr int SLOTS = SB_SLOT_ARGS + PARAMS, SWEEPS = int{SECOND_SWEEP} == SB_NO_SWEEP ? 1 : 2;
/* A thread's columns: in a batch, and the most that its registers hold. */
constexpr int BATCH = 8, MOST = 128 / sizeof(sb_real) / INPUTS;
/* The team of a long row, which is a block. */
constexpr int LONG_TEAM = SB_ROW_TILE / BATCH;

template <int Number> constexpr int KIND = Number == 0 ? int{FIRST_SWEEP} : int{SECOND_SWEEP};
template <int Kind> using total_of = std::conditional_t<Kind == SB_TWO_COUNTS, int64_t, sb_real>;

struct row_job {
    int64_t columns;
    int team_bits;
    sb_grid<SLOTS> grid;
};

/* A thread's columns: `live` of them, from `first` on, `team` apart. */
template <int Count> struct share {
    int64_t first;
    int team, live;
    sb_real values[INPUTS][Count];

    __device__ __forceinline__ auto places(const sb_row &row, int slot, int skipped) const {
        const sb_operand &operand = row.operands[slot];
        const int64_t leap = team * operand.last_stride;
        char *at = operand.data + row.offsets[slot] + first * operand.last_stride + skipped * leap;
        return [=](int k) { return at + k * leap; };
    }

    __device__ __forceinline__ void load(const sb_row &row) {
        SB_UNROLL
        for (int i = 0; i < INPUTS; i++) {
            const int slot = SB_SLOT_ARGS + i;
            sb_load_floats(row.operands[slot].type, live, places(row, slot, 0), values[i]);
        }
    }

    /* Calls `step` with the values of column k, and keeps what it makes of them. */
    template <class Step> __device__ __forceinline__ void change(int k, Step step) {
        sb_real own[INPUTS];
        SB_UNROLL
        for (int i = 0; i < INPUTS; i++) {
            own[i] = values[i][k];
        }
        step(own);
        SB_UNROLL
        for (int i = 0; i < INPUTS; i++) {
            values[i][k] = own[i];
        }
    }

    /* Calls `step` with the number, the values and the extras of each column of a batch. */
    template <bool Reads, class Step>
    __device__ __forceinline__ void visit_batch(const sb_row &row, int skipped, Step step) {
        sb_real extras[EXTRAS + 1][BATCH];
        SB_UNROLL
        for (int i = 0; i < (Reads ? EXTRAS : 0); i++) {
            const int slot = SB_SLOT_ARGS + FIRST_EXTRA + i;
            if (row.operands[slot].data) {
                sb_load_floats(row.operands[slot].type, live - skipped, places(row, slot, skipped),
                               extras[i]);
            } else {
                for (sb_real &extra : extras[i]) {
                    extra = missing_extra(i);
                }
            }
        }
        SB_UNROLL
        for (int k = 0; k < BATCH; k++) {
            sb_real own[EXTRAS + 1] = {};
            SB_UNROLL
            for (int i = 0; i < (Reads ? EXTRAS : 0); i++) {
                own[i] = extras[i][k];
            }
            change(skipped + k, [&](sb_real *column) { step(k, column, own); });
        }
    }

    /* Takes the loaded values through take() and the first `sweeps`. */
    __device__ __forceinline__ void advance(const sb_row &row, const row_state &state, int sweeps) {
        SB_UNROLL
        for (int skipped = 0; skipped < Count; skipped += BATCH) {
            visit_batch<!EXTRAS_COME_LAST>(row, skipped, [&](int, sb_real *own, sb_real *extras) {
                sb_real terms[2];
                take(&state, own, extras);
                SB_UNROLL
                for (int number = 0; number < sweeps; number++) {
                    sweep(number, &state, own, terms);
                }
            });
        }
    }

    /* Sweeps over the columns K, K + Step, K + 2 Step and so on, and folds their terms. */
    template <int Number, int K, int Step>
    __device__ __forceinline__ void fold(const row_state &state, sb_real (&terms)[2]) {
        constexpr int Kind = KIND<Number>;
        sb_real others[2] = {};
        if constexpr (Step == Count) {
            change(K, [&](sb_real *own) { sweep(Number, &state, own, others); });
        } else {
            fold<Number, K, 2 * Step>(state, terms);
            fold<Number, K + Step, 2 * Step>(state, others);
        }
        SB_UNROLL
        for (int i = 0; i < sb_terms_of(Kind); i++) {
            terms[i] = Step < Count ? sb_combine(Kind, terms[i], others[i])
                       : K < live   ? others[i]
                                    : sb_no_term(Kind);
        }
    }

    __device__ __forceinline__ void write(const sb_row &row, const row_state &state) {
        SB_UNROLL
        for (int skipped = 0; skipped < Count; skipped += BATCH) {
            if (skipped < live) {
                sb_real results[BATCH];
                visit_batch<bool{EXTRAS_COME_LAST}>(row, skipped,
                                                    [&](int k, sb_real *own, sb_real *extras) {
                                                        results[k] = emit(&state, own, extras);
                                                    });
                sb_store_floats(row.operands[SB_SLOT_OUTPUT].type, live - skipped,
                                places(row, SB_SLOT_OUTPUT, skipped), results);
            }
        }
    }
};

template <int Kind> SB_DEVICE total_of<Kind> as_total(sb_real term) {
    if constexpr (Kind == SB_TWO_COUNTS) {
        return sb_count_in(term);
    } else {
        return term;
    }
}

template <int Kind> SB_DEVICE total_of<Kind> join(total_of<Kind> a, total_of<Kind> b) {
    if constexpr (Kind == SB_TWO_COUNTS) {
        return a + b;
    } else {
        return sb_combine(Kind, a, b);
    }
}

/* Folds the totals of a team's members, and concludes the sweep. The whole block must call this. */
template <int Number, int Threads>
SB_DEVICE void conclude_team(int team, total_of<KIND<Number>> (&own)[2], row_state &state) {
    constexpr int Kind = KIND<Number>, WARPS = Threads / SB_WARP;
    __shared__ total_of<Kind> of_members[2][Threads];
    if (team > SB_WARP) {
        SB_UNROLL
        for (int i = 0; i < sb_terms_of(Kind); i++) {
            of_members[i][threadIdx.x] = own[i];
        }
        __syncthreads();
        SB_UNROLL
        for (int i = 0; i < sb_terms_of(Kind); i++) {
            const auto *mates = of_members[i] + (threadIdx.x & -team) + threadIdx.x % SB_WARP;
            total_of<Kind> of_warps[WARPS];
            SB_UNROLL
            for (int warp = 0; warp < WARPS; warp++) {
                of_warps[warp] = warp * SB_WARP < team ? mates[warp * SB_WARP]
                                                       : as_total<Kind>(sb_no_term(Kind));
            }
            SB_UNROLL
            for (int half = WARPS / 2; half > 0; half /= 2) {
                SB_UNROLL
                for (int warp = 0; warp < half; warp++) {
                    of_warps[warp] = join<Kind>(of_warps[warp], of_warps[warp + half]);
                }
            }
            own[i] = of_warps[0];
        }
    }
    SB_UNROLL
    for (int distance = SB_WARP / 2; distance > 0; distance /= 2) {
        SB_UNROLL
        for (int i = 0; i < sb_terms_of(Kind); i++) {
            const auto other = __shfl_xor_sync(SB_ALL_LANES, own[i], distance);
            own[i] = distance < team ? join<Kind>(own[i], other) : own[i];
        }
    }
    sb_totals totals = {};
    SB_UNROLL
    for (int i = 0; i < sb_terms_of(Kind); i++) {
        if constexpr (Kind == SB_TWO_COUNTS) {
            totals.counts[i] = own[i];
        } else {
            totals.reals[i] = own[i] + 0;
        }
    }
    conclude(Number, &state, &totals);
}

template <int Number, int Count> SB_DEVICE void sweep_short(share<Count> &own, row_state &state) {
    if constexpr (Number < SWEEPS) {
        sb_real terms[2] = {};
        own.template fold<Number, 0, 1>(state, terms);
        total_of<KIND<Number>> totals[] = {as_total<KIND<Number>>(terms[0]),
                                           as_total<KIND<Number>>(terms[1])};
        conclude_team<Number, SB_THREADS>(own.team, totals, state);
    }
}

template <int Count>
__global__ void __launch_bounds__(SB_THREADS, 4) short_kernel(const __grid_constant__ row_job job) {
    const uint64_t number = sb_thread_number() >> job.team_bits;
    const bool idle = number >= job.grid.steps;
    int64_t offsets[SLOTS];
    job.grid.locate(idle ? 0 : number, offsets);
    const sb_row row = {job.grid.operands, offsets, job.columns};
    const int team = 1 << job.team_bits, member = threadIdx.x & (team - 1);
    const int live = (static_cast<int>(job.columns) + team - 1 - member) >> job.team_bits;
    share<Count> own = {member, team, idle ? 0 : live};
    row_state state;
    own.load(row);
    start(&row, &state);
    own.advance(row, state, 0);
    sweep_short<0>(own, state);
    sweep_short<1>(own, state);
    own.write(row, state);
    if (member == 0 && !idle) {
        save(&row, &state);
    }
}

SB_DEVICE share<BATCH> load_tile(const sb_row &row, int64_t first) {
    const int left = static_cast<int>(min(row.columns - first, int64_t{SB_ROW_TILE}));
    const int member = threadIdx.x;
    share<BATCH> own = {first + member, LONG_TEAM, (left + LONG_TEAM - 1 - member) / LONG_TEAM};
    own.load(row);
    return own;
}

/* Calls `step` with each tile, while the next one's loads are under way. */
template <class Step>
SB_DEVICE void each_tile(const sb_row &row, const row_state &state, int sweeps, Step step) {
    share<BATCH> next = load_tile(row, 0);
#pragma unroll 1
    for (int64_t first = 0; first < row.columns; first += SB_ROW_TILE) {
        share<BATCH> own = next;
        if (first + SB_ROW_TILE < row.columns) {
            next = load_tile(row, first + SB_ROW_TILE);
        }
        own.advance(row, state, sweeps);
        step(own);
    }
}

/* Two folds leave a thread two of a tile's 1024 partial results. */
template <int Number> SB_DEVICE void sweep_long(const sb_row &row, row_state &state) {
    if constexpr (Number < SWEEPS) {
        constexpr int Kind = KIND<Number>;
        const total_of<Kind> none = as_total<Kind>(sb_no_term(Kind));
        total_of<Kind> lower[] = {none, none}, upper[] = {none, none};
        each_tile(row, state, Number, [&](share<BATCH> &own) {
            sb_real of_lower[2] = {}, of_upper[2] = {};
            own.fold<Number, 0, 2>(state, of_lower);
            own.fold<Number, 1, 2>(state, of_upper);
            SB_UNROLL
            for (int i = 0; i < 2; i++) {
                lower[i] = join<Kind>(lower[i], as_total<Kind>(of_lower[i]));
                upper[i] = join<Kind>(upper[i], as_total<Kind>(of_upper[i]));
            }
        });
        total_of<Kind> totals[] = {join<Kind>(lower[0], upper[0]), join<Kind>(lower[1], upper[1])};
        conclude_team<Number, LONG_TEAM>(LONG_TEAM, totals, state);
    }
}

__global__ void __launch_bounds__(LONG_TEAM, SB_BITS == 32 ? 2 : 1)
    long_kernel(const __grid_constant__ row_job job) {
    int64_t offsets[SLOTS];
    job.grid.locate(blockIdx.x, offsets);
    const sb_row row = {job.grid.operands, offsets, job.columns};
    row_state state;
    start(&row, &state);
    sweep_long<0>(row, state);
    sweep_long<1>(row, state);
    each_tile(row, state, SWEEPS, [&](share<BATCH> &own) { own.write(row, state); });
    if (threadIdx.x == 0) {
        save(&row, &state);
    }
}

size_t workspace_size(const sb_job *) {
    return 0;
}

/* float64 is rare, so it is spared the build of a second short kernel. */
constexpr int LARGE_SHARE = SB_BITS == 32 ? MOST : BATCH;

int launch(const sb_job *job) {
    constexpr int64_t FEW_ELEMENTS = 1 << 20; /* which more threads finish sooner */
    const int64_t rows = job->loop->count, columns = job->inner[SB_SLOT_OUTPUT].extents[0];
    if (rows == 0) {
        return cudaSuccess;
    }
    row_job described = {columns, 0};
    described.grid.set(job);
    if (columns > min(int{SB_ROW_TILE}, LARGE_SHARE * SB_THREADS)) {
        void *arguments[] = {&described};
        return rows > INT32_MAX
                   ? cudaErrorInvalidConfiguration
                   : cudaLaunchKernel(reinterpret_cast<void *>(long_kernel),
                                      dim3(static_cast<unsigned>(rows)), dim3(LONG_TEAM), arguments,
                                      0, static_cast<cudaStream_t>(job->stream));
    }
    /* Fewer than eight members would not fill a sector of memory. */
    const bool small = columns <= BATCH * SB_THREADS &&
                       (columns <= 4 * LARGE_SHARE || rows * columns <= FEW_ELEMENTS);
    while ((small ? BATCH : LARGE_SHARE) << described.team_bits < columns) {
        described.team_bits++;
    }
    return sb_launch(small ? short_kernel<BATCH> : short_kernel<LARGE_SHARE>,
                     sb_divide_up(rows, SB_THREADS >> described.team_bits), job, described);
}

} // namespace
