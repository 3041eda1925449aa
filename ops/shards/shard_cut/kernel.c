/* Finds the last class that a filter keeps, by radix select. A class's sort key is the depth of its
 * logit (see cut_window.h) and then its index. Each step settles one hexadecimal digit of the last
 * key, from the histograms that all shards made of the keys that match the earlier digits. */
#include "../tokens.h"

enum { DIGIT_BITS = 4, BINS = 1 << DIGIT_BITS };

typedef struct {
    int value_digits, digits;
    sb_scalar_word depth;
    uint32_t column;
    uint64_t need;
} search;

/* Where a digit lies in its word. */
PHASE int shift_of(const search *state, int digit) {
    return digit < state->value_digits ? SB_BITS - DIGIT_BITS * (digit + 1)
                                       : DIGIT_BITS * (state->digits - 1 - digit);
}

/* The bits of a depth that follow its first digits. */
PHASE sb_scalar_word bits_after(const search *state, int digits) {
    const int known = DIGIT_BITS * least_of(digits, state->value_digits);
    return known == SB_BITS ? 0 : ~(sb_scalar_word)0 >> known;
}

PHASE uint64_t joined_bin(const phase_row *row, int bin) {
    uint64_t total = 0;
    for (int i = 0; i < extent_of(row, SB_SLOT_ARGS + PARTIALS, 0); i++) {
        total += read_word(row, PARTIALS, i, bin);
    }
    return total;
}

PHASE void settle_digit(const phase_row *row, const sb_law *law, int digit, search *state) {
    if (digit == 0) {
        uint64_t total = 0;
        for (int bin = 0; bin < BINS; bin++) {
            total += joined_bin(row, bin);
        }
        state->need = option_of(row, BY_WEIGHT)      ? sb_share_goal(law, total & INT64_MAX).need
                      : (uint64_t)law->count < total ? (uint64_t)law->count
                                                     : total;
    }
    uint32_t bin = 0;
    for (; bin < BINS - 1 && state->need > joined_bin(row, (int)bin); bin++) {
        state->need -= joined_bin(row, (int)bin);
    }
    if (digit < state->value_digits) {
        state->depth |= (sb_scalar_word)bin << shift_of(state, digit);
    } else {
        state->column |= bin << shift_of(state, digit);
    }
}

PHASE void fill_bins(const shard *own, const sb_law *law, bool by_weight, const search *state,
                     int digit, uint64_t *bins) {
    const sb_scalar_word unknown = bits_after(state, digit);
    const int shift = shift_of(state, digit);
    for (int first = warp_start(); first < columns_of(own, law); first += WARPS * GROUP) {
        sb_real values[REGISTERS];
        read_logits(own, law, first, values);
        for (int i = 0; i < REGISTERS; i++) {
            const int at = own->first + first + column_at(i, QUARTER);
            const sb_word depth = sb_depth_of(values[i]);
            const uint32_t open =
                sb_mask_bits(are_within(law->cut, values[i], at) & (values[i] > -SB_INFINITY) &
                             ((depth & ~unknown) == state->depth));
            if (!open) {
                continue;
            }
            sb_scalar_word depths[SB_LANES];
            sb_scalar odds[SB_LANES];
            sb_store(depths, sb_as_real(depth));
            sb_store(odds, sb_odds_at(law, values[i]));
            for (int lane = 0; lane < SB_LANES; lane++) {
                const uint64_t bin = digit < state->value_digits
                                         ? depths[lane] >> shift & (BINS - 1)
                                         : ((uint32_t)(at + lane) ^ state->column) >> shift;
                if ((open >> lane & 1) && bin < BINS) {
                    bins[bin] += by_weight ? sb_weight_of(law, odds[lane]) : 1;
                }
            }
        }
    }
}

PHASE sb_place found_place(const search *state) {
    /* The bits that 16-bit logits lack are zeros, and so ones in a positive value's depth. */
    const sb_scalar_word rest = state->depth >> (SB_BITS - 1) ? 0 : bits_after(state, INT32_MAX);
    const sb_place place = {sb_first_lane(sb_value_at_depth(state->depth | rest)),
                            (int32_t)(state->column & SB_LAST_COLUMN)};
    return place;
}

PHASE void take_step(phase_row *row) {
    shard own;
    sb_law law;
    if (!open_law(row, &own, &law)) {
        refuse(row);
        return;
    }
    const bool by_weight = option_of(row, BY_WEIGHT) != 0;
    const bool is_half = own.logits.type == SB_FLOAT16 || own.logits.type == SB_BFLOAT16;
    search state = {is_half && SB_BITS == 32 ? 5 : SB_BITS / 4};
    state.digits = state.value_digits;
    for (int rest = own.classes - 1; rest > 0; rest >>= DIGIT_BITS) {
        state.digits++;
    }
    const int step = least_of(option_of(row, STEP), state.digits);
    if (step > 0) {
        state.depth = (sb_scalar_word)cut_word(row, FOUND_DEPTH);
        state.column = (uint32_t)cut_word(row, FOUND_COLUMN);
        state.need = cut_word(row, STILL_NEEDED);
        settle_digit(row, &law, step - 1, &state);
    }
    uint64_t bins[BINS] = {0};
    if (by_weight ? sb_weighs(&law) : law.count > 0) {
        if (step < state.digits) {
            fill_bins(&own, &law, by_weight, &state, step, bins);
        } else if (option_of(row, STEP) == step) {
            law.cut = found_place(&state);
        }
    }
    team_sum(bins);
    const uint64_t words[CUT_WORDS] = {word_of(law.cut.value), (uint64_t)law.cut.column,
                                       state.depth, state.column, state.need};
    for (int i = 0; i < CUT_WORDS && member() == 0; i++) {
        write_word(row, 0, i, 0, words[i]);
    }
    for (int bin = 0; bin < BINS && member() == 0; bin++) {
        write_word(row, 1, 0, bin, bins[bin]);
    }
}

DEFINE_PHASE(shard_cut, TEAM_PER_ROW, take_step, places);
