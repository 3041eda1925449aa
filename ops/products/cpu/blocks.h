/* The product on the CPU, in the manner of Goto and van de Geijn (2008). */
#pragma once

#include <sched.h>
#include <stdatomic.h>

#include "one_row.h"
#include "plan.h"
#include "plugins/cpu/tasks.h"

enum { WORK_BETWEEN_ASKS = 4 * SB_LANES * SB_STEPS_BETWEEN_ASKS }; /* in multiply-adds */

typedef struct {
    const sb_job *job;
    sb_product product;
    plan plan;
    sb_scalar *workers, *group_sums;
    _Atomic int64_t next;               /* item */
    atomic_bool is_taken[SB_MAX_TASKS]; /* by worker */
} work;

/* One block of one problem. */
typedef struct {
    sb_steps problem;
    int64_t first[2];
    block_result result;
} block;

static void find_block(const work *all, int64_t number, block *found) {
    const sb_product *product = &all->product;
    const plan *cut = &all->plan;
    found->first[SB_RIGHT] = number % cut->blocks[SB_RIGHT] * cut->lines[SB_RIGHT];
    number /= cut->blocks[SB_RIGHT];
    found->first[SB_LEFT] = number % cut->blocks[SB_LEFT] * cut->lines[SB_LEFT];
    found->problem = sb_spot_of(product, product->batch, number / cut->blocks[SB_LEFT]).at;
    found->result.type = product->type[SB_RESULT];
    found->result.data = product->data[SB_RESULT] + found->problem.of[SB_RESULT];
    for (int side = 0; side < 2; side++) {
        const sb_span span = product->side[side];
        const int count = sb_fewer(span.count - found->first[side], cut->lines[side]);
        positions *lines = &found->result.lines[side];
        sb_fill(found->result.bias[side], count, 0);
        if (product->data[SB_BIAS] && side == product->biased_side) {
            find_positions(product, span, SB_BIAS, found->first[side], count, lines);
            for (int i = 0; i < count; i++) {
                found->result.bias[side][i] =
                    sb_bias_of(product, side, found->problem.of[SB_BIAS] + lines->at[i]);
            }
        }
        find_positions(product, span, SB_RESULT, found->first[side], count, lines);
    }
}

/* Where a tile's sums lie among its block's. */
static int64_t place_of_tile(const plan *cut, int row, int column) {
    return (int64_t)row * sb_round_up(cut->lines[SB_RIGHT], TILE_COLUMNS) +
           (int64_t)column * TILE_ROWS;
}

/* What a worker knows of its item, and its own part of the workspace. */
typedef struct {
    const sb_product *product;
    const plan *plan;
    sb_scalar *panels[2], *waiting;
    block block;
    positions lines[2], terms[2]; /* in the two factors */
    chain_step step;
    bool resumes;  /* whether the chain began earlier, and waits at level 0 */
    sb_scalar *to; /* a block of sums; NULL for the result */
} worker;

static void pack_lines(const worker *self, int side, int first, int count) {
    pack(self->product, side, &self->block.problem, &self->lines[side], first, count,
         &self->terms[side], self->panels[side]);
}

static void finish_tile(const worker *self, int row, int column, const sb_scalar *start) {
    sb_scalar finished[TILE] SB_CACHE_ALIGNED;
    const int64_t place = place_of_tile(self->plan, row, column);
    const tile_memory tile = {self->panels[SB_LEFT] + (ptrdiff_t)(row % BAND / SB_LANES) * PANEL +
                                  row % SB_LANES,
                              self->panels[SB_RIGHT] + (ptrdiff_t)(column / SB_LANES) * PANEL,
                              start, self->waiting + place, self->to ? self->to + place : finished};
    sum_tile(self->lines[SB_LEFT].count - row, self->lines[SB_RIGHT].count - column, &self->step,
             &tile);
    if (!self->to) {
        write_tile(&self->block.result, row, column, finished);
    }
}

