/* The alias driver on the CPU. Threads share out the blocks of each pass. The sums that it leaves
 * are those of blocks.h, and only a table has them for every item. */
#pragma once

#include "../alias_job.h"
#include "blocks.h"

enum {
    /* The last block's zeros, and what a search that walks needs. */
    SUMS_SCRATCH = (BLOCK_ITEMS + SB_SEARCH_STRIDE) * sizeof(sb_balance),
    TILE_BLOCKS = SB_WEIGHT_TILE / BLOCK_ITEMS,
    BLOCK_COST = BLOCK_ITEMS / 2,
    COLUMN_COST = 8 /* in elements */
};

typedef struct {
    weight_blocks blocks;
    union {
        uint64_t total;
        sb_balance balance;
    } of_task[SB_MAX_TASKS];
} sum_work;

static void find_largest(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    sum_work *work = data;
    SB_CACHE_ALIGNED double tile[SB_WEIGHT_TILE];
    sb_real largest = sb_const(0);
    sb_mask valid = sb_splat_mask(true);
    (void)bad;
    for (; begin < end; begin += TILE_BLOCKS) {
        const int count = BLOCK_ITEMS * stage_blocks(&work->blocks.weights, begin, end, tile);
        for (int i = 0; i < count; i += SB_LANES) {
            const sb_real weights = sb_load(tile + i);
            valid &= weights >= 0;
            largest = sb_max(weights, largest);
        }
    }
    uint64_t size = 0;
    sb_store(tile, sb_select(valid, largest, sb_nan()));
    for (int lane = 0; lane < SB_LANES; lane++) {
        size = size_of_weight(tile[lane]) > size ? size_of_weight(tile[lane]) : size;
    }
    work->of_task[task].total = size;
}

static void sum_masses(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    sum_work *work = data;
    const scale by = work->blocks.by;
    SB_CACHE_ALIGNED double tile[SB_WEIGHT_TILE];
    sb_word totals = sb_splat_word(0);
    (void)bad;
    for (; begin < end; begin += TILE_BLOCKS) {
        const int count = BLOCK_ITEMS * stage_blocks(&work->blocks.weights, begin, end, tile);
        for (int i = 0; i < count; i += SB_LANES) {
            totals += masses_of(sb_load(tile + i), by);
        }
    }
    uint64_t lanes[SB_LANES];
    memcpy(lanes, &totals, sizeof lanes);
    work->of_task[task].total = 0;
    for (int lane = 0; lane < SB_LANES; lane++) {
        work->of_task[task].total += lanes[lane];
    }
}

/* Gives each block the sum of its own items. */
static void sum_balances(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const weight_blocks all = ((const sum_work *)data)->blocks;
    SB_CACHE_ALIGNED double tile[SB_WEIGHT_TILE];
    (void)task, (void)bad;
    for (; begin < end; begin += TILE_BLOCKS) {
        const int count = stage_blocks(&all.weights, begin, end, tile);
        for (int64_t at = 0; at < count; at++) {
            block_balances own;
            sb_balance sum = {0};
            find_balances(&all, begin + at, tile + at * BLOCK_ITEMS, &own);
            for (int i = 0; i < BLOCK_ITEMS; i++) {
                sum = (sb_balance){sum.deficit + own.deficits.items[i],
                                   sum.excess + own.excesses.items[i]};
            }
            all.ends.running[begin + at] = sum;
        }
    }
}

static uint64_t total_of(const sum_work *work, size_t tasks) {
    uint64_t total = 0;
    for (size_t task = 0; task < tasks; task++) {
        total += work->of_task[task].total;
    }
    return total;
}

