/* A row job on the device, and the steps that one thread takes for a whole row. */
#pragma once

#include "kernel/drivers/labels.h"
#include "kernel/drivers/row_causes.h"

#include "cuda/packs.cuh"
#include "cuda/status.cuh"
#include "cuda/teams.cuh"

namespace {

constexpr int SLOTS = SB_SLOT_ARGS + PARAMS;
constexpr int INPUT_ROOM = INPUTS > 0 ? INPUTS : 1, PEAK_ROOM = PEAKS > 0 ? PEAKS : 1;
constexpr bool LABELLED = SB_ROW_LABELS >= 0;

/* A job's own slots for these vary, so on the device they take the places of the outputs. */
enum { PER_ROW = SB_SLOT_OUTPUT, PER_COLUMN, ROW_WEIGHT, ROW_UPSTREAM };

/* How the columns of an input or output lie. They are adjacent where all those of a warp are, in a
 * type that has packs. */
struct row_tensor {
    enum { PACKED, ADJACENT, SCATTERED } layout;
    int type;
    int prefetch_stride; /* 0 for scattered columns */
    int64_t stride;
};

struct row_job {
    int64_t columns;
    int type, reduction;
    int team, team_bits; /* threads for a short row, and the log of that */
    int rows_per_block;  /* a power of two, but for a cluster's */
    int parts;           /* blocks for a long row */
    int whole_type;      /* that of all inputs and the output, if all are packed; or -1 */
    sb_row_slots slots;
    row_tensor inputs[INPUT_ROOM], output, shared;
    int warp_tiles; /* see resident.cuh */

