/* Copies a chain's terms of some rows of a, or columns of b, into panels. A panel holds SB_LANES
 * lines, as one register for each term, whatever the tensor's type and layout. */
#pragma once

#include "../product.h"
#include "lanes/matrix.h"
#include "plugins/cpu/arrays/stage.h"

/* A copy may write a register past its end, so a panel has a spare one. */
enum { PANEL = (SB_CHAIN + 1) * SB_LANES, MOST_LINES = 528 };

/* Where some neighbouring lines or terms lie in one tensor. */
typedef struct {
    int count;
    int64_t step;
    int64_t at[MOST_LINES];
    int run[MOST_LINES]; /* how many follow each other `step` bytes apart, from this one on */
} positions;

static void find_positions(const sb_product *product, sb_span span, int tensor, int64_t first,
                           int count, positions *found) {
    const int64_t step = sb_step(product, span, tensor);
    found->count = count;
    found->step = step;
    for (int i = 0; i < count;) {
        const sb_spot spot = sb_spot_of(product, span, first + i);
        const int end = i + sb_fewer(spot.run, count - i);
        for (int64_t at = spot.at.of[tensor]; i < end; at += step) {
            found->at[i++] = at;
        }
    }
    for (int i = count - 1, run = 0; i >= 0; i--) {
        run = i + 1 < count && found->at[i + 1] - found->at[i] == step ? run + 1 : 1;
        found->run[i] = run;
    }
}

/* The part of a run that lies in one panel or register. */
SB_INLINE int piece_at(const positions *lines, int line) {
    return sb_fewer(lines->run[line], SB_LANES - line % SB_LANES);
}

SB_INLINE bool is_dense(sb_type type, int64_t step) {
    return type == SB_COMPUTED_TYPE && step == sizeof(sb_scalar);
}

SB_INLINE void read_run(sb_type type, const char *from, int64_t step, int count, sb_scalar *to) {
    if (!is_dense(type, step)) {
        sb_read_line(type, from, step, count, SB_COMPUTED_TYPE, to);
        return;
    }
    const sb_scalar *values = (const sb_scalar *)from;
    int i = 0;
    for (; i + SB_LANES <= count; i += SB_LANES) {
        sb_store(to + i, sb_load(values + i));
    }
    if (i < count) {
        sb_store(to + i, sb_load_first(values + i, count - i));
    }
}

/* For lines that are neighbours in memory. It reads all of them for a term, then the next term. */
SB_INLINE void pack_by_lines(sb_type type, const char *data, const positions *lines, int64_t step,
                             int first, int count, const positions *terms, sb_scalar *panels) {
    enum { AHEAD = 8 };
    struct {
        int64_t from;
        int to, count;
    } pieces[MOST_LINES], *end = pieces;
    for (int line = 0; line < count; line += end++->count) {
        end->from = lines->at[first + line];
        end->to = line / SB_LANES * PANEL + line % SB_LANES;
        end->count = piece_at(lines, first + line);
    }
    for (int term = 0; term < terms->count; term++, panels += SB_LANES) {
        const char *from = data + terms->at[term];
        const char *later = data + terms->at[sb_fewer(term + AHEAD, terms->count - 1)];
        if (count % SB_LANES) { /* lanes without a line must not be slow subnormals */
            sb_store(panels + (ptrdiff_t)(count / SB_LANES) * PANEL, sb_const(0));
        }
        for (__typeof__(end) piece = pieces; piece < end; piece++) {
            __builtin_prefetch(later + piece->from);
            if (is_dense(type, step) && piece->count == SB_LANES) {
                sb_store(panels + piece->to, sb_load((const sb_scalar *)(from + piece->from)));
            } else {
                read_run(type, from + piece->from, step, piece->count, panels + piece->to);
            }
        }
    }
}

/* For terms that are neighbours in memory. A panel's lines are copied, then transposed. */
static void pack_by_terms(sb_type type, const char *data, const positions *lines, int first,
                          int count, const positions *terms, sb_scalar *panels) {
    enum { PER_LINE = SB_CACHE_LINE / sizeof(sb_scalar) };
    sb_scalar copies[SB_LANES][SB_CHAIN + PER_LINE] SB_CACHE_ALIGNED;
    for (int line = first; line < first + count; line += SB_LANES, panels += PANEL) {
        const int present = sb_fewer(first + count - line, SB_LANES);
        const sb_scalar *arrays[SB_LANES];
        for (int lane = 0; lane < SB_LANES; lane++) {
            arrays[lane] = copies[sb_fewer(lane, present - 1)];
        }
        for (int lane = 0; lane < present; lane++) {
            const char *from = data + lines->at[line + lane];
            const char *later = data + lines->at[sb_fewer(line + lane + 4, lines->count - 1)];
            for (int term = 0; term < terms->count; term += PER_LINE) {
                __builtin_prefetch(later + terms->at[term]);
            }
            for (int term = 0; term < terms->count; term += terms->run[term]) {
                read_run(type, from + terms->at[term], terms->step, terms->run[term],
                         copies[lane] + term);
            }
        }
        for (int term = 0; term < terms->count; term += SB_PACK) {
            sb_load_across(arrays, term, (sb_real *)panels + term);
        }
    }
}

/* `first` is a multiple of SB_LANES. */
static void pack(const sb_product *product, int side, const sb_steps *problem,
                 const positions *lines, int first, int count, const positions *terms,
                 sb_scalar *panels) {
    const sb_type type = product->type[side];
    const char *data = product->data[side] + problem->of[side];
    if (sb_is_nearer(product, side, product->terms, product->side[side])) {
        pack_by_terms(type, data, lines, first, count, terms, panels);
    } else if (is_dense(type, lines->step)) {
        pack_by_lines(SB_COMPUTED_TYPE, data, lines, sizeof(sb_scalar), first, count, terms,
                      panels);
    } else {
        pack_by_lines(type, data, lines, lines->step, first, count, terms, panels);
    }
}
