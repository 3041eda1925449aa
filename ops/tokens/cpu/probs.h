/* categorical_probs on the CPU. */
#pragma once

#include "loops.h"

static void write_row(const sb_job *job, const int64_t *offsets, int64_t logical, logit_row *row,
                      bool good) {
    const sb_operand *output = &job->operands[SB_SLOT_OUTPUT];
    const int64_t stride = job->inner[SB_SLOT_OUTPUT].strides[0];
    const sb_scalar factor = good ? sb_share_factor(&row->law, row->total) : 0;
    (void)logical;
    for (int first = 0; first < row->columns; first += TILE) {
        sb_scalar odds[TILE];
        if (good && row->peaks[first >> row->segment_bits] >= row->law.cut.value) {
            find_odds(row, first, true, odds);
        } else {
            memset(odds, 0, sizeof odds);
        }
        const int count = tile_length(row, first);
        for (int at = 0; at < count; at += SB_LANES) {
            sb_store(odds + at, good ? sb_load(odds + at) * factor : sb_nan());
        }
        sb_stage_out(output, offsets[SB_SLOT_OUTPUT] + first * stride, stride, count, odds);
    }
}

static sb_code run(const sb_job *job, sb_range_runner *run_ranges) {
    const row_work work = {write_row, .write_cost = job->inner[SB_SLOT_VALUES].extents[0],
                           .needs_total = true, .cause = SB_CAUSE_PREDICTION};
    return run_rows(job, run_ranges, work);
}