    /* See streamed.cuh. */
    int first_step, last_step;
    int64_t part_columns;
    char *notes;
    /* See totals.cuh. */
    bool sums_weights; /* and not the losses */
    double denominator;
    double *summed_denominator; /* replaces it, where not null */
    double *block_sums;
    uint64_t block_count;
    sb_status status;
    sb_grid<SLOTS> grid;
};

/* What a team needs of its row. */
struct row_place {
    setup prepared;
    sb_real weight, scale, label_input, label_shared;
    const char *inputs[INPUT_ROOM];
    char *output;
    int64_t label;
    bool valid, fast_path;
};

struct row_peaks {
    sb_real of[PEAK_ROOM];
};

struct row_result {
    sb_real value, factors[SB_MAX_FACTORS];
};

SB_DEVICE sb_real factor_at(const row_job &job, int slot, const int64_t (&offsets)[SLOTS]) {
    const sb_operand &factor = job.grid.operands[slot];
    return factor.data              ? sb_read_as<sb_real>(factor.type, factor.data + offsets[slot])
           : factor.kind == SB_NONE ? 1
                                    : SB_BY_WIDTH(factor.real32, factor.scalar.real);
}

SB_DEVICE int64_t label_at(const row_job &job, const int64_t (&offsets)[SLOTS]) {
    constexpr int LABEL = SB_SLOT_ARGS + SB_ROW_LABELS, IGNORED = SB_SLOT_ARGS + SB_ROW_IGNORED;
    return sb_place_label(sb_row_integer(&job.grid.operands[LABEL], offsets[LABEL]),
                          sb_row_integer(&job.grid.operands[IGNORED], offsets[IGNORED]),
                          job.columns);
}

SB_DEVICE double denominator_of(const row_job &job) {
    return job.summed_denominator ? *job.summed_denominator : job.denominator;
}

SB_DEVICE void prepare_row(const row_job &job, uint64_t index, row_place &row) {
    const sb_operand *operands = job.grid.operands;
    int64_t offsets[SLOTS];
    job.grid.locate(index, offsets);
    sb_args args = sb_args_from(operands, job.type, job.columns, {offsets});
    const bool valid = prepare(&args, &row.prepared);
    row.valid = valid && args.valid;
    row.fast_path =
        args.fast_path && job.slots.edges == SB_NO_SLOT && job.slots.shared == SB_NO_SLOT;
    SB_UNROLL
    for (int input = 0; input < INPUTS; input++) {
        row.inputs[input] = operands[SB_SLOT_ARGS + input].data + offsets[SB_SLOT_ARGS + input];
    }
    row.output = operands[PER_COLUMN].data + offsets[PER_COLUMN];
    row.weight = factor_at(job, ROW_WEIGHT, offsets);
    row.scale =
        sb_gradient_scale(row.weight, factor_at(job, ROW_UPSTREAM, offsets), denominator_of(job));
    if (LABELLED) {
        row.label = label_at(job, offsets);
        row.label_input = sb_at_label(&operands[SB_SLOT_ARGS], offsets[SB_SLOT_ARGS], row.label);
        row.label_shared = sb_at_label(&operands[job.slots.shared], 0, row.label);
        row.valid &= row.label >= 0;
        row.weight = row.label == SB_LABEL_IGNORED ? 0 : row.weight;
    }
}

/* For ops with SB_ROW_OFTEN_LONG, whose rows all take the fast path, or none does. */
inline bool is_fast_path(const sb_job *job) {
    sb_args args = sb_args_from(job->operands, job->type, job->columns, {});
    setup unused;
    prepare(&args, &unused);
    return args.fast_path && job->rows.edges == SB_NO_SLOT && job->rows.shared == SB_NO_SLOT;
}

SB_DEVICE row_peaks no_peaks() {
    row_peaks peaks;
    for (sb_real &peak : peaks.of) {
        peak = -SB_INFINITY;
    }
    return peaks;
}

SB_DEVICE void join_peaks(int team, row_peaks &peaks) {
    if (PEAKS > 0) {
        sb_team_reduce(team, peaks.of, [](sb_real a, sb_real b) { return sb_max(a, b); });
    }
}

/* From the largest values to what the kernel is told. */
SB_DEVICE void settle_peaks(const row_place &row, row_peaks &peaks) {
    for (sb_real &peak : peaks.of) {
        peak = SB_ROW_PEAK(&row.prepared, peak + 0);
    }
}

template <int Sums>
SB_DEVICE row_result finish_row(const row_place &row, const row_peaks &peaks,
                                const sb_real (&sums)[Sums]) {
    sb_row_totals totals{};
    row_result result{};
    SB_UNROLL
    for (int sum = 0; sum < Sums; sum++) {
        totals.sums[sum] = sums[sum] + 0;
    }
    memcpy(totals.peak, peaks.of, sizeof peaks.of);
    totals.label_input = row.label_input;
    totals.label_shared = row.label_shared;
    result.value = finish(&row.prepared, &totals, result.factors);
    return result;
}

SB_DEVICE sb_row_fate fate_of(const row_place &row, sb_real value) {
    return sb_fate_of(row.valid, value, row.weight, row.scale);
}

SB_DEVICE int cause_of(const row_job &job, const row_place &row, sb_real value) {
    const sb_bad_row bad = {job.grid.operands,
                            job.slots,
                            job.columns,
                            INPUTS,
                            {row.inputs[0], row.inputs[INPUT_ROOM - 1]},
                            row.output,
                            LABELLED && row.label < 0 ? SB_SLOT_ARGS + SB_ROW_LABELS : SB_NO_SLOT,
                            row.valid,
                            row.weight,
                            value};
    return job.status.mailbox ? sb_row_cause(&bad) : SB_CAUSE_ARGUMENT;
}

/* Returns the row's term of a reduced loss. */
SB_DEVICE double close_row(const row_job &job, uint64_t index, const row_place &row, sb_real value,
                           sb_tally &bad) {
    const sb_row_fate fate = fate_of(row, value);
    if (fate == SB_ROW_BAD) {
        bad.add(index, cause_of(job, row, value));
    }
    value = sb_weighted(fate, value, row.weight);
    if (job.reduction == SB_REDUCE_NONE && job.slots.per_row != SB_NO_SLOT) {
        int64_t offsets[SLOTS];
        job.grid.locate(index, offsets);
        sb_write_scalar(&job.grid.operands[PER_ROW], offsets[PER_ROW], value);
    }
    return value;
}

} // namespace
