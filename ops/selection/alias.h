/* Walker's alias table, in integers and without a sequential step (after the sweep of
 * Hübschle-Schneider and Sanders, Parallel Weighted Random Sampling, 2019).
 *
 * Weights become integer masses that sum to nearly 2^62 or more. The sum is shared out as the
 * capacities of n columns. An item with less mass than its column holds has a deficit, and one with
 * more an excess. Lay the deficits end to end, and beside them the excesses: each deficit is filled
 * by the item whose excess lies at its start. That may overdraw the item, whose own column is then
 * filled by the next one with an excess. So a column follows from two running sums alone. */
#pragma once

#include "table.h"

#define INFINITY_BITS UINT64_C(0x7FF0000000000000)
/* Both words of every item, in the table of bad weights. */
#define BAD_WORD UINT64_MAX

/* The term of totals.largest: a weight's bits, which rise with it; all ones for a bad one. */
SB_INLINE uint64_t size_of_weight(double weight) {
    const uint64_t bits = sb_bits_of_double(weight);
    return bits < INFINITY_BITS ? bits : bits << 1 == 0 ? 0 : UINT64_MAX;
}

SB_INLINE bool can_draw_from(const sb_weight_totals *totals) {
    return totals->largest > 0 && totals->largest < INFINITY_BITS;
}

/* A power of two as two factors, since it may lie outside float64's range. */
typedef struct {
    double first, second;
} scale;

SB_INLINE scale scale_of(int power) {
    const scale factors = {sb_double_of_bits((uint64_t)(1023 + power / 2) << 52),
                           sb_double_of_bits((uint64_t)(1023 + power - power / 2) << 52)};
    return factors;
}

/* Rounds down, and nowhere else. */
SB_INLINE uint64_t mass_of(double weight, scale by) {
    return (uint64_t)(int64_t)(weight * by.first * by.second);
}

/* For the terms of totals.rough: even n of the largest weight stay below 2^63. */
SB_INLINE int rough_power(const sb_weight_totals *totals, int64_t n) {
    const int biased = (int)(totals->largest >> 52);
    const int above = biased > 0 ? biased - 1022 : sb_bit_length(totals->largest) - 1074;
    return 63 - sb_bit_length((uint64_t)n) - above;
}

/* For the masses: as high as keeps their sum below 2^63, if each rough term had lost nearly 1. */
SB_INLINE int fine_power(const sb_weight_totals *totals, int64_t n) {
    return rough_power(totals, n) + 63 - sb_bit_length(totals->rough + (uint64_t)n - 1);
}

/* The first `larger` columns hold one more than the rest. */
typedef struct {
    uint64_t least;
    int64_t larger;
    int alias_bits;
    double to_threshold;
} capacities;

SB_INLINE capacities capacities_of(const sb_weight_totals *totals, int64_t n) {
    const uint64_t least = totals->mass / (uint64_t)n;
    const int bits = sb_bit_length((uint64_t)n);
    const capacities shared = {least, (int64_t)(totals->mass - least * (uint64_t)n), bits,
                               (double)(UINT64_C(1) << (64 - bits)) / (double)least};
    return shared;
}

SB_INLINE uint64_t capacity_of(const capacities *columns, int64_t i) {
    return columns->least + (i < columns->larger);
}

SB_INLINE sb_balance balance_of(uint64_t mass, uint64_t capacity) {
    const uint64_t shared = mass < capacity ? mass : capacity;
    const sb_balance balance = {capacity - shared, mass - shared};
    return balance;
}

SB_INLINE bool is_within(const sb_balance *running, bool of_excess, uint64_t value) {
    return (of_excess ? running->excess : running->deficit) <= value;
}

/* A search for the first item whose running deficit or excess is above a value. It starts at -1,
 * to bisect. From there it walks on, in strides that seldom branch, so later values may be no
 * lower. */
SB_INLINE int64_t first_above(const sb_weight_sums *sums, bool of_excess, uint64_t value,
                              int64_t *search) {
    int64_t at = *search;
    if (at < 0) {
        at = 0;
        for (int64_t left = sums->n; left > 1; left -= left / 2) {
            at += is_within(&sums->running[at + left / 2 - 1], of_excess, value) ? left / 2 : 0;
        }
    } else {
        while (is_within(&sums->running[at + SB_SEARCH_STRIDE - 1], of_excess, value)) {
            at += SB_SEARCH_STRIDE;
        }
        const sb_balance *stride = &sums->running[at];
        SB_UNROLL
        for (int i = 0; i < SB_SEARCH_STRIDE - 1; i++) {
            at += is_within(&stride[i], of_excess, value);
        }
    }
    *search = at;
    return at;
}

typedef struct {
    int64_t donor, last_filled, next_donor;
} searches;

SB_INLINE searches new_searches(void) {
    const searches fresh = {-1, -1, -1};
    return fresh;
}

/* A column's word has its alias in as many low bits as n has, and above them the share that its own
 * item keeps. `given` is the mass that it takes from the alias. */
SB_INLINE uint64_t column_word(const capacities *columns, int64_t i, uint64_t given,
                               int64_t alias) {
    const int64_t kept = given > 0 ? (int64_t)(capacity_of(columns, i) - given) : 0;
    const int64_t threshold = sb_lesser((int64_t)((double)kept * columns->to_threshold),
                                        (int64_t)(UINT64_MAX >> columns->alias_bits));
    return (uint64_t)threshold << columns->alias_bits | (uint64_t)alias;
}

/* One set of searches serves columns in rising order. */
SB_INLINE uint64_t column_of(const sb_weight_sums *sums, const capacities *columns, int64_t i,
                             searches *found) {
    const sb_balance none = {0, 0}, before = i > 0 ? sums->running[i - 1] : none,
                     after = sums->running[i];
    uint64_t given = after.deficit - before.deficit;
    int64_t alias = i;
    if (given > 0) {
        alias = first_above(sums, true, before.deficit, &found->donor);
    } else if (after.excess > before.excess) {
        const int64_t last = first_above(sums, false, after.excess - 1, &found->last_filled);
        given = sums->running[last].deficit - after.excess;
        alias = given > 0 ? first_above(sums, true, after.excess, &found->next_donor) : i;
    }
    return column_word(columns, i, given, alias);
}

/* The high half of word * n is a draw's column, and the low half its height in that. */
SB_INLINE int64_t column_for(uint64_t word, int64_t n) {
    return (int64_t)sb_high_product(word, (uint64_t)n);
}

SB_INLINE int64_t item_for(uint64_t word, int64_t n, uint64_t column) {
    const uint64_t alias = column & ((UINT64_C(1) << sb_bit_length((uint64_t)n)) - 1);
    const uint64_t keeps = -(uint64_t)(word * (uint64_t)n < column - alias);
    const uint64_t item = alias ^ (keeps & (alias ^ (uint64_t)column_for(word, n)));
    return alias < (uint64_t)n ? (int64_t)item : (int64_t)SB_NO_PICK;
}
