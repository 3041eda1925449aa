/* Even draws without replacement, by Fisher and Yates: with the items in a row, draw j swaps place
 * j with a uniform one from j on, and takes what then lies at j.
 *
 * The row is never made, as n may be far above the number of draws, k. A place holds what the last
 * swap to reach it brought, or else its own number. Swaps are found by their target in k lists. */
#pragma once

#include "../bounded.h"

SB_INLINE int64_t target_of_swap(sb_key key, int64_t j, uint64_t word, int64_t n) {
    return j + bounded(key, (uint64_t)j, word, n - j);
}

#define END_OF_LIST UINT32_MAX

typedef struct {
    int64_t k;
    int64_t *targets;
    uint32_t *heads, *next;
} swap_lists;

/* Fibonacci hashing. */
SB_INLINE uint32_t *head_for(const swap_lists *lists, int64_t place) {
    return lists->heads +
           sb_high_product((uint64_t)place * UINT64_C(0x9E3779B97F4A7C15), (uint64_t)lists->k);
}

/* The last swap before `before` whose target is `place`, or -1. A list may be in any order. */
SB_INLINE int64_t last_swap_to(const swap_lists *lists, int64_t place, int64_t before) {
    int64_t last = -1;
    for (uint32_t j = *head_for(lists, place); j != END_OF_LIST; j = lists->next[j]) {
        last = lists->targets[j] == place && j < before && j > last ? j : last;
    }
    return last;
}

/* Swap i brought what lay at place i, so this follows the item back to where it began. */
SB_INLINE int64_t item_of_swap(const swap_lists *lists, int64_t j) {
    int64_t place = lists->targets[j];
    for (j = last_swap_to(lists, place, j); j >= 0; j = last_swap_to(lists, place, j)) {
        place = j;
    }
    return place;
}
