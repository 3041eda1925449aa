/* A row job on the device, and the steps that one thread takes for a whole row. */
#pragma once

#include "kernel/drivers/labels.h"
#include "kernel/drivers/row_causes.h"
#include "kernel/drivers/rows.h"

#include "cuda/packs.cuh"
#include "cuda/status.cuh"
#include "cuda/teams.cuh"
#include "cuda/totals.cuh"

namespace {

constexpr int SLOTS = SB_SLOT_ARGS + PARAMS;
constexpr int INPUT_LENGTH = INPUTS > 0 ? INPUTS : 1, PEAK_LENGTH = PEAKS > 0 ? PEAKS : 1;
constexpr bool LABELLED = SB_ROW_LABELS >= 0, READS_ONLY_LABELS = LABELLED && INPUTS == 0;
/* Only these ops get the kernels for a cap and an SB_ROLE_COLUMNS tensor: see SB_ROW_ONE_SUM. */
constexpr bool HAS_ONE_SUM = SB_BITS == 32 && SB_ROW_OFTEN_LONG && LABELLED;
constexpr int LABEL = SB_SLOT_ARGS + SB_ROW_LABELS, IGNORED = SB_SLOT_ARGS + SB_ROW_IGNORED;

/* A job's own slots for these vary, so on the device they take those of keys and outputs. */
enum { ROW_STATS = SB_SLOT_KEYS, PER_ROW, PER_COLUMN, ROW_WEIGHT, ROW_UPSTREAM };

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
    int team, team_bits;  /* threads for a short row, and the log of that */
    int rows_per_block;   /* a power of two, but for a cluster's */
    int parts;            /* blocks for a long row */
    int whole_type;       /* that of all inputs and the output, if all are packed; or -1 */
    bool plain_weights;   /* see has_plain_weights */
    bool backward, saves; /* whether it reads row_stats, or writes them */
    sb_row_slots slots;
    row_tensor inputs[INPUT_LENGTH], output, shared;
    int warp_tiles; /* see resident.cuh */
    int batch_rows; /* see narrow.cuh */

    /* Whether all rows have SB_ROW_ONE_SUM, and what the fast path must then do besides. */
    bool one_sum, capped, checks_table;

    /* See streamed.cuh. */
    int first_step, last_step;
    int64_t part_columns;
    char *notes;

    sb_totals totals;
    sb_status status;
    sb_grid<SLOTS> grid;
};

using row_kernel = void (*)(row_job);

/* What a team needs of its row. */
struct row_place {
    setup prepared;
    sb_real weight, scale, label_input, label_shared;
    const char *inputs[INPUT_LENGTH];
    char *output, *stats;
    int64_t label;
    bool valid, fast_path;
    sb_row_fate hope; /* its fate, unless its value is NaN */
};

