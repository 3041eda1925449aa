/* Sweeps over rows on CUDA. A short row stays in registers, and a long one is read again for each
 * sweep, mostly from the cache. Aligned rows move in packs of four, and any others by element. */
#pragma once

#include "teams.cuh"

namespace {

constexpr int SLOTS = SB_SLOT_ARGS + PARAMS;
/* float64 is rare, so it is spared the build of the kernels for packs. */
constexpr int PACK = SB_BY_WIDTH(4, 1);
/* A thread's columns in a short row. */
template <int Pack> constexpr int SHORT_SHARE = Pack > 1 ? 32 / INPUTS : BATCH;
/* The team of a long row, which is a block. */
template <int Pack> constexpr int LONG_TEAM = Pack > 1 ? 256 : 512;

constexpr int BLOCK_BITS = 8;
static_assert(1 << BLOCK_BITS == SB_THREADS);

struct row_job {
    int64_t columns;
    int team_bits;
    sb_grid<SLOTS> grid;
};

template <int Number, int Tiles, int Count, int Pack, int Type>
SB_DEVICE void sweep_short(share<Count, Pack, Type> &own, row_state &state) {
    if constexpr (Number < SWEEPS) {
        constexpr int Kind = KIND<Number>, Brought = BROUGHT<Kind, Pack>;
        total_of<Kind> partials[2][Brought];
        SB_UNROLL
        for (int k = 0; k < Brought; k++) {
            sb_real terms[2] = {}, later[2] = {};
            own.template fold<Number, Brought, Count / Tiles>(state, k, terms);
            if constexpr (Tiles > 1) {
                own.template fold<Number, Brought, Count / 2>(state, Count / 2 + k, later);
                terms[0] = sb_combine(Kind, terms[0], later[0]);
                terms[1] = sb_combine(Kind, terms[1], later[1]);
            }
            partials[0][k] = as_total<Kind>(terms[0]);
            partials[1][k] = as_total<Kind>(terms[1]);
        }
        conclude_team<Number, SB_THREADS>(own.team, partials, state);
    }
}

SB_DEVICE void prefetch(const sb_row &row, int slot, int64_t bytes) {
    sb_prefetch(row.operands[slot].data + row.offsets[slot] + bytes);
}

/* The few blocks that fit a multiprocessor load too few 16-bit values to keep memory busy. */
SB_DEVICE void prefetch_later_row(const row_job &job, const sb_row &row, int column) {
    constexpr int AHEAD = 128;
    if (job.grid.rank == 1 && blockIdx.x + AHEAD < gridDim.x && column < job.columns) {
        SB_UNROLL
        for (int slot = SB_SLOT_ARGS; slot < SB_SLOT_ARGS + INPUTS; slot++) {
            prefetch(row, slot, AHEAD * job.grid.axes[0].stride[slot] + column * sizeof(uint16_t));
        }
    }
}

/* Where a row has two Tiles, its team is the block, and has a tile in each half of its shares. */
template <int Pack, int Tiles, int Type = ANY_TYPE>
__global__ void __launch_bounds__(SB_THREADS, Pack > 1 && INPUTS == 1 ? 3 : 4 / Tiles)
    short_kernel(const __grid_constant__ row_job job) {
    constexpr int COUNT = Tiles > 1 ? 2 * SB_ROW_TILE / SB_THREADS : SHORT_SHARE<Pack>;
    const int team_bits = Tiles > 1 ? BLOCK_BITS : job.team_bits;
    const uint64_t number = sb_thread_number() >> team_bits;
    const bool idle = Tiles == 1 && number >= job.grid.steps; /* it reads the first row */
    int64_t offsets[SLOTS];
    job.grid.locate(idle ? 0 : number, offsets);
    const sb_row row = {job.grid.operands, offsets, job.columns};
    const int team = 1 << team_bits, member = threadIdx.x & (team - 1);
    const int live = (static_cast<int>(job.columns) / Pack + team - 1 - member) >> team_bits;
    __builtin_assume(Pack == 1 || live >= COUNT / Pack / 2); /* or half the team would do */
    share<COUNT, Pack, Type> own = {member * Pack, team, live};
    row_state state;
    own.load(row);
    if (Tiles > 1 && sb_is_half(Type)) {
        prefetch_later_row(job, row, member * COUNT);
    }
    start(&row, &state);
    own.advance(row, state, 0);
    sweep_short<0, Tiles>(own, state);
    sweep_short<1, Tiles>(own, state);
    if (idle) {
        return;
    }
    own.write(row, state);
    if (member == 0) {
        save(&row, &state);
    }
}

/* Asks the second-level cache for a tile of the first input. */
template <int Team> SB_DEVICE void prefetch_tile(const sb_row &row, int64_t first) {
    const int64_t column = first + threadIdx.x * (SB_ROW_TILE / Team);
    if (static_cast<uint64_t>(column) < static_cast<uint64_t>(row.columns)) {
        prefetch(row, SB_SLOT_ARGS, column * row.operands[SB_SLOT_ARGS].last_stride);
    }
}

/* Calls `step` with each tile as the first `sweeps` leave it, while the next is being loaded. */
template <int Pack, class Step>
SB_DEVICE void each_tile(const sb_row &row, const row_state &state, int sweeps, bool backwards,
                         Step step) {
    constexpr int TEAM = LONG_TEAM<Pack>;
    const int64_t tiles = sb_divide_up(row.columns, SB_ROW_TILE);
    share<SB_ROW_TILE / TEAM, Pack> next = {0, TEAM};
#pragma unroll 1
    for (int64_t loaded = 0; loaded <= tiles; loaded++) {
        auto own = next;
        if (loaded < tiles) {
            const int64_t first = (backwards ? tiles - 1 - loaded : loaded) * SB_ROW_TILE;
            const int packs =
                static_cast<int>(min(row.columns - first, int64_t{SB_ROW_TILE})) / Pack;
            next.first = first + threadIdx.x * Pack;
            next.live = (packs + TEAM - 1 - threadIdx.x) / TEAM;
            next.load(row);
            if (sweeps == 0 || INPUTS == 1) {
                prefetch_tile<TEAM>(row, first + (backwards ? -2 : 2) * SB_ROW_TILE);
            }
        }
        if (loaded > 0) {
            own.advance(row, state, sweeps);
            step(own);
        }
    }
}

/* Where the order is free, a pass starts where the last one ended, which the cache still holds. */
template <int Number> constexpr bool GOES_BACK = Number == 1 && KIND<1> == SB_TWO_COUNTS;

template <int Number, int Pack> SB_DEVICE void sweep_long(const sb_row &row, row_state &state) {
    if constexpr (Number < SWEEPS) {
        constexpr int Kind = KIND<Number>, TEAM = LONG_TEAM<Pack>, Brought = BROUGHT<Kind, Pack>;
        /* A float sum's tile is folded twice, and any other as far as a thread can. */
        constexpr int KEPT = BROUGHT<Kind, SB_ROW_TILE / TEAM / 4>;
        total_of<Kind> kept[2][KEPT], partials[2][Brought];
        SB_UNROLL
        for (int k = 0; k < KEPT; k++) {
            kept[0][k] = kept[1][k] = as_total<Kind>(sb_no_term(Kind));
        }
        each_tile<Pack>(row, state, Number, GOES_BACK<Number>, [&](auto &own) {
            SB_UNROLL
            for (int k = 0; k < KEPT; k++) {
                sb_real terms[2] = {};
                own.template fold<Number, KEPT>(state, k, terms);
                kept[0][k] = join<Kind>(kept[0][k], as_total<Kind>(terms[0]));
                kept[1][k] = join<Kind>(kept[1][k], as_total<Kind>(terms[1]));
            }
        });
        SB_UNROLL
        for (int k = 0; k < Brought; k++) {
            partials[0][k] = fold_totals<Kind, Brought, KEPT>(kept[0] + k);
            partials[1][k] = fold_totals<Kind, Brought, KEPT>(kept[1] + k);
        }
        conclude_team<Number, TEAM>(TEAM, partials, state);
    }
}

template <int Pack> SB_DEVICE row_state run_long(const sb_row &row, row_state state) {
    sweep_long<0, Pack>(row, state);
    sweep_long<1, Pack>(row, state);
    each_tile<Pack>(row, state, SWEEPS, !GOES_BACK<SWEEPS - 1>,
                    [&](auto &own) { own.write(row, state); });
    return state;
}

template <int Pack>
__global__ void __launch_bounds__(LONG_TEAM<Pack>, Pack > 1 && INPUTS == 1 ? 3 : SB_BY_WIDTH(2, 1))
    long_kernel(const __grid_constant__ row_job job) {
    int64_t offsets[SLOTS];
    job.grid.locate(blockIdx.x, offsets);
    const sb_row row = {job.grid.operands, offsets, job.columns};
    row_state state;
    start(&row, &state);
    if (main_flag(&row)) {
        state = run_long<Pack>(row, with_flag(state, true));
    } else {
        state = run_long<Pack>(row, with_flag(state, false));
    }
    if (threadIdx.x == 0) {
        save(&row, &state);
    }
}

size_t workspace_size(const sb_job *) {
    return 0;
}

/* The type that all tensors have, or else ANY_TYPE. */
int common_type(const sb_job *job) {
    const int type = job->operands[SB_SLOT_OUTPUT].type;
    for (int i = 0; i < INPUTS + EXTRAS; i++) {
        const sb_operand &operand = job->operands[sb_slot_of(i, INPUTS, FIRST_EXTRA)];
        if (operand.data && operand.type != type) {
            return ANY_TYPE;
        }
    }
    return type;
}

template <int Pack, int Tiles> int launch_short(const sb_job *job, row_job &described) {
    auto kernel = short_kernel<Pack, Tiles>;
    if constexpr (Pack > 1) {
        const int type = common_type(job);
        kernel = type == SB_FLOAT32    ? short_kernel<Pack, Tiles, SB_FLOAT32>
                 : type == SB_FLOAT16  ? short_kernel<Pack, Tiles, SB_FLOAT16>
                 : type == SB_BFLOAT16 ? short_kernel<Pack, Tiles, SB_BFLOAT16>
                                       : kernel;
    }
    return sb_launch(kernel, sb_divide_up(described.grid.steps, SB_THREADS >> described.team_bits),
                     job, described);
}

template <int Pack> int launch_rows(const sb_job *job, row_job &described) {
    const uint64_t rows = described.grid.steps;
    if (described.columns <= min(int{SB_ROW_TILE}, SHORT_SHARE<Pack> * SB_THREADS)) {
        while (SHORT_SHARE<Pack> << described.team_bits < described.columns) {
            described.team_bits++;
        }
        return launch_short<Pack, 1>(job, described);
    }
    if constexpr (Pack > 1) {
        if (described.columns <= 2 * SB_ROW_TILE) {
            described.team_bits = BLOCK_BITS;
            return launch_short<Pack, 2>(job, described);
        }
    }
    void *arguments[] = {&described};
    return rows > INT32_MAX
               ? cudaErrorInvalidConfiguration
               : cudaLaunchKernel(reinterpret_cast<void *>(long_kernel<Pack>),
                                  dim3(static_cast<unsigned>(rows)), dim3(LONG_TEAM<Pack>),
                                  arguments, 0, static_cast<cudaStream_t>(job->stream));
}

bool has_packs(const sb_job *job, int slot) {
    const sb_operand &operand = job->operands[slot];
    return !operand.data || sb_moves_in_packs(job, slot, operand.last_stride, -1);
}

int launch(const sb_job *job) {
    if (job->loop->count == 0) {
        return cudaSuccess;
    }
    row_job described = {job->inner[SB_SLOT_OUTPUT].extents[0], 0};
    described.grid.set(job);
    /* A thread's share in packs would be mostly empty in a shorter row. */
    bool packed = described.columns % PACK == 0 && described.columns > SB_WARP &&
                  has_packs(job, SB_SLOT_OUTPUT);
    for (int i = 0; i < INPUTS + EXTRAS; i++) {
        packed &= has_packs(job, sb_slot_of(i, INPUTS, FIRST_EXTRA));
    }
    return packed ? launch_rows<PACK>(job, described) : launch_rows<1>(job, described);
}

} // namespace
