/* Phases on CUDA. A team is a block, and a warp takes a group of columns. */
#pragma once

#include "cuda/status.cuh"
#include "cuda/teams.cuh"
#include "phase.h"

#define PHASE SB_DEVICE
#define TEAM_SHARED __shared__

enum { TEAM = SB_THREADS, WARP = SB_WARP };

struct phase_job {
    phase_call call;
    sb_status status;
    sb_grid<SB_MAX_SLOTS> grid;
};

struct phase_row {
    const phase_call *call;
    const sb_operand *operands;
    const phase_job *job;
    int64_t offsets[SB_MAX_SLOTS];
};

PHASE void locate(phase_row *row, int64_t step) {
    row->job->grid.locate(step, row->offsets);
}

PHASE sb_source source_of(const phase_row *row) {
    return {row->offsets};
}

PHASE void report(const phase_row *row, int cause) {
    sb_tally tally;
    tally.add(row->offsets[SB_SLOT_INDEX], cause);
    sb_report_alone(row->job->status, tally);
}

PHASE int member() {
    return threadIdx.x;
}

PHASE void team_sync() {
    __syncthreads();
}

PHASE sb_scalar team_peak(sb_real peak) {
    sb_real peaks[] = {peak};
    sb_team_reduce(TEAM, peaks, [](sb_real a, sb_real b) { return sb_max(a, b); });
    return peaks[0];
}

#define team_sum(values) sb_team_sum(TEAM, values)

PHASE sb_scalar warp_sum(const sb_real *partials) {
    sb_real sums[] = {partials[0]};
    sb_team_sum(WARP, sums);
    return sums[0];
}

static __device__ __noinline__ sb_real read_column(strip own, strip halo, int column) {
    const strip from = column < own.count ? own : halo;
    column -= column < own.count ? 0 : own.count;
    return column < 0 || column >= from.count
               ? -SB_INFINITY
               : sb_read_entry(from.type, from.data + column * from.stride);
}

/* With the type known, all four loads are in flight at once. */
template <sb_type Type> PHASE void read_quarters(strip from, int column, sb_real *values) {
    SB_UNROLL
    for (int i = 0; i < 4; i++) {
        const char *at = from.data + (column + i * QUARTER) * from.stride;
        const uint16_t *half = reinterpret_cast<const uint16_t *>(at);
        values[i] = Type == SB_BFLOAT16  ? sb_from_bfloat16(*half)
                    : Type == SB_FLOAT16 ? sb_from_float16(*half)
                                         : *reinterpret_cast<const sb_real *>(at);
    }
}

PHASE void read_group(strip own, strip halo, int first, int quarter, sb_real *values) {
    constexpr sb_type OWN_TYPE = SB_BY_WIDTH(SB_FLOAT32, SB_FLOAT64);
    const bool inside = first >= 0 && first + GROUP <= own.count && quarter == QUARTER;
    const int column = first + member() % WARP;
    /* The warp's group after the next, so that more memory is in flight than its own four loads. */
    const int ahead = first + 2 * SB_WARPS * GROUP + member() % WARP * 4;
    if (ahead < own.count) {
        sb_prefetch(own.data + ahead * own.stride);
    }
    if (inside && own.type == OWN_TYPE) {
        read_quarters<OWN_TYPE>(own, column, values);
    } else if (inside && own.type == SB_BFLOAT16) {
        read_quarters<SB_BFLOAT16>(own, column, values);
    } else if (inside && own.type == SB_FLOAT16) {
        read_quarters<SB_FLOAT16>(own, column, values);
    } else {
        SB_UNROLL
        for (int i = 0; i < 4; i++) {
            values[i] = read_column(own, halo, column + i * quarter);
        }
    }
}

PHASE void write_group(strip to, int first, const sb_real *values) {
    SB_UNROLL
    for (int i = 0; i < 4; i++) {
        const int column = first + member() % WARP + i * QUARTER;
        if (column < to.count) {
            sb_write_result(sb_type(to.type), to.data + column * to.stride, sb_as_word(values[i]));
        }
    }
}

static inline int launch_phase(const sb_job *job, void (*kernel)(phase_job), phase_kind kind,
                               const named_place *places, int count) {
    placed_job placed;
    place_job(job, places, count, &placed);
    phase_job described = {placed.call, sb_status::of(job)};
    const uint64_t rows = job->loop->count;
    if (rows > 0) {
        described.grid.set(&placed.job);
    } else {
        memcpy(described.grid.operands, placed.job.operands, sizeof described.grid.operands);
    }
    const uint64_t blocks = kind == ONE_TEAM       ? 1
                            : kind == TEAM_PER_ROW ? rows
                                                   : sb_divide_up(rows, TEAM);
    return sb_launch(kernel, blocks, job, described);
}

#define DEFINE_PHASE(op, kind, function, places)                                                   \
    static __global__ void __launch_bounds__(TEAM, SB_BY_WIDTH(4, 2))                              \
        op##_kernel(const __grid_constant__ phase_job job) {                                       \
        phase_row row = {&job.call, job.grid.operands, &job};                                      \
        const int64_t step = (kind) == THREAD_PER_ROW ? sb_thread_number() : blockIdx.x;           \
        if ((kind) == ONE_TEAM) {                                                                  \
            function(&row);                                                                        \
        } else if (step < job.call.rows) {                                                         \
            locate(&row, step);                                                                    \
            function(&row);                                                                        \
        }                                                                                          \
    }                                                                                              \
    static int launch_##op(const sb_job *job) {                                                    \
        return launch_phase(job, op##_kernel, kind, places, SB_COUNT(places));                     \
    }                                                                                              \
    static const sb_cuda_entry entry_of_##op = {sizeof(sb_cuda_entry), nullptr, launch_##op};      \
    REGISTER_PHASE(op, entry_of_##op)
