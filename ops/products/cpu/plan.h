/* How the CPU's threads share a product. An item is one group of chains for one block of the
 * result. A thread packs what its item reads by itself, so threads never wait for each other. */
#pragma once

#include "tiles.h"

/* A block's columns stay in the second-level cache, while its rows pass by a band at a time. */
enum { MOST_COLUMNS = SB_LANES < 8 ? 40 * TILE_PANELS : MOST_LINES / 16 * SB_LANES, BAND = 64 };
enum { ROW_UNIT = SB_LANES > TILE_ROWS ? SB_LANES : TILE_ROWS };

typedef struct {
    int lines[2];      /* of a block, by side */
    int64_t blocks[2]; /* along each side */
    int64_t group, groups, items;
    int workers;
    /* In elements. A worker has panels for both sides, then a block of waiting sums for each
     * level. Where there are several groups, a block of sums for each item follows the workers. */
    int64_t block_size, panels_size[2], worker_size;
} plan;

/* In multiply-adds, of which packing an element takes as long as a few registers. */
static double cost_of(int64_t rows, int64_t columns, int64_t terms) {
    enum { PACKING = 2 * SB_LANES, WRITING = 32 };
    const double area = (double)rows * (double)columns;
    return (double)terms * (area + PACKING * (double)(rows + columns)) + WRITING * area;
}

static plan plan_with(const sb_product *product, const int64_t pieces[2], int64_t group) {
    plan made = {.group = group, .groups = sb_pieces(sb_chains(product), group)};
    for (int side = 0; side < 2; side++) {
        const int64_t count = product->side[side].count;
        made.lines[side] =
            sb_round_up((int)sb_pieces(count, pieces[side]), side ? SB_LANES : ROW_UNIT);
        made.blocks[side] = sb_pieces(count, made.lines[side]);
    }
    made.items = product->batch.count * made.blocks[0] * made.blocks[1] * made.groups;
    return made;
}

/* Starts from the largest items, and cuts their longest side while that may help. */
static plan quickest_plan(const sb_product *product, int threads) {
    const int64_t rows = product->side[SB_LEFT].count, columns = product->side[SB_RIGHT].count;
    int64_t pieces[2] = {sb_pieces(rows, MOST_LINES), sb_pieces(columns, MOST_COLUMNS)};
    plan best = plan_with(product, pieces, INT64_C(1) << sb_levels_for(sb_chains(product)));
    /* Some thread is always slow or late, and the others wait for a part of its last item. */
    const double straggling = threads > 1 ? 0.3 : 0;
    double least = HUGE_VAL;
    for (plan next = best;;) {
        const int64_t terms = sb_smaller(next.group * product->chain, product->terms.count);
        const double cost = ((double)sb_pieces(next.items, threads) + straggling) *
                            cost_of(sb_smaller(next.lines[0], rows), next.lines[1], terms);
        if (cost < 0.98 * least) {
            least = cost;
            best = next;
        }
        const int side = next.lines[SB_RIGHT] > next.lines[SB_LEFT];
        const bool cuts_terms = next.group > 1 && terms > INT64_C(4) * next.lines[side];
        if (threads == 1 || next.items >= INT64_C(8) * threads ||
            (!cuts_terms && next.lines[side] <= TILE_COLUMNS + ROW_UNIT)) {
            return best;
        }
        pieces[side] += cuts_terms ? 0 : 1;
        next = plan_with(product, pieces, cuts_terms ? next.group / 2 : next.group);
    }
}

static plan plan_for(const sb_product *product, const sb_job *job) {
    enum { WORTH_A_THREAD = SB_LANES << 16 };
    const double shares =
        (double)product->batch.count *
        cost_of(product->side[SB_LEFT].count, product->side[SB_RIGHT].count, product->terms.count) /
        WORTH_A_THREAD;
    const int most = sb_fewer(job->threads, SB_MAX_TASKS);
    const int threads = shares < most ? (int)shares + 1 : most;
    plan made = quickest_plan(product, threads);
    const int levels =
        product->chain > SB_CHAIN ? 1 : sb_levels_for(sb_smaller(made.group, sb_chains(product)));
    made.workers = sb_fewer(made.items, threads);
    made.block_size =
        (int64_t)made.lines[SB_LEFT] * sb_round_up(made.lines[SB_RIGHT], TILE_COLUMNS);
    made.panels_size[SB_LEFT] = (int64_t)sb_fewer(made.lines[SB_LEFT], BAND) / SB_LANES * PANEL;
    made.panels_size[SB_RIGHT] = (int64_t)made.lines[SB_RIGHT] / SB_LANES * PANEL;
    made.worker_size = made.panels_size[0] + made.panels_size[1] + levels * made.block_size;
    return made;
}
