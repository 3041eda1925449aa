/* Draws with replacement, on the CPU. */
#pragma once

#include "../choice_job.h"
#include "blocks.h"
#include "region.h"

typedef struct {
    uint64_t words[2 * (TILE + SB_DRAW_SLACK)];
} tile_blocks;

/* Returns each element's word, which lie in `blocks`. */
static const uint64_t *draw_words(const sb_job *job, const pick_tile *tile, tile_blocks *blocks) {
    if (tile->in_line) {
        const int64_t lead = tile->logical[0] % 2;
        sb_draw_blocks(key_in(job, tile, 0), tile->logical[0] / 2, (lead + tile->count + 1) / 2,
                       blocks);
        return blocks->words + lead;
    }
    uint64_t seeds[TILE], streams[TILE], counters[TILE];
    for (int i = 0; i < sb_round_up(tile->count, SB_SCATTERED_STEP); i++) {
        const int own = i < tile->count ? i : 0;
        const sb_draw_key key = sb_pairs_of(key_in(job, tile, own));
        seeds[i] = key.seed;
        streams[i] = key.stream;
        counters[i] = (uint64_t)tile->logical[own] / 2;
    }
    sb_draw_scattered(seeds, streams, counters, 0, tile->count, blocks);
    for (int64_t i = 0; i < tile->count; i++) {
        blocks->words[i] = blocks->words[2 * i + tile->logical[i] % 2];
    }
    return blocks->words;
}

static void pick_evenly(const sb_job *job, const void *method, pick_tile *tile) {
    const int64_t n = *(const int64_t *)method;
    const int count = tile->count;
    tile_blocks blocks;
    const uint64_t *words = draw_words(job, tile, &blocks);
    for (int i = 0; i < count; i++) {
        tile->picks[i] =
            __builtin_expect(is_settled(words[i], (uint64_t)n), 1)
                ? (int64_t)sb_high_product(words[i], (uint64_t)n)
                : bounded(key_in(job, tile, i), (uint64_t)logical_in(tile, i), words[i], n);
    }
}

static int sb_draw_evenly(const sb_job *job, int64_t n, sb_runner runner) {
    return fill_region(job, pick_evenly, &n, runner);
}

static void pick_from_table(const sb_job *job, const void *method, pick_tile *tile) {
    enum { AHEAD = 48 };
    const sb_table_job *table = method;
    const sb_plane columns = table->columns;
    const int64_t n = table->weights.n;
    const int count = tile->count;
    tile_blocks blocks;
    const uint64_t *words = draw_words(job, tile, &blocks);
    for (int i = 0; !columns.packed && i < count; i++) {
        tile->picks[i] = item_for(words[i], n, sb_read_word(columns, column_for(words[i], n)));
    }
    for (int i = -AHEAD; columns.packed && i < count; i++) {
        if (i + AHEAD < count) {
            __builtin_prefetch(columns.data + column_for(words[i + AHEAD], n) * columns.stride);
        }
        if (i >= 0) {
            tile->picks[i] = item_for(words[i], n, sb_read_word(columns, column_for(words[i], n)));
        }
    }
}

static void pick_from_blocks(const sb_job *job, const void *method, pick_tile *tile) {
    const weight_blocks *all = method;
    const int64_t n = all->weights.n;
    tile_blocks blocks;
    const uint64_t *words = draw_words(job, tile, &blocks);
    uint64_t columns[TILE];
    for (int i = 0; i < tile->count; i++) {
        tile->picks[i] = column_for(words[i], n);
    }
    for (int i = 0; i < tile->count; i += SEARCHES) {
        find_columns(all, tile->picks + i, sb_fewer(tile->count - i, SEARCHES), columns + i);
    }
    for (int i = 0; i < tile->count; i++) {
        tile->picks[i] = item_for(words[i], n, columns[i]);
    }
}

static int sb_draw_by_alias(const sb_job *job, const sb_table_job *table, sb_runner runner) {
    if (!table->sums.totals || table->columns.data) { /* the table was given, or has been made */
        return fill_region(job, pick_from_table, table, runner);
    }
    if (!can_draw_from(table->sums.totals)) {
        return fill_region(job, NULL, NULL, runner);
    }
    const weight_blocks all = blocks_of(&table->weights, &table->sums);
    return fill_region(job, pick_from_blocks, &all, runner);
}
