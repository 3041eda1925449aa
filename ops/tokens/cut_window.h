/* A window is a range of logits. The search for a cut makes a histogram of it, from high to low. */
#pragma once

#include "law.h"

/* A survey is one pass over a row. It also lists the window's columns, if at most SB_LISTED. */
enum { SB_BIN_BITS = 8, SB_BINS = 1 << SB_BIN_BITS, SB_LISTED = 1024 };

typedef struct {
    uint64_t count, weight;
} sb_amount;

/* The first window has bins of equal width, which suits typical logits. In later ones, each bin
 * holds equally many floats, so that the search takes few passes for any values. */
typedef struct {
    sb_scalar high, low; /* both inside, and finite */
    bool even;
    sb_scalar bins_per_unit;
    int shift;
} sb_window;

/* What a survey found in a window. */
typedef struct {
    sb_amount total;
    sb_scalar high, low;
} sb_census;

SB_INLINE uint64_t sb_measure(sb_amount amount, sb_goal goal) {
    return goal.weighted ? amount.weight : amount.count;
}

SB_INLINE sb_scalar_word sb_first_word(sb_word words) {
    sb_scalar_word word = 0;
    memcpy(&word, &words, sizeof word);
    return word;
}

/* A float's depth is an integer that rises as the float falls. This converts in both directions. */
SB_INLINE sb_word sb_flip_order(sb_word bits) {
    return bits ^ ((sb_word)((sb_int)~bits >> (SB_BITS - 1)) >> 1);
}

/* Adding 0 gives -0 and +0 the same depth. */
SB_INLINE sb_word sb_depth_of(sb_real value) {
    return sb_flip_order(sb_as_word(value + 0));
}

SB_INLINE sb_real sb_value_at_depth(sb_scalar_word depth) {
    return sb_as_real(sb_flip_order(sb_splat_word(depth)));
}

SB_INLINE sb_window sb_first_window(const sb_law *law, sb_scalar low) {
    const sb_scalar span = law->peak - low < law->reach ? law->peak - low : law->reach;
    const sb_window window = {law->peak, low, true, SB_BINS / span, 0};
    return window;
}

/* A lower value never gets an earlier bin. A product that is NaN lands in the last bin. */
SB_INLINE sb_word sb_bin_of(const sb_window *window, sb_real value) {
    if (window->even) {
        const sb_real rounder = sb_splat(SB_BY_WIDTH(0x1p23F, 0x1p52));
        const sb_real bin = (window->high - value) * window->bins_per_unit;
        return sb_as_word(sb_min(bin, sb_const(SB_BINS - 1)) + rounder) - sb_as_word(rounder);
    }
    return (sb_depth_of(value) - sb_depth_of(sb_splat(window->high))) >> window->shift;
}

/* The least depth, among the values that were found, that lies in `bin` or a later one. */
SB_INLINE sb_scalar_word sb_bin_start(const sb_window *window, const sb_census *found, int bin) {
    sb_scalar_word begin = sb_first_word(sb_depth_of(sb_splat(found->high)));
    sb_scalar_word end = sb_first_word(sb_depth_of(sb_splat(found->low))) + 1;
    while (begin < end) {
        const sb_scalar_word middle = begin + (end - begin) / 2;
        const bool before = (int)sb_first_word(sb_bin_of(window, sb_value_at_depth(middle))) < bin;
        begin = before ? middle + 1 : begin;
        end = before ? end : middle;
    }
    return begin;
}

SB_INLINE sb_window sb_window_of_bin(const sb_window *window, const sb_census *found, int bin) {
    const sb_scalar_word first = sb_bin_start(window, found, bin);
    const sb_scalar_word last = sb_bin_start(window, found, bin + 1) - 1;
    sb_window inner = {sb_first_lane(sb_value_at_depth(first)),
                       sb_first_lane(sb_value_at_depth(last)), false, 0, 0};
    while ((last - first) >> inner.shift >= SB_BINS) {
        inner.shift++;
    }
    return inner;
}