static void sum_tiles(const worker *self) {
    const int rows = self->lines[SB_LEFT].count, columns = self->lines[SB_RIGHT].count;
    pack_lines(self, SB_RIGHT, 0, columns);
    for (int row = 0; row < rows; row += TILE_ROWS) {
        if (row % BAND == 0) {
            pack_lines(self, SB_LEFT, row, sb_fewer(rows - row, BAND));
        }
        for (int column = 0; column < columns; column += TILE_COLUMNS) {
            const sb_scalar *begun = self->waiting + place_of_tile(self->plan, row, column);
            finish_tile(self, row, column, self->resumes ? begun : NULL);
        }
    }
}

/* The tiles start from the row's sums, and have no terms left to add. */
static void sum_one_row(worker *self) {
    const positions *columns = &self->lines[SB_RIGHT];
    sb_scalar sums[MOST_LINES] SB_CACHE_ALIGNED;
    for (int column = 0; column < columns->count; column += SB_LANES) {
        const int across = column % TILE_COLUMNS;
        const sb_scalar *begun = self->waiting + place_of_tile(self->plan, 0, column - across);
        sb_store(sums + column, self->resumes ? sb_load(begun + across) : sb_const(0));
    }
    pack_lines(self, SB_LEFT, 0, 1);
    add_to_row(self->product, &self->block.problem, columns, &self->terms[SB_RIGHT],
               self->panels[SB_LEFT], sums);
    self->step.terms = 0;
    for (int column = 0; column < columns->count; column += TILE_COLUMNS) {
        finish_tile(self, 0, column, sums + column);
    }
}

static void sum_block(worker *self, int64_t first_term) {
    for (int side = 0; side < 2; side++) {
        find_positions(self->product, self->product->terms, side, first_term, self->step.terms,
                       &self->terms[side]);
    }
    if (self->lines[SB_LEFT].count == 1 &&
        suits_one_row(self->product, &self->lines[SB_RIGHT], &self->terms[SB_RIGHT])) {
        sum_one_row(self);
    } else {
        sum_tiles(self);
    }
}

/* Takes 256 terms at a time. Returns false once the host has interrupted the call. */
static bool sum_item(const work *all, int64_t item, worker *self, double *unasked) {
    const sb_product *product = &all->product;
    const plan *cut = &all->plan;
    find_block(all, item / cut->groups, &self->block);
    for (int side = 0; side < 2; side++) {
        find_positions(product, product->side[side], side, self->block.first[side],
                       self->block.result.lines[side].count, &self->lines[side]);
    }
    const int64_t begin = item % cut->groups * cut->group * product->chain;
    const int64_t count = sb_smaller(cut->group * product->chain, product->terms.count - begin);
    const bool is_unbroken = product->chain > SB_CHAIN;
    sb_scalar *const group_sums = cut->groups > 1 ? all->group_sums + item * cut->block_size : NULL;
    for (int64_t chain = 0, done = 0; chain == 0 || done < count; chain++, done += SB_CHAIN) {
        const bool is_last = done + SB_CHAIN >= count;
        const uint64_t taken = is_unbroken ? 0 : sb_levels_taken(chain, is_last);
        self->step = (chain_step){sb_fewer(count - done, SB_CHAIN), taken, cut->block_size};
        self->resumes = is_unbroken && chain > 0;
        self->to =
            is_last ? group_sums : self->waiting + __builtin_popcountll(taken) * cut->block_size;
        *unasked += cost_of(cut->lines[SB_LEFT], cut->lines[SB_RIGHT], self->step.terms);
        sum_block(self, begin + done);
        if (*unasked > WORK_BETWEEN_ASKS) {
            *unasked = 0;
            if (sb_is_interrupted(all->job)) {
                return false;
            }
        }
    }
    return true;
}

/* A core takes the same number in every call if it can, and so finds its panels in its cache. */
static int take_number(work *all) {
    int number = (int)((unsigned)sched_getcpu() % (unsigned)all->plan.workers);
    while (atomic_exchange(&all->is_taken[number], true)) {
        number = (number + 1) % all->plan.workers;
    }
    return number;
}

