/* Segments along the run axis, where neighbours share a Philox block and a key. */
#pragma once

#include "plugins/cpu/walk.h"
#include "results.h"

/* A segment this long is a tile by itself; shorter ones share tiles and registers. */
enum { LONG_SEGMENT = 32 * SB_PER_BLOCK };

static int blocks_of(const tile_segment *segment) {
    return (lead_of(segment) + segment->length + SB_PER_BLOCK - 1) / SB_PER_BLOCK;
}

/* Takes up to `available` segments, each at its place within whole blocks. Returns how many. */
static int fill_tile(const element_work *work, sb_walk *walk, int64_t available,
                     element_tile *tile) {
    const sb_job *job = work->job;
    const int most = sb_fewer(available, work->piece < LONG_SEGMENT ? MAX_SEGMENTS : 1);
    int count = 0, used = 0;
    do {
        tile_segment *segment = &tile->segments[count];
        segment->key = sb_draw_key_at(job, walk->offset[SB_SLOT_KEYS]);
        segment->logical = work->origin + walk->offset[SB_SLOT_LOGICAL];
        segment->length =
            sb_fewer(job->loop->axes[work->axis].extent - walk->position[work->axis], work->piece);
        segment->start = used + lead_of(segment);
        memcpy(segment->offset, walk->offset, sizeof segment->offset);
        used += blocks_of(segment) * SB_PER_BLOCK;
        sb_walk_next(walk);
    } while (++count < most && used + work->piece <= TILE);
    tile->segment_count = count;
    tile->arrays.count = used;
    return count;
}

static void draw_many_segments(const element_tile *tile, int draw_count, draw_array *draws) {
    uint64_t seeds[TILE_BLOCKS], streams[TILE_BLOCKS], counters[TILE_BLOCKS];
    int count = 0;
    for (int i = 0; i < tile->segment_count; i++) {
        const tile_segment *segment = &tile->segments[i];
        for (int block = 0; block < blocks_of(segment); block++, count++) {
            seeds[count] = segment->key.seed;
            streams[count] = segment->key.stream;
            counters[count] = (uint64_t)segment->logical / SB_PER_BLOCK + (uint64_t)block;
        }
    }
    for (int i = count; i % SB_SCATTERED_STEP; i++) {
        seeds[i] = streams[i] = counters[i] = 0;
    }
    for (int draw = 0; draw < draw_count; draw++) {
        sb_draw_scattered(seeds, streams, counters, sb_counter(0, 0, draw), count,
                          draws[draw].values);
    }
}

/* In order, since a run may write past its end. A lone segment warms the next one's output
 * meanwhile. */
static void draw_each_segment(const element_work *work, const element_tile *tile, int sub_draw,
                              sb_scalar *draws) {
    const bool warm = tile->segment_count == 1 && sub_draw == 0;
    for (int i = 0; i < tile->segment_count; i++) {
        const tile_segment *segment = &tile->segments[i];
        const int64_t next =
            segment->offset[SB_SLOT_OUTPUT] + segment->length * work->strides[SB_SLOT_OUTPUT];
        sb_scalar *own = draws + (segment->start - lead_of(segment));
        sb_draw_run(segment->key,
                    sb_counter((uint64_t)segment->logical / SB_PER_BLOCK, 0, sub_draw), 1,
                    blocks_of(segment), own, warm ? upcoming_or(work, next, own) : own);
    }
}

static void draw_tile(const element_work *work, element_tile *tile, draw_array *draws) {
    const bool alone = tile->segment_count == 1;
    const bool in_runs = alone || work->piece >= SB_RUN_STEP * SB_PER_BLOCK;
    if (!in_runs && work->draw_count > 0) {
        draw_many_segments(tile, work->draw_count, draws);
    }
    for (int draw = 0; draw < work->draw_count; draw++) {
        const bool needed = !(work->spared >> draw & 1);
        if (needed && in_runs) {
            draw_each_segment(work, tile, draw, draws[draw].values);
        }
        if (needed && draw < work->entry->normals) {
            sb_make_normals(draws[draw].values, tile->arrays.count / SB_PER_BLOCK);
        }
        tile->arrays.draws[draw] = draws[draw].values + (alone ? tile->segments[0].start : 0);
    }
    /* A lone segment needs no padding in the other arrays, which can then be the tensors. */
    if (alone) {
        tile->segments[0].start = 0;
        tile->arrays.count = tile->segments[0].length;
    }
}

static void run_along(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const element_work *work = data;
    draw_array draws[work->draw_count + 1];
    element_tile tile;
    sb_walk walk;
    (void)task;
    open_tile(work, &tile);
    sb_walk_start(&walk, work->job, work->piece, begin);
    while (begin < end) {
        begin += fill_tile(work, &walk, end - begin, &tile);
        draw_tile(work, &tile, draws);
        make_results(work, &tile, bad);
    }
}
