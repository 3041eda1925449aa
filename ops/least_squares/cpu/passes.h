/* One problem's pass over x, and what follows from its sums. */
#pragma once

#include "problems.h"

/* Leaves their sums in the place of the first band's. */
static void add_bands(const problem *one, int64_t begin, int64_t end, sb_scalar *staging) {
    const sb_linear *plan = &one->in->plan;
    const bool by_columns = goes_by_columns(plan, &one->x);
    const int64_t step = by_columns ? 1 + (PANEL_ROWS - 1) / band_rows(plan) : 1;
    const int64_t width = width_of(plan), leaves = (end - begin + step - 1) / step;
    for (int64_t leaf = 0, band = begin; leaf < leaves; leaf++, band += step) {
        sb_scalar *top = one->sums + (begin + subtrees_before(leaf)) * width;
        if (by_columns) {
            add_panel(plan, &one->x, &one->y, one->theta, band, fewer(step, end - band), staging,
                      top);
        } else {
            add_band(plan, &one->x, &one->y, one->theta, band,
                     one->in->long_rows ? one->sums + (plan->bands + begin) * width : staging, top);
        }
        for (int joins = joins_of(leaf, leaves); joins > 0; joins--) {
            top -= width;
            fold(top, 2, width, width);
        }
    }
}

static void add_range_of_bands(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    SB_CACHE_ALIGNED sb_scalar staging[STAGING_ROOM];
    problem *one = data;
    (void)bad;
    if (task == 0) {
        one->range_length = end;
    }
    add_bands(one, begin, end, staging);
}

static void fold_range_of_columns(void *data, size_t task, int64_t begin, int64_t end,
                                  sb_tally *bad) {
    const problem *one = data;
    const sb_linear *plan = &one->in->plan;
    (void)task, (void)bad;
    fold(one->sums + begin * SB_LANES, 1 + (plan->bands - 1) / one->range_length,
         one->range_length * width_of(plan), (end - begin) * SB_LANES);
}

static void share_pass(problem *one) {
    const wave *in = one->in;
    const int64_t bands = in->plan.bands;
    /* However wide a panel is, its columns must be long enough to stream. */
    const int64_t cost = goes_by_columns(&in->plan, &one->x)
                             ? fewer(in->pass_cost / bands, 128 * band_rows(&in->plan))
                             : in->pass_cost / bands;
    const size_t ranges = in->run_ranges(in->job, bands, cost, add_range_of_bands, one);
    in->run_ranges(in->job, width_of(&in->plan) / SB_LANES, (int64_t)ranges * SB_LANES / 4,
                   fold_range_of_columns, one);
}

static sb_real norm_of(const sb_linear *plan, const sb_scalar *theta) {
    sb_scalar chains[SB_MAX_TEAM];
    for (int chain = 0; chain < plan->team; chain++) {
        sb_real sum = sb_const(0);
        for (int64_t j = chain; j < plan->columns; j += plan->team) {
            sum = sb_fma(sb_splat(theta[j]), sb_splat(theta[j]), sum);
        }
        chains[chain] = sb_first_lane(sum);
    }
    for (int64_t count = plan->team / 2; count > 0; count /= 2) {
        for (int64_t i = 0; i < count; i++) {
            chains[i] = chains[2 * i] + chains[2 * i + 1];
        }
    }
    return sb_splat(
        chains[0]); /* NOLINT(clang-analyzer-core.CallAndMessage): a team is not empty */
}

/* Turns a pass's sums into the gradient, with zeros for padding. */
static sb_findings review(const problem *one) {
    const sb_linear *plan = &one->in->plan;
    const sb_real mean_square = sb_mean_of(plan, sb_splat(one->sums[plan->columns]));
    const sb_real norm = needs_norm(&one->rule) ? norm_of(plan, one->theta) : sb_const(0);
    sb_findings found = {one->state->step, one->valid};
    found.loss = loss_of(&one->rule, mean_square, norm);
    found.y_squares = sb_splat(one->sums[plan->columns + 1]);
    if (found.step == 0) {
        one->state->first_loss = sb_first_lane(found.loss);
    }
    found.first_loss = sb_splat(one->state->first_loss);
    one->sums[plan->columns] = one->sums[plan->columns + 1] = 0;
    for (int64_t j = 0; j < plan->columns; j += SB_LANES) {
        const sb_real mean = sb_mean_of(plan, sb_load(one->sums + j));
        const sb_real gradient = gradient_of(&one->rule, mean, sb_load(one->theta + j));
        found.steep |= sb_any(is_steep(&one->rule, gradient));
        found.overflows |= sb_overflows(plan, sb_load(one->theta + j));
        sb_store(one->sums + j, gradient);
    }
    return found;
}

static void write_result(const problem *one, sb_verdict verdict) {
    const sb_linear *plan = &one->in->plan;
    const sb_operand *out = &one->in->job->operands[SB_SLOT_OUTPUT];
    for (int64_t j = 0; j < plan->columns; j += SB_LANES) {
        const sb_real result = result_of(sb_load(one->theta + j), sb_load(one->sums + j));
        sb_store(one->sums + j, verdict == SB_ENDS_BADLY ? sb_nan() : sb_canonical(result));
    }
    sb_write_line(out->type, out->data + one->offsets[SB_SLOT_OUTPUT], plan->result_stride,
                  plan->columns, one->sums);
}

static void conclude_pass(const problem *one, sb_tally *bad) {
    const sb_linear *plan = &one->in->plan;
    const sb_operand *history = &one->in->job->operands[SB_SLOT_HISTORY];
    const sb_findings found = review(one);
    const sb_verdict verdict = sb_verdict_on(plan, &one->rule, &found);
    const sb_entries entries = sb_history_entries(&one->rule, verdict, found.step);
    for (int64_t at = entries.begin; history->data && at < entries.end; at++) {
        sb_write_unless_bad(history, one->offsets[SB_SLOT_HISTORY] + at * plan->history_stride,
                            verdict, found.loss);
    }
    one->state->step++;
    one->state->ended = verdict != SB_GOES_ON;
    for (int64_t j = 0; verdict == SB_GOES_ON && j < plan->columns; j += SB_LANES) {
        sb_store(one->theta + j,
                 advance(&one->rule, sb_load(one->theta + j), sb_load(one->sums + j)));
    }
    if (verdict != SB_GOES_ON) {
        write_result(one, verdict);
    }
    sb_tally_add_cause(bad, verdict == SB_ENDS_BADLY, one->offsets[SB_SLOT_INDEX],
                       sb_cause_in(&found));
}

/* An x that fits is staged once for all of the round's passes, unless a panel needs that room. */
__attribute__((noinline)) static void take_passes_alone(problem *one, sb_tally *bad) {
    SB_CACHE_ALIGNED sb_scalar staging[STAGING_ROOM];
    const sb_linear *plan = &one->in->plan;
    if (plan->rows * plan->columns <= TILE_ELEMENTS && needs_staging(&one->x, plan->columns) &&
        DESCENDS && !has_few_columns(plan)) {
        stage_rows(&one->x, 0, plan->rows, plan->columns, staging);
        one->x = (matrix){(const char *)staging, SB_SCALAR_TYPE,
                          plan->columns * (int64_t)sizeof *staging, sizeof *staging};
    }
    for (int64_t pass = 0; pass < one->in->passes && !one->state->ended; pass++) {
        add_bands(one, 0, plan->bands, staging);
        conclude_pass(one, bad);
    }
}
