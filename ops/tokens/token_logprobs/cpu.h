/* token_logprobs on the CPU. */
#pragma once

#include "scores.h"

#include "../cpu/loops.h"

/* As in weigh_tile, the compiler vectorises the loop over integers. */
static sb_moments tile_moments(logit_row *row, int first) {
    const sb_law law = row->law;
    const int count = padded_length(row, first);
    sb_scalar odds[TILE], depths[TILE];
    find_odds(row, first, true, odds);
    const sb_scalar *values = read_tile(row, first);
    for (int at = 0; at < count; at += SB_LANES) {
        sb_store(depths + at, sb_odds_times_depth(&law, sb_load(values + at), sb_load(odds + at)));
    }
    sb_moments sums = {0, 0};
    for (int at = 0; at < count; at++) {
        sums.weight += sb_weight_of(&law, odds[at]);
        sums.depth += sb_weight_of(&law, depths[at]);
    }
    return sums;
}

static void add_up_moments(const sb_job *job, logit_row *row) {
    row->total_depth = 0;
    if (!job->operands[SB_SLOT_ENTROPY].data) {
        row->total = add_up(row);
        return;
    }
    row->total = 0;
    for (int first = next_tile(row, 0, row->law.cut.value); first < row->columns;
         first = next_tile(row, first + TILE, row->law.cut.value)) {
        const sb_moments sums = tile_moments(row, first);
        row->total += sums.weight;
        row->total_depth += sums.depth;
    }
}

static int32_t token_at(const sb_job *job, const int64_t *offsets) {
    return sb_given_token(job->operands, offsets, job->inner[SB_SLOT_VALUES].extents[0]);
}

static bool has_token(const sb_job *job, const int64_t *offsets) {
    return token_at(job, offsets) >= 0;
}

static void write_row(const sb_job *job, const int64_t *offsets, int64_t logical, logit_row *row,
                      bool good) {
    const int32_t token = token_at(job, offsets);
    sb_token_score score = sb_bad_score();
    (void)logical;
    if (good && token >= 0) {
        const double value = sb_read_double(row->type, row->data + token * row->stride);
        const sb_moments total = {row->total, row->total_depth};
        score = sb_score_token(&row->law, token, (sb_scalar)value, total);
    }
    sb_write_score(job->operands, offsets, &score);
}

static sb_code run(const sb_job *job, sb_range_runner *run_ranges) {
    const row_work work = {write_row, .write_cost = ROW_COST, .cause = SB_CAUSE_PREDICTION,
                           .add_up = add_up_moments, .accepts = has_token};
    return run_rows(job, run_ranges, work);
}
