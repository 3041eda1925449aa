/* The sums of some bands of an x whose columns are few or lie along memory. Such a panel is read
 * twice, a column at a time: for the residuals, with rows along the lanes, and then for their
 * products. */
#pragma once

#include "bands.h"
#include "plugins/cpu/arrays/transpose.h"

enum {
    PANEL_ROWS = 1024, /* or one band, if that is more */
    PANEL_STRANDS = PANEL_ROWS / 4,
    FEW_COLUMNS = 5,
    SIDE_BY_SIDE = 4 /* registers of rows */
};

typedef struct {
    const sb_linear *plan;
    const sb_scalar *x; /* the first row */
    int64_t pitch;      /* between columns */
    int64_t columns;
    int rows;
} panel;

static inline int64_t band_rows(const sb_linear *plan) {
    return (int64_t)plan->strands * plan->length;
}

static inline bool has_dense_columns(const matrix *x) {
    return x->type == SB_SCALAR_TYPE && x->row_stride == sizeof(sb_scalar);
}

/* A row of a few columns leaves most lanes idle, so those are worth copying into a panel. */
static inline bool has_few_columns(const sb_linear *plan) {
    return plan->columns > 0 && plan->columns <= FEW_COLUMNS &&
           plan->columns * band_rows(plan) <= TILE_ELEMENTS;
}

static inline bool goes_by_columns(const sb_linear *plan, const matrix *x) {
    return plan->rows / SB_LANES >= SIDE_BY_SIDE &&
           (has_few_columns(plan) || (has_dense_columns(x) && needs_staging(x, plan->columns)));
}

/* Makes one chain of some rows. The tree's finished subtrees form a stack, PANEL_ROWS apart, whose
 * first free place is `top`; the chain joins the last `joins` of them. */
SB_INLINE void push_chain(const panel *part, const sb_scalar *theta, int64_t chain, int row,
                          int registers, int lanes, int joins, sb_scalar *top) {
    sb_real sums[SIDE_BY_SIDE] = {0};
    for (int64_t j = chain; j < part->columns; j += part->plan->chains) {
        const sb_scalar *x = part->x + j * part->pitch + row;
        SB_UNROLL
        for (ptrdiff_t i = 0; i < registers; i++) {
            sums[i] = sb_fma(sb_load_first(x + i * SB_LANES, lanes), sb_splat(theta[j]), sums[i]);
        }
    }
    for (top += row; joins > 0; joins--) {
        top -= PANEL_ROWS;
        SB_UNROLL
        for (ptrdiff_t i = 0; i < registers; i++) {
            sums[i] += sb_load(top + i * SB_LANES);
        }
    }
    SB_UNROLL
    for (ptrdiff_t i = 0; i < registers; i++) {
        sb_store(top + i * SB_LANES, sums[i]);
    }
}

/* Leaves x theta for up to PANEL_ROWS rows at the start of `stack`. */
static void predict_by_columns(panel part, const sb_scalar *theta, sb_scalar *stack) {
    const int64_t chains = fewer(part.plan->chains, part.columns);
    for (int64_t chain = 0; chain < chains; chain++) {
        const int joins = joins_of(chain, chains);
        sb_scalar *top = stack + subtrees_before(chain) * PANEL_ROWS;
        int row = 0;
        for (; row + SIDE_BY_SIDE * SB_LANES <= part.rows; row += SIDE_BY_SIDE * SB_LANES) {
            push_chain(&part, theta, chain, row, SIDE_BY_SIDE, SB_LANES, joins, top);
        }
        for (; row < part.rows; row += SB_LANES) {
            push_chain(&part, theta, chain, row, 1, (int)fewer(part.rows - row, SB_LANES), joins,
                       top);
        }
    }
}

/* A register of strands in each of a few whole bands, whose chains need not wait for each other. */
SB_INLINE void multiply_bands(const sb_scalar *x, const sb_scalar *factors, ptrdiff_t strands,
                              ptrdiff_t step, sb_scalar *sums) {
    sb_real chains[SIDE_BY_SIDE] = {0};
    for (ptrdiff_t row = 0; row < step; row += strands) {
        SB_UNROLL
        for (int i = 0; i < SIDE_BY_SIDE; i++) {
            const ptrdiff_t at = i * step + row;
            chains[i] = sb_fma(sb_load(x + at), sb_load(factors + at), chains[i]);
        }
    }
    SB_UNROLL
    for (int i = 0; i < SIDE_BY_SIDE; i++) {
        sb_store(sums + i * strands, chains[i]);
    }
}

/* One column's products, with a strand in each lane. */
static sb_scalar multiply_column(const panel *part, const sb_scalar *x, const sb_scalar *factors) {
    const int strands = part->plan->strands, step = (int)band_rows(part->plan);
    SB_CACHE_ALIGNED sb_scalar sums[PANEL_STRANDS + SB_LANES];
    int count = 0, band = 0;
    for (; band + SIDE_BY_SIDE * step <= part->rows; band += SIDE_BY_SIDE * step) {
        for (int strand = 0; strand < strands; strand += SB_LANES) {
            multiply_bands(x + band + strand, factors + band + strand, strands, step,
                           sums + count + strand);
        }
        count += SIDE_BY_SIDE * strands;
    }
    for (; band < part->rows; band += step) {
        const int end = (int)fewer(band + step, part->rows);
        for (int strand = 0; strand < strands; strand += SB_LANES, count += SB_LANES) {
            sb_real sum = sb_const(0);
            int row = band + strand;
            for (; row + SB_LANES <= end; row += strands) {
                sum = sb_fma(sb_load(x + row), sb_load(factors + row), sum);
            }
            if (row < end) {
                sum = sb_fma(sb_load_first(x + row, end - row), sb_load(factors + row), sum);
            }
            sb_store(sums + count, sum);
        }
    }
    for (; count & (count - 1); count += SB_LANES) {
        sb_store(sums + count, sb_const(0));
    }
    sb_store(sums + count, sb_const(0));
    sb_halve(sums, count, 1);
    return sums[0];
}

