/* The running sums of an alias table at the end of each block of items. A few draws need no more:
 * they search the blocks, and then sum one block's items again. */
#pragma once

#include "../alias.h"
#include "weights.h"

enum { BLOCK_ITEMS = 32 };

/* A search mostly waits for memory, so this many go side by side. */
enum { SEARCHES = 32 };

typedef struct {
    sb_weights weights;
    scale by;
    capacities columns;
    sb_weight_sums ends; /* with an entry for each block */
} weight_blocks;

static inline int64_t block_count(int64_t n) {
    return (n + BLOCK_ITEMS - 1) / BLOCK_ITEMS;
}

/* For weights whose totals are known. The blocks' sums lie where the items' would. */
static inline weight_blocks blocks_of(const sb_weights *weights, const sb_weight_sums *sums) {
    return (weight_blocks){*weights,
                           scale_of(fine_power(sums->totals, sums->n)),
                           capacities_of(sums->totals, sums->n),
                           {block_count(sums->n), sums->totals, sums->running}};
}

/* Stages the next blocks before `end`, with zeros after the last item. Returns how many. */
static int stage_blocks(const sb_weights *weights, int64_t first, int64_t end, double *tile) {
    const int count = sb_stage_weights(weights, first * BLOCK_ITEMS,
                                       sb_lesser(end * BLOCK_ITEMS, weights->n), tile);
    for (int i = count; i % BLOCK_ITEMS != 0; i++) {
        tile[i] = 0;
    }
    return (int)block_count(count);
}

/* mass_of() in each lane. */
SB_INLINE sb_word masses_of(sb_real weights, scale by) {
#if SB_LANES == 1
    return mass_of(weights, by);
#elif defined SB_ISA_AVX2 /* which has no such conversion, but whose long shifts give 0 */
    const sb_word bits = sb_as_word(weights * by.first * by.second);
    return (sb_word)_mm256_srlv_epi64((__m256i)(bits << 11 | SB_SIGN_BIT),
                                      (__m256i)(1023 + 63 - (bits >> 52)));
#else
    return (sb_word) __builtin_convertvector(weights * by.first * by.second, sb_int);
#endif
}

typedef struct {
    union {
        uint64_t items[BLOCK_ITEMS];
        sb_word lanes[BLOCK_ITEMS / SB_LANES];
    } deficits, excesses;
} block_balances;

/* balance_of() for each item. Those zeros get deficits too, which no search reads. */
SB_INLINE void find_balances(const weight_blocks *all, int64_t block,
                             const double *restrict weights, block_balances *restrict own) {
    const scale by = all->by;
    const capacities columns = all->columns;
    const sb_real larger = sb_const(columns.larger - block * BLOCK_ITEMS);
    SB_UNROLL
    for (int i = 0; i < BLOCK_ITEMS; i += SB_LANES) {
        const sb_word capacity = columns.least + (sb_as_word(sb_count_from(i) - larger) >> 63);
        const sb_word gap = masses_of(sb_load(weights + i), by) - capacity;
        const sb_word lacks = -(gap >> 63);
        own->deficits.lanes[i / SB_LANES] = -gap & lacks;
        own->excesses.lanes[i / SB_LANES] = gap & ~lacks;
    }
}

static inline sb_balance sum_before(const weight_blocks *all, int64_t block) {
    return block > 0 ? all->ends.running[block - 1] : (sb_balance){0};
}

/* Goes on from `sum`, and leaves the sum with each of the block's items. Returns the last. */
static sb_balance run_through_block(const weight_blocks *all, int64_t block, sb_balance sum,
                                    sb_balance *running) {
    SB_CACHE_ALIGNED double weights[BLOCK_ITEMS];
    block_balances own;
    stage_blocks(&all->weights, block, block + 1, weights);
    find_balances(all, block, weights, &own);
    for (int i = 0; i < BLOCK_ITEMS; i++) {
        sum = (sb_balance){sum.deficit + own.deficits.items[i], sum.excess + own.excesses.items[i]};
        running[i] = sum;
    }
    return sum;
}

SB_INLINE void prefetch_block(const weight_blocks *all, int64_t block) {
    const sb_plane plane = all->weights.plane;
    __builtin_prefetch(all->ends.running + block - 1);
    for (int i = 0; i <= BLOCK_ITEMS; i += BLOCK_ITEMS / 4) {
        __builtin_prefetch(plane.data + (block * BLOCK_ITEMS + i) * plane.stride);
    }
}

/* One call of first_above(), for one of several columns. */
typedef struct {
    int column;
    uint64_t value;
    int64_t item;     /* that it finds */
    uint64_t deficit; /* the running one at that item */
} block_search;

SB_INLINE void search_blocks(const weight_blocks *all, bool of_excess, block_search *each,
                             int count) {
    int64_t blocks[SEARCHES] = {0};
    for (int64_t left = all->ends.n; left > 1; left -= left / 2) {
        const sb_balance *middle = all->ends.running + left / 2 - 1;
        for (int i = 0; i < count; i++) {
            blocks[i] +=
                left / 2 & -(int64_t)is_within(middle + blocks[i], of_excess, each[i].value);
        }
    }
    for (int i = 0; i < count; i++) {
        prefetch_block(all, blocks[i]);
    }
    for (int i = 0; i < count; i++) {
        sb_balance running[BLOCK_ITEMS];
        run_through_block(all, blocks[i], sum_before(all, blocks[i]), running);
        const sb_weight_sums items = {
            sb_lesser(all->weights.n - blocks[i] * BLOCK_ITEMS, BLOCK_ITEMS), NULL, running};
        const int64_t at = first_above(&items, of_excess, each[i].value, &(int64_t){-1});
        each[i].item = blocks[i] * BLOCK_ITEMS + at;
        each[i].deficit = running[at].deficit;
    }
}

/* column_of() for up to SEARCHES items. */
static inline void find_columns(const weight_blocks *all, const int64_t *items, int count,
                                uint64_t *words) {
    block_search last_filled[SEARCHES], donors[SEARCHES];
    uint64_t given[SEARCHES];
    int with_excess = 0, lacking = 0;
    for (int i = 0; i < count; i++) {
        prefetch_block(all, items[i] / BLOCK_ITEMS);
    }
    for (int i = 0; i < count; i++) {
        const int64_t block = items[i] / BLOCK_ITEMS, at = items[i] % BLOCK_ITEMS;
        sb_balance running[1 + BLOCK_ITEMS];
        running[0] = sum_before(all, block);
        run_through_block(all, block, running[0], running + 1);
        const sb_balance before = running[at], after = running[at + 1];
        words[i] = column_word(&all->columns, items[i], 0, items[i]);
        given[i] = after.deficit - before.deficit;
        donors[lacking] = (block_search){i, before.deficit};
        lacking += given[i] > 0;
        last_filled[with_excess] = (block_search){i, after.excess - 1};
        with_excess += after.excess > before.excess;
    }
    search_blocks(all, false, last_filled, with_excess);
    for (const block_search *last = last_filled; last < last_filled + with_excess; last++) {
        const uint64_t excess = last->value + 1;
        given[last->column] = last->deficit - excess;
        donors[lacking] = (block_search){last->column, excess};
        lacking += last->deficit > excess;
    }
    search_blocks(all, true, donors, lacking);
    for (const block_search *donor = donors; donor < donors + lacking; donor++) {
        const int i = donor->column;
        words[i] = column_word(&all->columns, items[i], given[i], donor->item);
    }
}
