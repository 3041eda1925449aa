/* The product on the CPU, in the manner of Goto and van de Geijn (2008). The kernel defines
 * describe(). */
#pragma once

#include <stdatomic.h>

#include "one_row.h"
#include "plan.h"
#include "plugins/cpu/tasks.h"

typedef struct {
    const sb_job *job;
    sb_product product;
    plan plan;
    sb_scalar *workers, *group_sums;
    _Atomic int64_t next; /* item */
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

/* Sums up to 256 terms for every tile of a block, into `to`, or else into the result. If it
 * `resumes` a chain, that waits at level 0. */
static void sum_block(const work *all, const block *at, const positions lines[2], int64_t first_term,
                      chain_step step, bool resumes, sb_scalar *memory, sb_scalar *to) {
    const sb_product *product = &all->product;
    const int rows = lines[SB_LEFT].count, columns = lines[SB_RIGHT].count;
    sb_scalar *const a = memory, *const b = a + all->plan.panels_size[SB_LEFT];
    const sb_scalar *const waiting = b + all->plan.panels_size[SB_RIGHT];
    sb_scalar finished[TILE] SB_CACHE_ALIGNED, row_sums[MOST_LINES] SB_CACHE_ALIGNED;
    positions terms[2];
    for (int side = 0; side < 2; side++) {
        find_positions(product, product->terms, side, first_term, step.terms, &terms[side]);
    }
    const bool is_one_row = rows == 1 && suits_one_row(product, &lines[SB_RIGHT], &terms[SB_RIGHT]);
    if (is_one_row) {
        pack(product, SB_LEFT, &at->problem, &lines[SB_LEFT], 0, 1, &terms[SB_LEFT], a);
        for (int column = 0; column < columns; column += SB_LANES) {
            const int across = column % TILE_COLUMNS;
            const sb_scalar *own = waiting + place_of_tile(&all->plan, 0, column - across) + across;
            sb_store(row_sums + column, resumes ? sb_load(own) : sb_const(0));
        }
        add_to_row(product, &at->problem, &lines[SB_RIGHT], &terms[SB_RIGHT], a, row_sums);
        step.terms = 0;
    } else {
        pack(product, SB_RIGHT, &at->problem, &lines[SB_RIGHT], 0, columns, &terms[SB_RIGHT], b);
    }
    for (int row = 0; row < rows; row += TILE_ROWS) {
        if (row % BAND == 0 && !is_one_row) {
            pack(product, SB_LEFT, &at->problem, &lines[SB_LEFT], row, sb_fewer(rows - row, BAND),
                 &terms[SB_LEFT], a);
        }
        const sb_scalar *own_rows = a + (ptrdiff_t)(row % BAND / SB_LANES) * PANEL + row % SB_LANES;
        for (int column = 0; column < columns; column += TILE_COLUMNS) {
            const int64_t place = place_of_tile(&all->plan, row, column);
            const sb_scalar *start = is_one_row ? row_sums + column : resumes ? waiting + place : NULL;
            const tile_memory tile = {own_rows, b + (ptrdiff_t)(column / SB_LANES) * PANEL, start,
                                      waiting + place, to ? to + place : finished};
            sum_tile(rows - row, columns - column, &step, &tile);
            if (!to) {
                write_tile(&at->result, row, column, finished);
            }
        }
    }
}

/* Returns false once the host has interrupted the call. `unasked` counts multiply-adds. */
static bool sum_item(const work *all, int64_t item, sb_scalar *memory, double *unasked) {
    const sb_product *product = &all->product;
    const plan *cut = &all->plan;
    block at;
    positions lines[2];
    find_block(all, item / cut->groups, &at);
    for (int side = 0; side < 2; side++) {
        find_positions(product, product->side[side], side, at.first[side],
                       at.result.lines[side].count, &lines[side]);
    }
    const int64_t begin = item % cut->groups * cut->group * product->chain;
    const int64_t count = sb_smaller(cut->group * product->chain, product->terms.count - begin);
    const bool is_unbroken = product->chain > SB_CHAIN;
    sb_scalar *const waiting = memory + cut->panels_size[SB_LEFT] + cut->panels_size[SB_RIGHT];
    for (int64_t chain = 0, done = 0; chain == 0 || done < count; chain++, done += SB_CHAIN) {
        const bool is_last = done + SB_CHAIN >= count;
        const chain_step step = {sb_fewer(count - done, SB_CHAIN),
                                 is_unbroken ? 0 : sb_levels_taken(chain, is_last),
                                 cut->block_size};
        sb_scalar *to = !is_last ? waiting + __builtin_popcountll(step.taken) * cut->block_size
                        : cut->groups > 1 ? all->group_sums + item * cut->block_size
                                          : NULL;
        sum_block(all, &at, lines, begin + done, step, is_unbroken && chain > 0, memory, to);
        *unasked += cost_of(cut->lines[SB_LEFT], cut->lines[SB_RIGHT], step.terms);
        if (*unasked > 4.0 * SB_LANES * SB_STEPS_BETWEEN_ASKS) {
            *unasked = 0;
            if (sb_is_interrupted(all->job)) {
                return false;
            }
        }
    }
    return true;
}

/* A range of workers, each with its own part of the workspace. */
static void take_items(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    (void)task, (void)end, (void)bad;
    work *all = data;
    double unasked = 0;
    for (int64_t item; (item = all->next++) < all->plan.items;) {
        if (!sum_item(all, item, all->workers + begin * all->plan.worker_size, &unasked)) {
            return;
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
    all.next = 0;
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