static int sb_sum_weights(const sb_job *job, const sb_weights *weights, const sb_weight_sums *sums,
                          sb_runner runner) {
    const int64_t n = sums->n, blocks = block_count(n);
    sb_weight_totals *totals = sums->totals;
    sum_work work;
    work.blocks.weights = *weights;
    *totals = (sb_weight_totals){0};
    const size_t tasks = runner(job, blocks, BLOCK_COST, find_largest, &work);
    for (size_t task = 0; task < tasks; task++) {
        const uint64_t size = work.of_task[task].total;
        totals->largest = size > totals->largest ? size : totals->largest;
    }
    if (!can_draw_from(totals)) {
        return 0;
    }
    work.blocks.by = scale_of(rough_power(totals, n));
    totals->rough = total_of(&work, runner(job, blocks, BLOCK_COST, sum_masses, &work));
    work.blocks.by = scale_of(fine_power(totals, n));
    totals->mass = total_of(&work, runner(job, blocks, BLOCK_COST, sum_masses, &work));
    work.blocks = blocks_of(weights, sums);
    runner(job, blocks, BLOCK_COST, sum_balances, &work);
    sb_balance sum = {0};
    for (sb_balance *own = sums->running; own < sums->running + blocks; own++) {
        *own = sum = (sb_balance){sum.deficit + own->deficit, sum.excess + own->excess};
    }
    return 0;
}

static void note_start(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    sum_work *work = data;
    (void)end, (void)bad;
    work->of_task[task].balance = sum_before(&work->blocks, begin);
}

static void run_balances(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const sum_work *work = data;
    sb_balance sum = work->of_task[task].balance;
    (void)bad;
    for (int64_t block = begin; block < end; block++) {
        sum = run_through_block(&work->blocks, block, sum,
                                work->blocks.ends.running + block * BLOCK_ITEMS);
    }
}

/* The items' sums overwrite the blocks', so each task first notes where it starts. */
static void sum_every_item(const sb_job *job, const sb_table_job *table, sb_runner runner) {
    sum_work work;
    work.blocks = blocks_of(&table->weights, &table->sums);
    runner(job, work.blocks.ends.n, BLOCK_COST, note_start, &work);
    runner(job, work.blocks.ends.n, BLOCK_COST, run_balances, &work);
    memset(table->sums.running + table->sums.n, 0xFF, SB_SEARCH_STRIDE * sizeof(sb_balance));
}

/* Those with a deficit go first, or the branch between the two kinds would often
 * be mispredicted. */
static void list_by_kind(const sb_balance *running, int64_t first, int count,
                         int kinds[2][SB_WEIGHT_TILE], int *lacking) {
    uint64_t before = first > 0 ? running[first - 1].deficit : 0;
    int found = 0;
    for (int i = 0; i < count; i++) {
        kinds[0][found] = kinds[1][i - found] = i;
        found += running[first + i].deficit > before;
        before = running[first + i].deficit;
    }
    *lacking = found;
}

static void make_columns(const sb_table_job *job, int64_t begin, int64_t end) {
    const sb_table_job table = *job;
    const capacities columns = capacities_of(table.sums.totals, table.sums.n);
    searches found = new_searches();
    int kinds[2][SB_WEIGHT_TILE], lacking = 0;
    for (; begin < end; begin += SB_WEIGHT_TILE) {
        const int count = sb_fewer(end - begin, SB_WEIGHT_TILE);
        list_by_kind(table.sums.running, begin, count, kinds, &lacking);
        for (int at = 0; at < count; at++) {
            const int64_t i = begin + (at < lacking ? kinds[0][at] : kinds[1][at - lacking]);
            sb_write_word(table.columns, i, column_of(&table.sums, &columns, i, &found));
        }
    }
}

static void write_columns(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const sb_table_job table = *(const sb_table_job *)data;
    const bool valid = can_draw_from(table.sums.totals);
    (void)task;
    if (valid) {
        make_columns(&table, begin, end);
    }
    for (int64_t i = begin; !valid && i < end; i++) {
        sb_write_word(table.columns, i, BAD_WORD);
    }
    for (int64_t i = begin; table.copy.data && i < end; i++) {
        sb_write_word(table.copy, i,
                      valid ? size_of_weight(sb_weight_at(&table.weights, i)) : BAD_WORD);
    }
    sb_tally_add(bad, table.copy.data && !valid && begin == 0, 0);
}

static int sb_write_table(const sb_job *job, const sb_table_job *table, sb_runner runner) {
    if (can_draw_from(table->sums.totals)) {
        sum_every_item(job, table, runner);
    }
    runner(job, table->sums.n, COLUMN_COST, write_columns, (void *)table);
    return 0;
}
