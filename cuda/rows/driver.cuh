/* The row driver: describes a job, and picks a kernel by the length and layout of its rows. */
#pragma once

#include "kernel/drivers/rows.h"

#include "short.cuh"
#include "streamed.cuh"

/* In float64 the arithmetic outweighs the passes. */
#if SB_BITS == 32 && SB_ROW_OFTEN_LONG
#include "across.cuh"
#include "long.cuh"
#else
#define suits_across(job) false
#define launch_across_rows launch_streamed_rows
#define launch_long_rows launch_streamed_rows
#define long_notes_size streamed_notes_size
#endif

#if SB_BITS == 32 && !SB_ROW_BINS
#include "narrow.cuh"
#else
#define suits_narrow(job, described) false
#define launch_narrow_rows launch_short_rows
#endif

namespace {

/* Each block or long row leaves its sums. Narrow rows and the weights take fewer blocks. */
size_t totals_size(const sb_job *job) {
    const int rows_per_block = suits_across(job)              ? SB_WARP
                               : job->columns > BLOCK_COLUMNS ? 1
                                                              : short_rows_per_block(job);
    return sb_totals::workspace_size(job, sb_sums_denominator(job, LABELLED),
                                     sb_divide_up(job->loop->count, rows_per_block));
}

size_t workspace_size(const sb_job *job) {
    return totals_size(job) + long_notes_size(job);
}

row_tensor describe_tensor(const sb_job *job, int slot) {
    const sb_operand &operand = job->operands[slot];
    const int size = sb_packed_size(operand.type);
    const row_tensor scattered = {row_tensor::SCATTERED, operand.type, 0, operand.last_stride};
    if ((operand.type != SB_OWN_TYPE && !sb_is_half(operand.type)) ||
        (operand.last_stride != size && job->columns > 1)) {
        return scattered;
    }
    if (sb_moves_in_packs(job, slot, size, -1) &&
        (job->columns % RUN == 0 || job->columns > BLOCK_COLUMNS)) {
        return {row_tensor::PACKED, operand.type, size, size};
    }
    const bool warp_has_one_row = job->columns > WARP_COLUMNS / 2 || job->loop->count == 1;
    const bool rows_touch =
        job->loop->rank == 1 && job->loop->axes[0].stride[slot] == job->columns * size;
    return warp_has_one_row || rows_touch
               ? row_tensor{row_tensor::ADJACENT, operand.type, size, size}
               : scattered;
}

void describe_tensors(const sb_job *job, row_job &described) {
    described.whole_type = job->type;
    const auto describe = [&](int slot, row_tensor &tensor) {
        tensor = describe_tensor(job, slot);
        if (slot != SB_NO_SLOT &&
            (tensor.layout != row_tensor::PACKED || tensor.type != job->type)) {
            described.whole_type = -1;
        }
    };
    for (int input = 0; input < INPUTS; input++) {
        describe(SB_SLOT_ARGS + input, described.inputs[input]);
    }
    describe(job->rows.per_column, described.output);
    described.shared = describe_tensor(job, job->rows.shared);
}

void move_slot(const sb_job *job, int from, int to, row_job &described) {
    described.grid.operands[to] = job->operands[from];
    for (int axis = 0; axis < job->loop->rank; axis++) {
        described.grid.axes[axis].stride[to] = job->loop->axes[axis].stride[from];
    }
}

void describe_one_sum(const sb_job *job, row_job &described) {
    setup prepared{};
    const bool known = HAS_ONE_SUM && tensor_parameters(job) == 0;
    if (known) {
        prepare_on_host(job, prepared);
    }
    described.one_sum = known && SB_ROW_ONE_SUM(&prepared);
    described.capped = described.one_sum && SB_ROW_CAP(&prepared) != 0;
    described.checks_table =
        described.one_sum && job->rows.shared != SB_NO_SLOT && !described.backward;
}

void describe(const sb_job *job, row_job &described) {
    described.columns = job->columns;
    described.type = job->type;
    described.reduction = job->reduction;
    described.slots = job->rows;
    described.plain_weights = has_plain_weights(job);
    describe_tensors(job, described);
    described.notes = static_cast<char *>(job->workspace) + totals_size(job);
    described.totals = sb_totals::of(job, sb_sums_denominator(job, LABELLED));
    described.totals.nan_if_empty = sb_is_nan_if_empty(job);
    const int stats = SB_HAS_BACKWARD ? sb_stats_slot(job, SB_OF_ROWS) : SB_NO_SLOT;
    described.backward = sb_is_backward(job);
    described.saves = stats != SB_NO_SLOT && !described.backward;
    describe_one_sum(job, described);
    described.status = sb_status::of(job);
    described.grid.set(job);
    move_slot(job, job->rows.per_row, PER_ROW, described);
    move_slot(job, job->rows.per_column, PER_COLUMN, described);
    move_slot(job, job->rows.weights, ROW_WEIGHT, described);
    move_slot(job, job->rows.upstream, ROW_UPSTREAM, described);
    move_slot(job, stats, ROW_STATS, described);
}

int launch_rows(const sb_job *job) {
    if (job->loop->count == 0) {
        sb_totals none = sb_totals::of(job, false);
        none.nan_if_empty = sb_is_nan_if_empty(job);
        return sb_launch_totals(cudaSuccess, job, none);
    }
    row_job described;
    describe(job, described);
    sb_totals &totals = described.totals;
    if (totals.wanted[SB_SHARES] && job->rows.per_column != SB_NO_SLOT) {
        totals.start_with_denominator();
        if (const int error = launch_weights(job, described)) {
            return error;
        }
        totals.go_on_with_losses();
    }
    const bool skips_columns = READS_ONLY_LABELS && job->rows.per_column == SB_NO_SLOT;
    const int error = skips_columns                  ? launch_labels(job, described)
                      : suits_narrow(job, described) ? launch_narrow_rows(job, described)
                      : suits_across(job)            ? launch_across_rows(job, described)
                      : job->columns > BLOCK_COLUMNS ? launch_long_rows(job, described)
                                                     : launch_short_rows(job, described);
    return sb_launch_totals(error, job, totals);
}

const sb_cuda_entry entry = {sizeof entry, workspace_size, launch_rows};

} // namespace

SB_REGISTER_LOSS(SB_FORM_ROWS, entry);
