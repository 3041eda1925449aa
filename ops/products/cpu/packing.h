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

/* Lane j of register i gets term first + i of line j. It also asks for the same of the next lines.
 */
SB_INLINE void load_square(const sb_scalar *const lines[SB_LANES], int first, int64_t ahead,
                           sb_real square[SB_LANES]) {
    SB_UNROLL
    for (int lane = 0; lane < SB_LANES; lane++) {
        __builtin_prefetch((const char *)(lines[lane] + first) + ahead, 0, 2);
    }
#if SB_REGISTER_BITS == 512
    /* Each cache line is read once: so many lines may not all fit in their set of the cache. */
    SB_UNROLL
    for (int lane = 0; lane < SB_LANES; lane++) {
        square[lane] = sb_load(lines[lane] + first);
    }
    SB_UNROLL
    for (int round = 1; round < SB_LANES; round *= 2) {
        sb_real dealt[SB_LANES];
        SB_UNROLL
        for (int i = 0; i < SB_LANES; i += 2) {
            dealt[i / 2] = __builtin_shufflevector(square[i], square[i + 1], SB_EVENS);
            dealt[(SB_LANES + i) / 2] = __builtin_shufflevector(square[i], square[i + 1], SB_ODDS);
        }
        SB_UNROLL
        for (int i = 0; i < SB_LANES; i++) {
            square[i] = dealt[i];
        }
    }
#elif SB_LANES == 1
    square[0] = lines[0][first];
#else
    SB_UNROLL
    for (int i = 0; i < SB_LANES; i += SB_PACK) {
        sb_load_across(lines, first + i, square + i);
    }
#endif
}

SB_INLINE bool is_one_run(sb_type type, const positions *all) {
    return is_dense(type, all->step) && all->run[0] == all->count && all->count % SB_LANES == 0;
}

/* A panel's lines as arrays: where they lie, or else as copies. Lanes without a line repeat one. */
typedef struct {
    sb_scalar copies[SB_LANES][SB_CHAIN + SB_LANES] SB_CACHE_ALIGNED;
    const sb_scalar *lines[SB_LANES];
    int64_t ahead; /* the bytes to the next panel's, if those are not copied */
} panel_lines;

static void find_arrays(sb_type type, const char *data, const positions *lines, int first,
                        const positions *terms, panel_lines *found) {
    const bool in_place = is_one_run(type, terms);
    found->ahead = in_place ? SB_LANES * lines->step : 0;
    for (int lane = 0; lane < SB_LANES; lane++) {
        if (first + lane >= lines->count) {
            found->lines[lane] = found->lines[0];
            continue;
        }
        const char *from = data + lines->at[first + lane];
        found->lines[lane] =
            in_place ? (const sb_scalar *)(from + terms->at[0]) : found->copies[lane];
        for (int term = 0; !in_place && term < terms->count; term += terms->run[term]) {
            read_run(type, from + terms->at[term], terms->step, terms->run[term],
                     found->copies[lane] + term);
        }
    }
}

/* For terms that are neighbours in memory, which it transposes. */
static void pack_by_terms(sb_type type, const char *data, const positions *lines, int first,
                          int count, const positions *terms, sb_scalar *panels) {
    panel_lines arrays;
    for (int line = first; line < first + count; line += SB_LANES, panels += PANEL) {
        find_arrays(type, data, lines, line, terms, &arrays);
        for (int term = 0; term < terms->count; term += SB_LANES) {
            sb_real square[SB_LANES];
            load_square(arrays.lines, term, arrays.ahead, square);
            SB_UNROLL
            for (ptrdiff_t i = 0; i < SB_LANES; i++) {
                sb_store(panels + (term + i) * SB_LANES, square[i]);
            }
        }
    }
}

/* `first` is a multiple of SB_LANES. */
static void pack(const sb_product *product, int side, const sb_steps *problem,
                 const positions *lines, int first, int count, const positions *terms,
                 sb_scalar *panels) {
    const sb_type type = product->type[side];
    const char *data = product->data[side] + problem->of[side];
    if (terms->count == 0) {
        return;
    }
    if (sb_is_nearer(product, side, product->terms, product->side[side])) {
        pack_by_terms(type, data, lines, first, count, terms, panels);
    } else if (is_dense(type, lines->step)) {
        pack_by_lines(SB_COMPUTED_TYPE, data, lines, sizeof(sb_scalar), first, count, terms,
                      panels);
    } else {
        pack_by_lines(type, data, lines, lines->step, first, count, terms, panels);
    }
}
