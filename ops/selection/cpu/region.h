/* Fills a job's region with picks, a tile at a time. */
#pragma once

#include "segments.h"
#include "words.h"

enum { TILE = 2 * SB_TILE_BLOCKS, LONG_LINE = 32, DRAW_COST = 4 /* in elements */ };

/* Adjacent steps of the loop. */
typedef struct {
    int64_t first_step;
    int count;
    /* Where the loop has long lines, a tile is part of one: only element 0 of these is set, and the
     * logical index counts in ones. */
    bool in_line;
    int64_t logical[TILE], keys[TILE], targets[TILE];
    int64_t picks[TILE];
} pick_tile;

typedef void tile_picker(const sb_job *job, const void *method, pick_tile *tile);

typedef struct {
    const sb_job *job;
    tile_picker *pick; /* NULL: every element is bad */
    const void *method;
    int64_t origin;
} region_work;

SB_INLINE int64_t logical_in(const pick_tile *tile, int i) {
    return tile->in_line ? tile->logical[0] + i : tile->logical[i];
}

SB_INLINE sb_key key_in(const sb_job *job, const pick_tile *tile, int i) {
    return sb_tagged_key(&job->operands[SB_SLOT_KEYS], tile->keys[tile->in_line ? 0 : i], job->key,
                         job->tag);
}

static void locate_tile(sb_segment *segment, int64_t origin, pick_tile *tile) {
    const int64_t *stride = segment->along->stride;
    tile->count = 0;
    while (!(tile->in_line && tile->count > 0) && sb_next_segment(segment, TILE - tile->count)) {
        const int64_t logical = origin + sb_segment_offset(segment, SB_SLOT_LOGICAL);
        const int64_t key = sb_segment_offset(segment, SB_SLOT_KEYS);
        const int64_t target = sb_segment_offset(segment, SB_SLOT_OUTPUT);
        for (int64_t i = 0; i < (tile->in_line ? 1 : segment->length); i++) {
            tile->logical[tile->count + i] = logical + i * stride[SB_SLOT_LOGICAL];
            tile->keys[tile->count + i] = key + i * stride[SB_SLOT_KEYS];
            tile->targets[tile->count + i] = target + i * stride[SB_SLOT_OUTPUT];
        }
        tile->count += (int)segment->length;
    }
}

static void write_tile(const sb_job *job, const pick_tile *tile, int64_t stride, sb_tally *bad) {
    const sb_type type = (sb_type)job->type;
    char *output = job->operands[SB_SLOT_OUTPUT].data;
    const int count = tile->count;
    if (tile->in_line && stride == 8 && sb_type_size(type) == 8) {
        memcpy(output + tile->targets[0], tile->picks, (size_t)count * sizeof *tile->picks);
    } else {
        for (int i = 0; i < count; i++) {
            const int64_t target = tile->in_line ? tile->targets[0] + i * stride : tile->targets[i];
            sb_write_integer(type, output + target, (uint64_t)tile->picks[i]);
        }
    }
    int64_t signs = 0;
    for (int i = 0; i < count; i++) {
        signs |= tile->picks[i];
    }
    for (int i = 0; signs < 0 && i < count; i++) {
        sb_tally_add(bad, tile->picks[i] < 0, tile->first_step + i);
    }
}

static void fill_range(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const region_work *work = data;
    pick_tile tile;
    sb_segment segment;
    (void)task;
    sb_start_segments(&segment, work->job, begin, end);
    tile.in_line =
        segment.along->stride[SB_SLOT_LOGICAL] == 1 && segment.along->extent >= LONG_LINE;
    for (tile.first_step = begin; tile.first_step < end; tile.first_step += tile.count) {
        locate_tile(&segment, work->origin, &tile);
        if (work->pick) {
            work->pick(work->job, work->method, &tile);
        } else {
            memset(tile.picks, SB_NO_PICK, sizeof tile.picks);
        }
        write_tile(work->job, &tile, segment.along->stride[SB_SLOT_OUTPUT], bad);
    }
}

static int fill_region(const sb_job *job, tile_picker *pick, const void *method, sb_runner runner) {
    region_work work = {job, pick, method, job->origin};
    if (job->shift && !sb_apply_shift(job->shift, &work.origin)) {
        work.pick = NULL;
    }
    runner(job, job->loop->count, DRAW_COST, fill_range, &work);
    return 0;
}