/* A range of workers. Each has the item of its number, and then any that are left. */
static void take_items(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    (void)task, (void)bad;
    work *all = data;
    worker self;
    double unasked = 0;
    self.product = &all->product;
    self.plan = &all->plan;
    for (; begin < end; begin++) {
        int64_t item = take_number(all);
        self.panels[SB_LEFT] = all->workers + item * all->plan.worker_size;
        self.panels[SB_RIGHT] = self.panels[SB_LEFT] + all->plan.panels_size[SB_LEFT];
        self.waiting = self.panels[SB_RIGHT] + all->plan.panels_size[SB_RIGHT];
        for (; item < all->plan.items; item = all->next++) {
            if (!sum_item(all, item, &self, &unasked)) {
                return;
            }
        }
    }
}

static void add_groups_of_tile(const plan *cut, int rows, int columns, sb_scalar *sums) {
    for (int64_t apart = 1; apart < cut->groups; apart *= 2) {
        for (int64_t group = 0; group + apart < cut->groups; group += 2 * apart) {
            sb_scalar *own = sums + group * cut->block_size;
            for (int row = 0; row < rows; row++, own += TILE_COLUMNS) {
                for (sb_scalar *at = own; at < own + columns; at += SB_LANES) {
                    sb_store(at, sb_load(at) + sb_load(at + apart * cut->block_size));
                }
            }
        }
    }
}

/* A range of the rows of tiles in all blocks. */
static void add_groups(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    (void)task, (void)bad;
    const work *all = data;
    const plan *cut = &all->plan;
    block at;
    for (int64_t index = begin; index < end; index++) {
        const int64_t number = index * TILE_ROWS / cut->lines[SB_LEFT];
        const int row = (int)(index * TILE_ROWS % cut->lines[SB_LEFT]);
        if (index == begin || row == 0) {
            find_block(all, number, &at);
        }
        const int rows = at.result.lines[SB_LEFT].count, columns = at.result.lines[SB_RIGHT].count;
        for (int column = 0; row < rows && column < columns; column += TILE_COLUMNS) {
            sb_scalar *sums = all->group_sums + number * cut->groups * cut->block_size +
                              place_of_tile(cut, row, column);
            add_groups_of_tile(cut, sb_fewer(rows - row, TILE_ROWS),
                               sb_fewer(columns - column, TILE_COLUMNS), sums);
            write_tile(&at.result, row, column, sums);
        }
    }
}

/* Columns lie across the lanes, so they should be many, and neighbours in the result. Returns
 * whether there is anything to do. */
static bool prepare(const sb_job *job, work *all) {
    sb_product *product = &all->product;
    if (!describe(job, product)) {
        return false;
    }
    const sb_span rows = product->side[SB_LEFT], columns = product->side[SB_RIGHT];
    if (sb_smaller(rows.count, columns.count) < SB_LANES
            ? rows.count > columns.count
            : !sb_is_nearer(product, SB_RESULT, columns, rows)) {
        sb_swap_sides(product);
    }
    all->plan = plan_for(product, job);
    return true;
}

static size_t workspace_size(const sb_job *job) {
    work all;
    if (!prepare(job, &all)) {
        return 0;
    }
    const int64_t sums = all.plan.groups > 1 ? all.plan.items * all.plan.block_size : 0;
    return (size_t)(all.plan.workers * all.plan.worker_size + sums) * sizeof(sb_scalar) +
           SB_CACHE_LINE;
}

static sb_code run(const sb_job *job, sb_range_runner *run_ranges) {
    enum { WORTH_A_TASK = 1 << 15 };
    work all;
    if (!prepare(job, &all)) {
        return SB_OK;
    }
    const plan *cut = &all.plan;
    all.job = job;
    all.next = cut->workers;
    memset(all.is_taken, 0, sizeof all.is_taken);
    all.workers =
        (sb_scalar *)((char *)job->workspace + -(uintptr_t)job->workspace % SB_CACHE_LINE);
    all.group_sums = all.workers + cut->workers * cut->worker_size;
    run_ranges(job, cut->workers, WORTH_A_TASK, take_items, &all);
    if (cut->groups > 1) {
        run_ranges(job, cut->items / cut->groups * cut->lines[SB_LEFT] / TILE_ROWS,
                   cut->groups * cut->lines[SB_RIGHT], add_groups, &all);
    }
    return SB_OK;
}
