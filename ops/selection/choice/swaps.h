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
    bool unshared; /* n is k, so each place has a list of its own */
} swap_lists;

/* Fibonacci hashing. */
SB_INLINE uint32_t *head_for(const swap_lists *lists, int64_t place) {
    const uint64_t hash = (uint64_t)place * UINT64_C(0x9E3779B97F4A7C15);
    return lists->heads +
           (lists->unshared ? (uint64_t)place : sb_high_product(hash, (uint64_t)lists->k));
}

/* Swap i brought what lay at place i, so this follows the item back to where it began. At each
 * place it looks for the last earlier swap with that target, on a list that may be in any order. It
 * is one loop, so that the threads of a warp do not wait for each other at the end of each list. */
SB_INLINE int64_t item_of_swap(const swap_lists *lists, int64_t j) {
    int64_t place = lists->targets[j], before = j, last = -1;
    for (const uint32_t *link = head_for(lists, place);;) {
        const uint32_t i = *link;
        if (i != END_OF_LIST) {
            const bool later = i < before && i > last;
            last = later && (lists->unshared || lists->targets[i] == place) ? i : last;
            link = lists->next + i;
        } else if (last >= 0) {
            place = before = last;
            last = -1;
            link = head_for(lists, place);
        } else {
            return place;
        }
    }
}
