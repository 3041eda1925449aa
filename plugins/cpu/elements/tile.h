/* The element driver works on tiles. A tile holds one or more segments; a segment is a stretch of
 * the loop's run axis, so its logical indices are consecutive and it has one key. */
#ifndef SAMEBITS_CPU_ELEMENTS_TILE_H
#define SAMEBITS_CPU_ELEMENTS_TILE_H

#include "entry.h"
#include "plugins/cpu/arrays/draws.h"
#include "plugins/cpu/tasks.h"

enum {
    SB_TILE = 4096 / sizeof(sb_scalar), /* a few such arrays stay in the first-level cache */
    SB_TILE_ROOM = SB_TILE + (SB_DRAW_SLACK + 4) * SB_PER_BLOCK,
    SB_TILE_MASKS = SB_TILE_ROOM / 64 + 1,
    SB_MAX_SEGMENTS = 64,
    /* Where the output's memory runs across the segments, a tile is this many deep. */
    SB_CROSSWISE_SEGMENTS = 16
};

typedef struct {
    int start, length; /* in the tile's arrays */
    int64_t logical;
    sb_draw_key key;
    int64_t offset[SB_MAX_SLOTS];
} sb_segment;

typedef struct {
    sb_element_tile arrays;
    int segment_count;
    sb_segment segments[SB_MAX_SEGMENTS];
    uint64_t bad[SB_TILE_MASKS], rejected[SB_TILE_MASKS], put_off[SB_TILE_MASKS];
} sb_tile;

typedef struct {
    int16_t position, segment;
} sb_tile_element;

/* Lists the elements whose bit is set, leaving out the padding between segments. */
static inline int sb_list_marked(const sb_tile *tile, const uint64_t *bits,
                                 sb_tile_element *marked) {
    int count = 0, index = 0;
    for (int word = 0; word * 64 < tile->arrays.count; word++) {
        for (uint64_t rest = bits[word]; rest; rest &= rest - 1) {
            const int position = word * 64 + __builtin_ctzll(rest);
            while (index + 1 < tile->segment_count && position >= tile->segments[index + 1].start) {
                index++;
            }
            const sb_segment *segment = &tile->segments[index];
            marked[count] = (sb_tile_element){(int16_t)position, (int16_t)index};
            count += position >= segment->start && position < segment->start + segment->length;
        }
    }
    return count;
}

/* Tries the elements that were put off, then retries the rejected ones until each has a result, or
 * is marked bad. */
#define sb_retry SB_PER_BUILD(sb_retry)
void sb_retry(const sb_element_entry *entry, const sb_job *job, sb_tile *tile);

/* Moves the results to the output. */
#define sb_write_tile SB_PER_BUILD(sb_write_tile)
void sb_write_tile(const sb_job *job, const sb_tile *tile);

#endif
