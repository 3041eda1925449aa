/* The sums of some bands of an x whose columns lie along memory. Such a panel is read twice, a
 * column at a time: for the residuals, with rows along the lanes, and then for their products. */
#pragma once

#include "bands.h"

enum {
    PANEL_ROWS = 1024, /* or one band, if that is more */
    PANEL_STRANDS = PANEL_ROWS / 4,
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

static inline bool goes_by_columns(const sb_linear *plan, const matrix *x) {
    return x->type == SB_SCALAR_TYPE && x->row_stride == sizeof(sb_scalar) &&
           needs_staging(x, plan->columns) && plan->rows / SB_LANES >= SIDE_BY_SIDE;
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

/* One column's products, with a strand in each lane. */
static sb_scalar multiply_column(const panel *part, const sb_scalar *x, const sb_scalar *factors) {
    const int strands = part->plan->strands, step = (int)band_rows(part->plan);
    SB_CACHE_ALIGNED sb_scalar sums[PANEL_STRANDS + SB_LANES];
    int count = 0;
    for (int band = 0; band < part->rows; band += step) {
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

/* Gives SB_PER_BLOCK rows to `ways` strands in turn. */
SB_INLINE void extend_strands(const sb_scalar *const *columns, int row, const sb_scalar *factors,
                              int ways, sb_real *sums) {
    sb_real rows[SB_PER_BLOCK];
    sb_load_across(columns, row, rows);
    SB_UNROLL
    for (int i = 0; i < SB_PER_BLOCK; i++) {
        sums[i % ways] = sb_fma(rows[i], sb_splat(factors[i]), sums[i % ways]);
    }
}

/* The last rows of a panel, with zeros after them. */
static void copy_ends(const sb_scalar *const *columns, int row, int end,
                      sb_scalar copies[][SB_PER_BLOCK], const sb_scalar **ends) {
    for (int j = 0; j < SB_LANES; j++) {
        for (int i = 0; i < SB_PER_BLOCK; i++) {
            copies[j][i] = row + i < end ? columns[j][row + i] : 0;
        }
        ends[j] = copies[j];
    }
}

/* Where strands are too few to fill a register, each lane has a column. Lanes past the last column
 * repeat it. */
SB_INLINE sb_real multiply_columns(panel part, int64_t first, const sb_scalar *factors, int ways) {
    const int strands = part.plan->strands, step = (int)band_rows(part.plan);
    const sb_scalar *columns[SB_LANES], *ends[SB_LANES];
    sb_scalar copies[SB_LANES][SB_PER_BLOCK];
    sb_real leaves[PANEL_STRANDS];
    for (int j = 0; j < SB_LANES; j++) {
        columns[j] = part.x + fewer(first + j, part.columns - 1) * part.pitch;
    }
    int count = 0;
    for (int band = 0; band < part.rows; band += step) {
        const int end = (int)fewer(band + step, part.rows);
        for (int strand = 0; strand < strands; strand += ways) {
            sb_real sums[SB_PER_BLOCK] = {0};
            int row = band + strand;
            for (; row + SB_PER_BLOCK <= end; row += strands / ways * SB_PER_BLOCK) {
                extend_strands(columns, row, factors + row, ways, sums);
            }
            if (row < end) {
                copy_ends(columns, row, end, copies, ends);
                extend_strands(ends, 0, factors + row, ways, sums);
            }
            SB_UNROLL
            for (int i = 0; i < ways; i++) {
                leaves[count++] = sums[i];
            }
        }
    }
    fold((sb_scalar *)leaves, count, SB_LANES, SB_LANES);
    return leaves[0];
}

/* x^T factors, where a register of zeros follows those. */
static void multiply(const panel *part, const sb_scalar *factors, sb_scalar *totals) {
    const int strands = part->plan->strands;
    for (int64_t j = 0; strands >= SB_LANES && j < part->columns; j++) {
        totals[j] = multiply_column(part, part->x + j * part->pitch, factors);
    }
    for (int64_t j = 0; strands < SB_LANES && j < part->columns; j += SB_LANES) {
        const sb_real sums = strands == 1   ? multiply_columns(*part, j, factors, 1)
                             : strands == 2 ? multiply_columns(*part, j, factors, 2)
                                            : multiply_columns(*part, j, factors, SB_PER_BLOCK);
        memcpy(totals + j, &sums, (size_t)fewer(part->columns - j, SB_LANES) * sizeof *totals);
    }
}

/* `room` has STAGING_ROOM. */
static void add_panel(const sb_linear *plan, const matrix *x, const matrix *y,
                      const sb_scalar *theta, int64_t band, int64_t bands, sb_scalar *room,
                      sb_scalar *total) {
    const int64_t first = band * band_rows(plan), columns = plan->columns;
    const int rows = (int)fewer(bands * band_rows(plan), plan->rows - first);
    const panel part = {plan, (const sb_scalar *)x->data + first,
                        x->column_stride / (int64_t)sizeof(sb_scalar), columns, rows};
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