struct row_peaks {
    sb_real of[PEAK_LENGTH];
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

SB_DEVICE bool is_backward(const row_job &job) {
    return SB_HAS_BACKWARD && job.backward;
}

/* The SB_ROLE_COLUMNS tensor at a label, or else 1. */
SB_DEVICE sb_real table_entry(const row_job &job, int64_t label) {
    const row_tensor &table = job.shared;
    return !LABELLED || job.slots.shared == SB_NO_SLOT || label < 0
               ? 1
               : sb_read_as<sb_real>(table.type, job.grid.operands[job.slots.shared].data +
                                                     label * table.stride);
}

/* Sets all that the denominator needs. An ignored label leaves its row the weight 0. */
SB_DEVICE void read_weight(const row_job &job, const int64_t (&offsets)[SLOTS], row_place &row) {
    const sb_operand *operands = job.grid.operands;
    const int64_t label =
        LABELLED ? sb_place_label(sb_row_integer(&operands[LABEL], offsets[LABEL]),
                                  sb_row_integer(&operands[IGNORED], offsets[IGNORED]), job.columns)
                 : 0;
    const sb_real weight = factor_at(job, ROW_WEIGHT, offsets);
    row.label = label;
    row.label_shared = table_entry(job, label);
    row.weight = label == SB_LABEL_IGNORED ? 0 : weight;
}

/* For a job with plain weights. */
SB_DEVICE int plain_label(const row_job &job, unsigned index) {
    const sb_operand *operands = job.grid.operands;
    const int64_t label =
        LABELLED ? reinterpret_cast<const int64_t *>(operands[LABEL].data)[index] : 0;
    return LABELLED ? sb_place_label(label, operands[IGNORED].scalar.words[0], job.columns) : 0;
}

SB_DEVICE double share_of(const row_job &job, const row_place &row) {
    return sb_labelled_term(job.reduction, row.weight, row.label, row.label_shared);
}

/* The part of a row's place that comes from the op's own parameters. */
SB_DEVICE void read_setup(const row_job &job, const int64_t *offsets, row_place &row) {
    sb_args args = sb_args_from(job.grid.operands, job.type, job.columns, {offsets});
    const bool valid = prepare(&args, &row.prepared);
    row.valid = valid && args.valid;
    row.fast_path =
        args.fast_path && job.slots.edges == SB_NO_SLOT && job.slots.shared == SB_NO_SLOT;
}

SB_DEVICE void find_tensors(const row_job &job, const int64_t (&offsets)[SLOTS], row_place &row) {
    const sb_operand *operands = job.grid.operands;
    SB_UNROLL
    for (int input = 0; input < INPUTS; input++) {
        row.inputs[input] = operands[SB_SLOT_ARGS + input].data + offsets[SB_SLOT_ARGS + input];
    }
    row.output = operands[PER_COLUMN].data + offsets[PER_COLUMN];
    row.stats = operands[ROW_STATS].data + offsets[ROW_STATS];
}

/* Follows read_setup(), whose verdict on the row it goes on from. */
SB_DEVICE void weigh_row(const row_job &job, const int64_t (&offsets)[SLOTS], sb_divisor divisor,
                         row_place &row) {
    const sb_real upstream = factor_at(job, ROW_UPSTREAM, offsets);
    read_weight(job, offsets, row);
    row.scale = sb_gradient_scale(row.weight, upstream, divisor);
    row.valid &= row.label >= 0;
    row.hope = sb_fate_of(row.valid, 0, row.weight, row.scale);
}

SB_DEVICE void read_label_input(const row_job &job, const int64_t (&offsets)[SLOTS],
                                row_place &row) {
    if (LABELLED && !is_backward(job)) {
        row.label_input =
            sb_at_label(&job.grid.operands[SB_SLOT_ARGS], offsets[SB_SLOT_ARGS], row.label);
    }
}

SB_DEVICE void prepare_row(const row_job &job, uint64_t index, row_place &row) {
    int64_t offsets[SLOTS];
    job.grid.locate(index, offsets);
    read_setup(job, offsets, row);
    find_tensors(job, offsets, row);
    if (is_backward(job)) {
        asm volatile("prefetch.global.L1 [%0];" ::"l"(row.stats));
    }
    weigh_row(job, offsets, job.totals.divisor(), row);
    read_label_input(job, offsets, row);
}

/* Under the weight 0, only row_stats depend on the columns. */
SB_DEVICE bool needs_reading(const row_job &job, const row_place &row) {
    return job.saves ? row.valid : row.weight != 0;
}

/* Counts the op's own parameters that are tensors, labels aside. With none, all rows have one
 * setup. */
inline int tensor_parameters(const sb_job *job) {
    int count = 0;
    for (int param = 0; param < PARAMS; param++) {
        count += job->op->params[param]->role == SB_ROLE_PARAMETER && param != SB_ROW_LABELS &&
                 job->operands[SB_SLOT_ARGS + param].kind == SB_TENSOR;
    }
    return count;
}

/* Whether rows differ in weight and upstream only by their labels, and those are a dense int64
 * vector. */
inline bool has_plain_weights(const sb_job *job) {
    const int64_t *strides = job->loop->axes[0].stride;
    const auto is_uniform = [&](int slot) { return slot == SB_NO_SLOT || strides[slot] == 0; };
    return job->loop->rank == 1 && job->loop->count <= INT32_MAX && job->columns <= INT32_MAX &&
           is_uniform(job->rows.weights) && is_uniform(job->rows.upstream) &&
           (!LABELLED || (!job->operands[IGNORED].data && job->operands[LABEL].type == SB_INT64 &&
                          strides[LABEL] == sizeof(int64_t)));
}

/* The setup that the scalar arguments give, for a job without edges. Returns whether it allows the
 * fast path. */
inline bool prepare_on_host(const sb_job *job, setup &prepared) {
    sb_args args = sb_args_from(job->operands, job->type, job->columns, {});
    prepare(&args, &prepared);
    return args.fast_path;
}

/* All rows take the fast path, or none does, if they have one setup or the op has
 * SB_ROW_OFTEN_LONG. */
inline bool is_fast_path(const sb_job *job) {
    setup unused;
    return job->rows.edges == SB_NO_SLOT && job->rows.shared == SB_NO_SLOT &&
           prepare_on_host(job, unused);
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

__device__ __noinline__ void write_stats(char *to, int64_t stride, row_peaks peaks,
                                         row_result result, bool valid, int64_t label,
                                         sb_real label_shared) {
    sb_real stats[SB_ROW_STATS] = {result.value};
    memcpy(stats + SB_STAT_PEAKS, peaks.of, PEAKS * sizeof(sb_real));
    memcpy(stats + SB_STAT_FACTORS, result.factors, sizeof result.factors);
    SB_UNROLL
    for (int stat = 0; stat < SB_ROW_STATS; stat++) {
        stats[stat] =
            sb_row_stat(stat, stats[stat], valid && !sb_is_nan(result.value), label, label_shared);
    }
    if (stride == sizeof(sb_real) && reinterpret_cast<uintptr_t>(to) % sizeof(uint4) == 0) {
        SB_UNROLL
        for (int stat = 0; stat < SB_ROW_STATS; stat += SB_PER_BLOCK) {
            sb_store_pack(SB_OWN_TYPE, to + stat * sizeof(sb_real), stats + stat);
        }
        return;
    }
    SB_UNROLL
    for (int stat = 0; stat < SB_ROW_STATS; stat++) {
        *reinterpret_cast<sb_real *>(to + stat * stride) = stats[stat];
    }
}

/* One thread calls this for each row. */
SB_DEVICE void save_row(const row_job &job, const row_place &row, const row_peaks &peaks,
                        const row_result &result) {
    if (SB_HAS_BACKWARD && job.saves) {
        write_stats(row.stats, job.grid.operands[ROW_STATS].last_stride, peaks, result, row.valid,
                    row.label, row.label_shared);
    }
}

SB_DEVICE row_peaks restore_peaks(const row_job &job, const row_place &row) {
    row_peaks peaks{};
    SB_UNROLL
    for (int i = 0; i < PEAKS; i++) {
        peaks.of[i] = sb_read_stat(&job.grid.operands[ROW_STATS], row.stats, SB_STAT_PEAKS + i);
    }
    return peaks;
}

SB_DEVICE row_result restore_result(const row_job &job, const row_place &row) {
    const sb_operand *stats = &job.grid.operands[ROW_STATS];
    row_result result = {sb_read_stat(stats, row.stats, SB_STAT_LOSS)};
    SB_UNROLL
    for (int i = 0; i < SB_MAX_FACTORS; i++) {
        result.factors[i] = sb_read_stat(stats, row.stats, SB_STAT_FACTORS + i);
    }
    return result;
}

SB_DEVICE sb_row_fate fate_of(const row_place &row, sb_real value) {
    return sb_fate_of(row.valid, value, row.weight, row.scale);
}

SB_DEVICE int cause_of(const row_job &job, const row_place &row, sb_real value) {
    const sb_bad_row bad = {job.grid.operands,
                            job.slots,
                            job.columns,
                            READS_ONLY_LABELS ? 1 : INPUTS,
                            {row.inputs[0], row.inputs[INPUT_LENGTH - 1]},
                            row.output,
                            LABELLED && row.label < 0 ? SB_SLOT_ARGS + SB_ROW_LABELS : SB_NO_SLOT,
                            row.valid,
                            row.weight,
                            value};
    return job.status.mailbox ? sb_row_cause(&bad) : SB_CAUSE_ARGUMENT;
}

SB_DEVICE void write_loss(const row_job &job, int64_t offset, sb_real loss) {
    sb_write_scalar(&job.grid.operands[PER_ROW], offset, loss);
}

SB_DEVICE bool writes_losses(const row_job &job) {
    return job.reduction == SB_REDUCE_NONE && job.slots.per_row != SB_NO_SLOT;
}

/* Sets the row's terms of a reduced loss. */
SB_DEVICE void close_row(const row_job &job, uint64_t index, const row_place &row, sb_real value,
                         sb_tally &bad, double (&terms)[SB_TOTALS]) {
    const sb_row_fate fate = fate_of(row, value);
    if (fate == SB_ROW_BAD) {
        bad.add(index, cause_of(job, row, value));
    }
    value = sb_weighted(fate, value, row.weight);
    if (writes_losses(job)) {
        int64_t offsets[SLOTS];
        job.grid.locate(index, offsets);
        write_loss(job, offsets[PER_ROW], value);
    }
    terms[SB_LOSSES] = value;
    terms[SB_SHARES] = job.totals.wanted[SB_SHARES] ? share_of(job, row) : 0;
}

} // namespace
