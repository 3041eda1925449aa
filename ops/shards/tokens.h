/* What the phases of the token ops share. */
#pragma once

#include "../tokens/token_logprobs/params.h"

#include "../tokens/cut_window.h"
#include "schedule.h"

enum { CUT = FILTER_PARAM_COUNT + 1, STEP, BY_WEIGHT };

/* The words of a `cut`. The first two are the logit and the class of the last one that is kept. The
 * others are a search's state: the digits found so far, and the count or weight still needed. */
enum { CUT_VALUE, CUT_COLUMN, FOUND_DEPTH, FOUND_COLUMN, STILL_NEEDED, CUT_WORDS };

static const named_place places[] = {
    {LOGITS, "logits"}, {TOKENS, "tokens"},      {TEMPERATURE, "temperature"}, {TOP_K, "top_k"},
    {TOP_P, "top_p"},   {MIN_P, "min_p"},        {ENTROPY, "entropy"},         {CUT, "cut"},
    {STEP, "step"},     {BY_WEIGHT, "by_weight"}};

PHASE uint64_t word_of(sb_scalar value) {
    return sb_first_word(sb_as_word(sb_splat(value)));
}

PHASE sb_scalar value_of(uint64_t word) {
    return sb_first_lane(sb_as_real(sb_splat_word((sb_scalar_word)word)));
}

PHASE uint64_t cut_word(const phase_row *row, int word) {
    return row->operands[SB_SLOT_ARGS + CUT].data ? read_word(row, CUT, word, 0) : 0;
}

/* Returns false for bad arguments, including those that an earlier shard_cut has met. */
PHASE bool open_law(phase_row *row, shard *own, sb_law *law) {
    sb_args args = open_row(row, own);
    const bool valid = sb_start_law(&args, sb_weight_scale(own->classes), law);
    law->peak = joined_peak(row, SHARD_PEAKS);
    if (sb_given(&args, CUT)) {
        law->cut.value = value_of(cut_word(row, CUT_VALUE));
        law->cut.column = (int32_t)(cut_word(row, CUT_COLUMN) & SB_LAST_COLUMN);
    }
    return valid && !isnan(law->cut.value);
}

/* Clamps the logits to the peak, so that even a wrong `peaks` gives odds of at most 1. */
PHASE void read_logits(const shard *own, const sb_law *law, int first, sb_real *values) {
    read_own(own->logits, first, values);
    for (int i = 0; i < REGISTERS; i++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): read_own has filled them all */
        values[i] = sb_min(values[i], sb_splat(law->peak)) + 0;
    }
}

/* sb_is_within for the classes from `first` on. */
PHASE sb_mask are_within(sb_place cut, sb_real values, int first) {
    const sb_real past_cut = sb_count_from((sb_scalar)((int64_t)first - cut.column));
    return (values > cut.value) | ((values == cut.value) & (past_cut <= 0));
}

/* How many columns a phase reads. It reads none of a bad row. */
PHASE int columns_of(const shard *own, const sb_law *law) {
    return sb_is_good_peak(law->peak) ? own->logits.count : 0;
}
