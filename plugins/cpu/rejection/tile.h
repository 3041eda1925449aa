/* The element driver works on tiles. A tile holds one or more segments, whose elements are evenly
 * spaced in every slot. */
#pragma once

#include "entry.h"
#include "plugins/cpu/arrays/draws.h"
#include "plugins/cpu/tasks.h"

enum {
    TILE = 4096 / sizeof(sb_scalar), /* a few such arrays stay in the first-level cache */
    TILE_ROOM = TILE + (SB_DRAW_SLACK + 4) * SB_PER_BLOCK,
    TILE_BLOCKS = TILE_ROOM / SB_PER_BLOCK,
    TILE_MASKS = TILE_ROOM / 64 + 1,
    MAX_SEGMENTS = 64
};

typedef struct {
    const sb_element_entry *entry;
    const sb_job *job;
    int axis;                      /* which segments lie along */
    int period;                    /* they take one in so many of its elements */
    int64_t strides[SB_MAX_SLOTS]; /* within a segment */
    int piece;                     /* the longest segment */
    int draw_count, tensor_count;
    unsigned spared; /* as in sb_element_entry */
    int64_t origin;
    bool placed; /* false where the shift leaves the full tensor */
    bool fast_path, can_fail, can_write_through;
    const void *prepared;
} element_work;

typedef struct {
    sb_scalar values[TILE_ROOM];
} SB_CACHE_ALIGNED draw_array;

typedef struct {
    int start, length; /* in the tile's arrays */
    int64_t logical;   /* this and the rest are of the first element */
    sb_draw_key key;
    int64_t offset[SB_MAX_SLOTS];
} tile_segment;

typedef struct {
    sb_element_tile arrays;
    int segment_count;
    tile_segment segments[MAX_SEGMENTS];
    uint64_t bad[TILE_MASKS], rejected[TILE_MASKS], put_off[TILE_MASKS];
} element_tile;

typedef struct {
    int16_t position, segment;
} tile_place;

static inline void open_tile(const element_work *work, element_tile *tile) {
    tile->arrays.prepared = work->prepared;
    tile->arrays.fast_path = work->fast_path;
    tile->arrays.bad = tile->bad;
    tile->arrays.rejected = tile->rejected;
    tile->arrays.put_off = tile->put_off;
}

/* The first element's place in its block. */
static inline int lead_of(const tile_segment *segment) {
    return (int)((uint64_t)segment->logical % SB_PER_BLOCK);
}

static inline sb_draw_key key_of_element(const element_work *work, const tile_segment *segment,
                                         int at) {
    const int64_t stride = work->strides[SB_SLOT_KEYS];
    return stride == 0 ? segment->key
                       : sb_draw_key_at(work->job, segment->offset[SB_SLOT_KEYS] + at * stride);
}

/* Where to prefetch while a segment's words are drawn: its output if that is dense. */
static inline const void *upcoming_or(const element_work *work, int64_t offset,
                                      const void *otherwise) {
    const sb_operand *output = &work->job->operands[SB_SLOT_OUTPUT];
    return work->strides[SB_SLOT_OUTPUT] == sb_type_size(output->type) ? output->data + offset
                                                                       : otherwise;
}

/* Lists the elements whose bit is set, leaving out the padding between segments. */
static inline int list_marked(const element_tile *tile, const uint64_t *bits, tile_place *marked) {
    int found = 0, count = 0;
    for (int word = 0; word * 64 < tile->arrays.count; word++) {
        for (uint64_t rest = bits[word]; rest; rest &= rest - 1) {
            marked[found++] = (tile_place){(int16_t)(word * 64 + __builtin_ctzll(rest)), 0};
        }
    }
    const tile_segment *segment = tile->segments;
    if (found == 0 || (segment->start == 0 && marked[found - 1].position < segment->length)) {
        return found;
    }
    for (int i = 0; i < found; i++) {
        const int16_t position = marked[i].position;
        while (segment + 1 < tile->segments + tile->segment_count && position >= segment[1].start) {
            segment++;
        }
        marked[count] = (tile_place){position, (int16_t)(segment - tile->segments)};
        count += position >= segment->start && position < segment->start + segment->length;
    }
    return count;
}
