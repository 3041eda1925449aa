/* One row of logits, and the passes over it. A row is cut into segments of whole tiles.
 * Each keeps its peak, so that a pass can skip it, and its sum, so that a draw rereads only one. */
#pragma once

#include "../cut_window.h"

#include "lanes/shuffle.h"
#include "plugins/cpu/arrays/lines.h"

enum { TILE_BITS = 8, TILE = 1 << TILE_BITS, SEGMENTS = 512, NO_TILE = -1 };

typedef struct {
    sb_place place;
    uint64_t weight;
} listed_column;

typedef struct {
    sb_law law;
    const char *data;
    int64_t stride;
    sb_type type;
    int columns, segments, segment_bits;
    int staged_tile, weighed_tile; /* the first columns of what these two arrays hold */
    int peak_segment;
    uint64_t total, logprob_total; /* the weight that is kept, and that of the logprob's law */
    uint64_t total_depth;          /* for the entropy; see logprobs.h */
    sb_scalar staged[TILE];
    uint64_t weights[TILE];
    sb_scalar peaks[SEGMENTS];
    uint64_t sums[SEGMENTS];
    listed_column list[SB_LISTED + TILE], sorting[2][SB_LISTED];
} logit_row;

SB_INLINE int tile_length(const logit_row *row, int first) {
    return row->columns - first < TILE ? row->columns - first : TILE;
}

SB_INLINE int segment_end(const logit_row *row, int segment) {
    return segment + 1 < row->segments ? (segment + 1) << row->segment_bits : row->columns;
}

/* A tile's values, with -inf to fill the last register. */
SB_INLINE const sb_scalar *read_tile(logit_row *row, int first) {
    const char *source = row->data + first * row->stride;
    const int count = tile_length(row, first);
    if (row->type == SB_SCALAR_TYPE && row->stride == sizeof(sb_scalar) && count % SB_LANES == 0) {
        return (const sb_scalar *)source;
    }
    if (row->staged_tile != first) {
        sb_read_logits(row->type, source, row->stride, count, count, row->staged);
        row->staged_tile = first;
    }
    return row->staged;
}

static sb_scalar find_peak(logit_row *row) {
    sb_scalar peak = -SB_INFINITY;
    sb_mask spoiled = sb_splat_mask(false);
    for (int segment = 0, first = 0; segment < row->segments; segment++) {
        sb_real peaks = sb_splat(-SB_INFINITY);
        for (; first < segment_end(row, segment); first += TILE) {
            const sb_scalar *values = read_tile(row, first);
            for (int at = 0, count = tile_length(row, first); at < count; at += SB_LANES) {
                peaks = sb_max(sb_load(values + at), peaks);
                spoiled |= sb_is_nan(sb_load(values + at));
            }
        }
        row->peaks[segment] = sb_largest_lane(peaks);
        row->peak_segment = row->peaks[segment] > peak ? segment : row->peak_segment;
        peak = row->peaks[segment] > peak ? row->peaks[segment] : peak;
    }
    return sb_any(spoiled) ? SB_INFINITY : peak;
}

/* A tile's length in whole registers. */
SB_INLINE int padded_length(const logit_row *row, int first) {
    return (tile_length(row, first) + SB_LANES - 1) & -SB_LANES;
}

/* sb_is_within for the columns from `first` on. */
SB_INLINE sb_mask lanes_within(sb_place cut, sb_real x, int first) {
    const sb_real past_cut = sb_count_from((sb_scalar)(first - cut.column));
    return (x > cut.value) | ((x == cut.value) & (past_cut <= 0));
}

/* If `filtered`, the odds are 0 where the law does not keep a column. */
static void find_odds(logit_row *row, int first, bool filtered, sb_scalar *restrict odds) {
    const sb_law *law = &row->law;
    const sb_scalar *values = read_tile(row, first);
    const int count = padded_length(row, first);
#pragma GCC unroll 4
    for (int at = 0; at < count; at += SB_LANES) {
        sb_store(odds + at, sb_odds_at(law, sb_load(values + at)));
    }
    for (int at = 0; at < count && filtered; at += SB_LANES) {
        const sb_mask within = lanes_within(law->cut, sb_load(values + at), first + at);
        sb_store(odds + at, sb_kept_odds(law, sb_load(odds + at), within));
    }
}

/* Fills row->weights, and returns their sum. The compiler vectorises this loop, and does worse with
 * 64-bit lanes that take two registers. */
static uint64_t weigh_tile(logit_row *row, int first, bool filtered) {
    sb_scalar odds[TILE];
    uint64_t sum = 0;
    find_odds(row, first, filtered, odds);
    for (int at = 0, count = padded_length(row, first); at < count; at++) {
        row->weights[at] = sb_weight_of(&row->law, odds[at]);
        sum += row->weights[at];
    }
    row->weighed_tile = filtered ? first : NO_TILE;
    return sum;
}

static uint64_t add_up(logit_row *row) {
    uint64_t total = 0;
    for (int segment = 0; segment < row->segments; segment++) {
        const int end = row->peaks[segment] < row->law.cut.value ? 0 : segment_end(row, segment);
        row->sums[segment] = 0;
        for (int first = segment << row->segment_bits; first < end; first += TILE) {
            row->sums[segment] += weigh_tile(row, first, true);
        }
        total += row->sums[segment];
    }
    return total;
}