#define NEIGHBOURS(lane, width) ((lane) ^ (width))
#define REPEATED(lane, width) ((lane) % (width))

/* A tree over each run of `strands` lanes, whose lanes all get its sum. */
SB_INLINE sb_real add_strands(sb_real sums, int strands) {
    SB_UNROLL
    for (int level = 0; level < __builtin_ctz(strands); level++) {
        sums += SB_PICK_LANES(sums, sums, NEIGHBOURS, 1 << level);
    }
    return sums;
}

/* Where strands are too few to fill a register, it holds those of several columns. A transposition
 * turns a register of rows from each column into that many links of their chains. Lanes past the
 * last column repeat it. */
SB_INLINE void multiply_columns(panel part, int64_t first, const sb_scalar *factors, int strands,
                                sb_scalar *totals) {
    const int together = SB_LANES / strands, step = (int)band_rows(part.plan);
    const sb_scalar *columns[SB_LANES];
    sb_real leaves[PANEL_STRANDS + 1], sums = sb_const(0);
    for (int j = 0; j < together; j++) {
        columns[j] = part.x + fewer(first + j, part.columns - 1) * part.pitch;
    }
    int count = 0;
    for (int row = 0; row < part.rows; row += SB_LANES) {
        const int lanes = (int)fewer(part.rows - row, SB_LANES);
        sb_real links[SB_LANES];
        SB_UNROLL
        for (int j = 0; j < together; j++) {
            links[j] = sb_load_first(columns[j] + row, lanes);
        }
        sb_transpose(links, together);
        SB_UNROLL
        for (int link = 0; link < together; link++) {
            const int at = row + link * strands;
            const sb_real own = sb_load(factors + at);
            const sb_real factor =
                strands == 1 ? sb_splat(factors[at]) : SB_PICK_LANES(own, own, REPEATED, strands);
            sums = sb_fma(links[link], factor, sums);
            /* A strand's length is a multiple of LINKS. */
            if ((link + 1) % fewer(LINKS, together) == 0 && ((at + strands) & (step - 1)) == 0) {
                leaves[count++] = add_strands(sums, strands);
                sums = sb_const(0);
            }
        }
    }
    leaves[count++] = add_strands(sums, strands);
    fold((sb_scalar *)leaves, count, SB_LANES, SB_LANES);
    for (int64_t j = 0; j < fewer(together, part.columns - first); j++) {
        totals[first + j] = ((const sb_scalar *)leaves)[j * strands];
    }
}

/* x^T factors, where two registers of zeros follow those. */
__attribute__((noinline)) static void multiply(const panel *part, const sb_scalar *factors,
                                               sb_scalar *totals) {
    const int strands = part->plan->strands;
    for (int64_t j = 0; strands >= SB_LANES && j < part->columns; j++) {
        totals[j] = multiply_column(part, part->x + j * part->pitch, factors);
    }
    for (int64_t j = 0; strands < SB_LANES && j < part->columns; j += SB_LANES / strands) {
        if (strands == 1) {
            multiply_columns(*part, j, factors, 1, totals);
        } else if (strands == 2 && SB_LANES > 2) {
            multiply_columns(*part, j, factors, 2, totals);
        } else if (strands == 4 && SB_LANES > 4) {
            multiply_columns(*part, j, factors, 4, totals);
        } else if (SB_LANES > 8) {
            multiply_columns(*part, j, factors, 8, totals);
        }
    }
}

/* `room` has STAGING_ROOM. */
__attribute__((noinline)) static void add_panel(const sb_linear *plan, const matrix *x,
                                                const matrix *y, const sb_scalar *theta,
                                                int64_t band, int64_t bands, sb_scalar *room,
                                                sb_scalar *total) {
    const int64_t first = band * band_rows(plan), columns = plan->columns;
    const int rows = (int)fewer(bands * band_rows(plan), plan->rows - first);
    const char *start = x->data + first * x->row_stride;
    const int64_t copied = has_dense_columns(x) ? 0 : columns;
    SB_CACHE_ALIGNED sb_scalar copy[copied * rows + 1];
    for (int64_t j = 0; j < copied; j++) {
        sb_read_line(x->type, start + j * x->column_stride, x->row_stride, rows, SB_SCALAR_TYPE,
                     copy + j * rows);
    }
    const panel part = {plan, copied ? copy : (const sb_scalar *)start,
                        copied ? rows : x->column_stride / (int64_t)sizeof(sb_scalar), columns,
                        rows};
    sb_scalar *residuals = room, *targets = room + STAGING_ROOM / 2;
    for (int row = 0; row < rows; row += PANEL_ROWS) {
        const panel some = {plan, part.x + row, part.pitch, columns,
                            (int)fewer(rows - row, PANEL_ROWS)};
        predict_by_columns(some, theta, residuals + row);
    }
    find_residuals(y, first, rows, residuals, targets);
    memset(total + columns, 0, (size_t)(width_of(plan) - columns) * sizeof *total);
    multiply(&part, residuals, total);
    multiply(&(panel){plan, targets, 0, 1, rows}, targets, total + columns + 1);
    if (!DESCENDS) { /* as in sb_add_square */
        memset(targets, 0, (size_t)rows * sizeof *targets);
    }
    multiply(&(panel){plan, residuals, 0, 1, rows}, DESCENDS ? residuals : targets,
             total + columns);
}
