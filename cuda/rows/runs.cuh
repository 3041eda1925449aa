/* Runs of four neighbouring columns, which is what a thread loads, works on and stores at once. */
#pragma once

#include "job.cuh"

namespace {

constexpr int RUN = 4;

struct alignas(16) run_values {
    sb_real at[RUN];
};

struct alignas(8) half_run {
    uint32_t pairs[RUN / 2];
};

/* For an op without bins; the caller sets the inputs. */
SB_DEVICE sb_column fast_path_column(const row_peaks &peaks) {
    sb_column column{};
    memcpy(column.peak, peaks.of, sizeof peaks.of);
    column.shared = 1;
    column.fast_path = true;
    return column;
}

struct run_inputs {
    run_values of[INPUT_LENGTH];
};

struct run_terms {
    sb_real terms[RUN][SUMS], kept[RUN][KEPT];

    __device__ __forceinline__ void clear_past(int count) {
        SB_UNROLL
        for (int i = 0; i < RUN; i++) {
            for (sb_real &term : terms[i]) {
                term = i < count ? term : 0;
            }
        }
    }
};

/* Any type and stride. Out of line, like all that is seldom needed, to keep kernels small. */
__device__ __noinline__ run_values read_run(int type, int64_t stride, const char *at, int count) {
    run_values run;
    SB_UNROLL
    for (int i = 0; i < RUN; i++) {
        run.at[i] = i < count ? sb_read_as<sb_real>(type, at + i * stride) : -SB_INFINITY;
    }
    return run;
}

struct run_edges {
    sb_real edges[RUN + 1], at_edges[RUN + 1];

    SB_DEVICE run_edges counted_from(int first) {
        run_edges counted{};
        SB_UNROLL
        for (int i = 0; i <= RUN; i++) {
            counted.edges[i] = static_cast<sb_real>(first) + static_cast<sb_real>(i);
        }
        return counted;
    }

    __device__ __forceinline__ bool are_idle(const row_place &row) const {
        const sb_range busy = busy_edges(&row.prepared);
        return edges[RUN] < busy.low || edges[0] > busy.high;
    }

    __device__ __forceinline__ void visit(const row_place &row) {
        SB_UNROLL
        for (int i = 0; i <= RUN; i++) {
            at_edges[i] = at_edge(&row.prepared, edges[i]);
        }
    }
};

SB_DEVICE run_terms add_up_run(const row_place &row, const row_peaks &peaks,
                               const run_inputs &inputs, const run_edges &bins,
                               const run_values &shared, bool fast_path) {
    run_terms run;
    SB_UNROLL
    for (int i = 0; i < RUN; i++) {
        sb_column column{};
        SB_UNROLL
        for (int input = 0; input < INPUTS; input++) {
            column.input[input] = inputs.of[input].at[i];
        }
        memcpy(column.peak, peaks.of, sizeof peaks.of);
        column.shared = fast_path ? 1 : shared.at[i];
        column.left = bins.edges[i];
        column.width = fast_path ? 1 : bins.edges[i + 1] - bins.edges[i];
        column.at_left = bins.at_edges[i];
        column.at_right = bins.at_edges[i + 1];
        column.fast_path = fast_path;
        add_up(&row.prepared, &column, run.terms[i], run.kept[i]);
    }
    return run;
}

/* From the SB_ROLE_COLUMNS tensor, or else ones. */
SB_DEVICE run_values shared_run(const row_job &job, int64_t first, int count) {
    run_values run = {1, 1, 1, 1};
    if (!SB_ROW_BINS && job.slots.shared != SB_NO_SLOT && count > 0) {
        const row_tensor &table = job.shared;
        const char *at = job.grid.operands[job.slots.shared].data + first * table.stride;
        if (SB_BITS == 32 && table.layout == row_tensor::PACKED && count == RUN) {
            sb_load_pack(table.type, at, run.at);
        } else {
            run = read_run(table.type, table.stride, at, count);
        }
    }
    return run;
}

/* For any row, and any run that starts inside it. */
SB_DEVICE run_terms add_up_any_run(const row_job &job, const row_place &row, const row_peaks &peaks,
                                   const run_inputs &inputs, const run_values &shared,
                                   int64_t first, int count) {
    run_edges bins = run_edges::counted_from(static_cast<int>(first));
    SB_UNROLL
    for (int i = 0; i <= RUN && SB_ROW_BINS && job.slots.edges != SB_NO_SLOT; i++) {
        const sb_operand &edges = job.grid.operands[job.slots.edges];
        const int64_t edge = first + min(i, count);
        bins.edges[i] = sb_read_as<sb_real>(edges.type, edges.data + edge * edges.last_stride);
    }
    if (SB_ROW_TAILS && !bins.are_idle(row)) {
        bins.visit(row);
    }
    run_terms run = add_up_run(row, peaks, inputs, bins, shared, false);
    if (count < RUN) {
        run.clear_past(count);
    }
    return run;
}

__device__ __noinline__ run_terms add_up_rare_run(const row_job &job, const row_place &row,
                                                  row_peaks peaks, run_inputs inputs, int64_t first,
                                                  int count) {
    return add_up_any_run(job, row, peaks, inputs, shared_run(job, first, count), first, count);
}

} // namespace
