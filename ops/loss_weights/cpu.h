/* Pieces of the loop's last axis are staged, and worked on a register at a time. */
#pragma once

#include "gradient.h"
#include "plugins/cpu/arrays/stage.h"
#include "plugins/cpu/walk.h"

enum { PIECE = 256 };

static void do_piece(const sb_job *job, const int64_t *offsets, const int64_t *strides, int count,
                     sb_tally *bad) {
    sb_scalar staged[NUMBERS][PIECE], results[PIECE];
    for (int number = 0; number < NUMBERS; number++) {
        const number_source from = source_of(job, number);
        const sb_operand *operand = &job->operands[from.slot];
        const int64_t offset = offsets[from.slot] + from.offset;
        sb_fill(staged[number], count, sb_row_factor(operand, offset));
        if (operand->data && strides[from.slot]) {
            sb_stage_in(operand, offset, strides[from.slot], count, staged[number]);
        }
    }
    for (int at = 0; at < count; at += SB_LANES) {
        sb_real numbers[NUMBERS];
        SB_UNROLL
        for (int number = 0; number < NUMBERS; number++) {
            numbers[number] = sb_load(staged[number] + at);
        }
        const sb_real result = gradient_of(numbers, &job->operands[SB_SLOT_ARGS + BATCH_STATS]);
        sb_store(results + at, result);
        for (int i = at; sb_any(sb_is_nan(result)) && i < sb_fewer(count, at + SB_LANES); i++) {
            sb_tally_add_cause(bad, isnan(results[i]) != 0,
                               offsets[SB_SLOT_INDEX] + i * strides[SB_SLOT_INDEX],
                               SB_CAUSE_PREDICTION);
        }
    }
    sb_stage_out(&job->operands[SB_SLOT_OUTPUT], offsets[SB_SLOT_OUTPUT], strides[SB_SLOT_OUTPUT],
                 count, results);
}

static void do_range(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const sb_job *job = *(const sb_job **)data;
    const int last = job->loop->rank - 1;
    const sb_axis *axis = &job->loop->axes[last];
    sb_walk walk;
    (void)task;
    for (sb_walk_start(&walk, job, 1, begin); begin < end; sb_walk_next(&walk)) {
        const int count =
            sb_fewer(axis->extent - walk.position[last], sb_fewer(end - begin, PIECE));
        do_piece(job, walk.offset, axis->stride, count, bad);
        sb_walk_move(&walk, last, count - 1);
        begin += count;
    }
}

static size_t workspace_size(const sb_job *job) {
    (void)job;
    return 0;
}

static sb_code run(const sb_job *job, sb_range_runner *run_ranges) {
    /* Gathering an element's numbers costs as much as a short row does. */
    run_ranges(job, job->loop->count, 2 * (int64_t)SB_ROW_STATS, do_range, (void *)&job);
    return SB_OK;
}
