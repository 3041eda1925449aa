/* The CPU's side of cut_search.h. */
#pragma once

#include "row.h"

#define SB_SEARCH static

typedef struct {
    sb_amount bins[SB_BINS + 1]; /* the last takes what lies outside the window */
} histogram;

SB_INLINE sb_mask in_window(const sb_window *window, sb_real values) {
    return (values <= window->high) & (values >= window->low);
}

/* Appends a tile's columns that lie in the window to the list. */
static void list_tile(logit_row *row, sb_window window, int first, sb_amount *total) {
    const sb_law law = row->law;
    const sb_scalar *values = read_tile(row, first);
    sb_amount listed = *total;
    for (int at = 0, count = tile_length(row, first); at < count; at += SB_LANES) {
        uint32_t inside = sb_mask_bits(in_window(&window, sb_load(values + at)));
        sb_scalar odds[SB_LANES] = {0};
        if (inside && sb_weighs(&law)) {
            sb_store(odds, sb_odds_at(&law, sb_load(values + at)));
        }
        for (; inside; inside &= inside - 1) {
            const int lane = __builtin_ctz(inside);
            const uint64_t weight = sb_weight_of(&law, odds[lane]);
            row->list[listed.count++] =
                (listed_column){{values[at + lane], first + at + lane}, weight};
            listed.weight += weight;
        }
    }
    *total = listed;
}

static void count_tile(logit_row *row, sb_window window, int first, histogram *into,
                       sb_census *found) {
    const sb_scalar *values = read_tile(row, first);
    const int count = tile_length(row, first);
    sb_real high = sb_splat(found->high), low = sb_splat(found->low);
    sb_scalar_word bins[TILE];
    for (int at = 0; at < count; at += SB_LANES) {
        const sb_real x = sb_load(values + at), bin = sb_as_real(sb_bin_of(&window, x));
        const sb_mask inside = in_window(&window, x);
        sb_store(bins + at, sb_select(inside, bin, sb_as_real(sb_splat_word(SB_BINS))));
        high = sb_max(sb_select(inside, x, sb_splat(window.low)), high);
        low = sb_min(sb_select(inside, x, sb_splat(window.high)), low);
    }
    found->high = sb_largest_lane(high);
    found->low = -sb_largest_lane(-low);
    const bool weighs = sb_weighs(&row->law);
    if (weighs) {
        weigh_tile(row, first, false);
    }
    for (int at = 0; at < count; at++) {
        into->bins[bins[at]].count++;
        into->bins[bins[at]].weight += weighs ? row->weights[at] : 0;
    }
}

/* The first tile from `first` on whose segment reaches `low`. */
SB_INLINE int next_tile(const logit_row *row, int first, sb_scalar low) {
    while (first < row->columns && row->peaks[first >> row->segment_bits] < low) {
        first += 1 << row->segment_bits;
    }
    return first;
}

static sb_census survey(logit_row *row, const sb_window *window, histogram *into) {
    sb_census found = {{0, 0}, window->low, window->high};
    const int start = next_tile(row, 0, window->low);
    for (int first = start; first < row->columns && found.total.count <= SB_LISTED;
         first = next_tile(row, first + TILE, window->low)) {
        list_tile(row, *window, first, &found.total);
    }
    if (found.total.count <= SB_LISTED) {
        return found;
    }
    memset(into, 0, sizeof *into);
    for (int first = start; first < row->columns;
         first = next_tile(row, first + TILE, window->low)) {
        count_tile(row, *window, first, into, &found);
    }
    found.total = (sb_amount){0, 0};
    for (int bin = 0; bin < SB_BINS; bin++) {
        found.total.count += into->bins[bin].count;
        found.total.weight += into->bins[bin].weight;
    }
    return found;
}

static int find_bin(const histogram *counted, sb_goal goal, sb_amount *ahead) {
    int bin = 0;
    *ahead = (sb_amount){0, 0};
    for (; bin + 1 < SB_BINS; bin++) {
        const sb_amount through = {ahead->count + counted->bins[bin].count,
                                   ahead->weight + counted->bins[bin].weight};
        if (sb_measure(through, goal) >= goal.need) {
            break;
        }
        *ahead = through;
    }
    return bin;
}

