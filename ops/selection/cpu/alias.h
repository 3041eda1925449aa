/* The alias driver on the CPU. Each pass has the same ranges, and leaves a result for each. */
#pragma once

#include "../alias.h"
#include "../alias_job.h"
#include "weights.h"

enum {
    SUMS_SCRATCH = SB_SEARCH_STRIDE * sizeof(sb_balance),
    WEIGHT_COST = 1,
    COLUMN_COST = 8 /* in elements */
};

typedef struct {
    const sb_weights *weights;
    const sb_weight_sums *sums;
    scale by;
    capacities columns;
    union {
        uint64_t total;
        sb_balance balance;
    } of_task[SB_MAX_TASKS];
} sum_work;

static void find_largest(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    sum_work *work = data;
    double tile[SB_WEIGHT_TILE];
    uint64_t largest = 0;
    (void)bad;
    for (; begin < end; begin += SB_WEIGHT_TILE) {
        const int count = sb_stage_weights(work->weights, begin, end, tile);
        for (int i = 0; i < count; i++) {
            const uint64_t size = size_of_weight(tile[i]);
            largest = size > largest ? size : largest;
        }
    }
    work->of_task[task].total = largest;
}

/* Leaves each mass in place of its item's running excess, where `keeps` is set. */
SB_INLINE uint64_t sum_masses(const sum_work *work, int64_t begin, int64_t end, bool keeps) {
    const scale by = work->by;
    sb_balance *running = work->sums->running;
    double tile[SB_WEIGHT_TILE];
    uint64_t total = 0;
    for (; begin < end; begin += SB_WEIGHT_TILE) {
        const int count = sb_stage_weights(work->weights, begin, end, tile);
        for (int i = 0; i < count; i++) {
            const uint64_t mass = mass_of(tile[i], by);
            total += mass;
            if (keeps) {
                running[begin + i].excess = mass;
            }
        }
    }
    return total;
}

static void sum_roughly(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    (void)bad;
    ((sum_work *)data)->of_task[task].total = sum_masses(data, begin, end, false);
}

static void sum_finely(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    (void)bad;
    ((sum_work *)data)->of_task[task].total = sum_masses(data, begin, end, true);
}

SB_INLINE sb_balance add_balances(const sum_work *work, sb_balance sum, int64_t begin, int64_t end,
                                  bool keeps) {
    const capacities columns = work->columns;
    sb_balance *running = work->sums->running;
    for (int64_t i = begin; i < end; i++) {
        const sb_balance own = balance_of(running[i].excess, capacity_of(&columns, i));
        sum = (sb_balance){sum.deficit + own.deficit, sum.excess + own.excess};
        if (keeps) {
            running[i] = sum;
        }
    }
    return sum;
}

/* No range starts from the last one's sum. */
static void sum_balances(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    sum_work *work = data;
    (void)bad;
    work->of_task[task].balance =
        add_balances(work, (sb_balance){0}, begin, end < work->sums->n ? end : begin, false);
}

static void run_balances(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const sum_work *work = data;
    (void)bad;
    add_balances(work, work->of_task[task].balance, begin, end, true);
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
    const int64_t n = sums->n;
    sb_weight_totals *totals = sums->totals;
    sum_work work;
    work.weights = weights;
    work.sums = sums;
    *totals = (sb_weight_totals){0};
    const size_t tasks = runner(job, n, WEIGHT_COST, find_largest, &work);
    for (size_t task = 0; task < tasks; task++) {
        const uint64_t size = work.of_task[task].total;
        totals->largest = size > totals->largest ? size : totals->largest;
    }
    if (!can_draw_from(totals)) {
        return 0;
    }
    work.by = scale_of(rough_power(totals, n));
    totals->rough = total_of(&work, runner(job, n, WEIGHT_COST, sum_roughly, &work));
    work.by = scale_of(fine_power(totals, n));
    totals->mass = total_of(&work, runner(job, n, WEIGHT_COST, sum_finely, &work));
    work.columns = capacities_of(totals, n);
    runner(job, n, WEIGHT_COST, sum_balances, &work);
    sb_balance before = {0};
    for (size_t task = 0; task < tasks; task++) {
        const sb_balance own = work.of_task[task].balance;
        work.of_task[task].balance = before;
        before = (sb_balance){before.deficit + own.deficit, before.excess + own.excess};
    }
    runner(job, n, WEIGHT_COST, run_balances, &work);
    memset(sums->running + n, 0xFF, SUMS_SCRATCH);
    return 0;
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
    runner(job, table->sums.n, COLUMN_COST, write_columns, (void *)table);
    return 0;
}
