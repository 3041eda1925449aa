/* Runs of four neighbouring columns, which is what a thread loads, works on and stores at once. */

namespace {

constexpr int RUN = 4;

struct alignas(16) run_values {
    sb_real at[RUN];
};

struct alignas(8) half_run {
    uint32_t pairs[RUN / 2];
};

struct run_inputs {
    run_values of[INPUT_ROOM];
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

__device__ __noinline__ void write_run(int type, int64_t stride, char *at, int count,
                                       run_values run) {
    SB_UNROLL
    for (int i = 0; i < RUN; i++) {
        if (i < count) {
            sb_write_result(sb_type(type), at + i * stride, sb_as_word(run.at[i]));
        }
    }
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
                               const run_values &shared, bool tame) {
    run_terms run;
    SB_UNROLL
    for (int i = 0; i < RUN; i++) {
        sb_column column{};
        SB_UNROLL
        for (int input = 0; input < INPUTS; input++) {
            column.input[input] = inputs.of[input].at[i];
        }
        memcpy(column.peak, peaks.of, sizeof peaks.of);
        column.shared = tame ? 1 : shared.at[i];
        column.left = bins.edges[i];
        column.width = tame ? 1 : bins.edges[i + 1] - bins.edges[i];
        column.at_left = bins.at_edges[i];
        column.at_right = bins.at_edges[i + 1];
        column.tame = tame;
        add_up(&row.prepared, &column, run.terms[i], run.kept[i]);
    }
    return run;
}

/* For any row, and any run that starts inside it. */
__device__ __noinline__ run_terms add_up_any_run(const row_job &job, const row_place &row,
                                                 row_peaks peaks, run_inputs inputs,
                                                 int64_t first) {
    const int count = static_cast<int>(min(job.columns - first, int64_t{RUN}));
    const auto entry = [&](int slot, int i) {
        const sb_operand &table = job.grid.operands[slot];
        return sb_read_as<sb_real>(table.type, table.data + (first + i) * table.last_stride);
    };
    run_values shared = {1, 1, 1, 1};
    run_edges bins = run_edges::counted_from(static_cast<int>(first));
    SB_UNROLL
    for (int i = 0; i < RUN && !SB_ROW_BINS && job.slots.shared != SB_NO_SLOT; i++) {
        shared.at[i] = entry(job.slots.shared, min(i, count - 1));
    }
    SB_UNROLL
    for (int i = 0; i <= RUN && SB_ROW_BINS && job.slots.edges != SB_NO_SLOT; i++) {
        bins.edges[i] = entry(job.slots.edges, min(i, count));
    }
    if (SB_ROW_TAILS && !bins.are_idle(row)) {
        bins.visit(row);
    }
    run_terms run = add_up_run(row, peaks, inputs, bins, shared, false);
    run.clear_past(count);
    return run;
}

} // namespace