/* Copies the columns up to the pivot's rank to the front of `to`, and the rest to its back. Returns
 * the amount in front. The pivot itself is left out, and leaves a gap between them. */
SB_INLINE sb_amount partition(const listed_column *from, int count, int pivot, listed_column *to) {
    const sb_place place = from[pivot].place;
    sb_amount front = {0, 0};
    listed_column *back = to + count - 1;
    for (int i = 0; i < count; i++) {
        const uint64_t within = sb_is_within(place, from[i].place.value, from[i].place.column);
        const uint64_t ahead = within & (i != pivot);
        to[front.count] = *back = from[i];
        front.count += ahead;
        front.weight += from[i].weight & -ahead;
        back -= 1 - within;
    }
    return front;
}

/* Hoare's selection, with scattered pivots. */
static sb_prefix pick_listed(logit_row *row, int count, sb_goal goal) {
    const listed_column *open = row->list;
    sb_prefix prefix = {row->law.cut, 0};
    for (uint32_t round = 1; count > 0; round++) {
        const int chosen = (int)((uint64_t)(round * round * 0x9E3779B9) * (uint32_t)count >> 32);
        const listed_column pivot = open[chosen];
        const sb_amount front = partition(open, count, chosen, row->sorting[round % 2]);
        const sb_amount through = {front.count + 1, front.weight + pivot.weight};
        open = row->sorting[round % 2];
        if (sb_measure(front, goal) >= goal.need) {
            count = (int)front.count;
            continue;
        }
        prefix = (sb_prefix){pivot.place, prefix.weight + through.weight};
        if (sb_measure(through, goal) >= goal.need) {
            break;
        }
        goal.need -= sb_measure(through, goal);
        open += through.count;
        count -= (int)through.count;
    }
    return prefix;
}

static int32_t find_tie(logit_row *row, sb_scalar value, uint64_t skipped) {
    for (int first = next_tile(row, 0, value); first < row->columns;
         first = next_tile(row, first + TILE, value)) {
        const sb_scalar *values = read_tile(row, first);
        for (int at = 0, count = tile_length(row, first); at < count; at += SB_LANES) {
            uint32_t ties = sb_mask_bits(sb_load(values + at) == value);
            if (skipped < (uint64_t)__builtin_popcount(ties)) {
                for (; skipped > 0; skipped--) {
                    ties &= ties - 1;
                }
                return first + at + __builtin_ctz(ties);
            }
            skipped -= (uint64_t)__builtin_popcount(ties);
        }
    }
    return SB_LAST_COLUMN;
}

/* Column c belongs to part c mod `parts`, a power of two that fills registers. */
static void find_part_peaks(logit_row *row, int parts, sb_scalar *peaks) {
    sb_fill(peaks, parts, -SB_INFINITY);
    for (int first = 0; first < row->columns; first += TILE) {
        const sb_scalar *values = read_tile(row, first);
        for (int at = 0, count = tile_length(row, first); at < count; at += SB_LANES) {
            sb_scalar *own = peaks + ((first + at) & (parts - 1));
            sb_store(own, sb_max(sb_load(values + at), sb_load(own)));
        }
    }
}

/* The `low` of sb_find_cut: k columns reach the k-th largest peak of any parts of the row. The
 * segments serve as those, where there are enough of them. */
static sb_scalar lowest_candidate(logit_row *row) {
    const bool by_segments = row->segments / 2 >= row->law.count;
    int parts = by_segments ? row->segments : SB_LANES;
    while (parts / 2 < row->law.count && 2 * parts <= SB_LISTED) {
        parts *= 2;
    }
    if (row->law.count == 0 || row->law.count > parts || row->columns < 2 * parts) {
        return -SB_LARGEST;
    }
    sb_scalar part_peaks[SB_LISTED];
    const sb_scalar *peaks = by_segments ? row->peaks : part_peaks;
    if (!by_segments) {
        find_part_peaks(row, parts, part_peaks);
    }
    for (int part = 0; part < parts; part++) {
        row->list[part] = (listed_column){{peaks[part], part}, 0};
    }
    const sb_goal goal = {false, (uint64_t)row->law.count};
    const sb_scalar low = pick_listed(row, parts, goal).cut.value;
    return low > -SB_LARGEST ? low : -SB_LARGEST;
}
