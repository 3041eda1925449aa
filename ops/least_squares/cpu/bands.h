/* The linear driver's inner loops: the sums of a band of rows, a tile at a time. Columns lie along
 * the lanes. A tile is read twice, the second time from the cache. */
#pragma once

#include "../passes.h"
#include "lanes/matrix.h"
#include "plugins/cpu/arrays/sums.h"
#include "staging.h"
#include "trees.h"

enum {
    TILE_ELEMENTS = 1 << 14,                         /* of x, where it has to be staged */
    CACHED_ELEMENTS = (1 << 18) / sizeof(sb_scalar), /* two such tiles fit the second-level cache */
    TILE_CHAINS = 1 << 12,
    LINKS = 4, /* of a chain, at a time */
    LINE_CHAINS = SB_CACHE_LINE / sizeof(sb_scalar),
    SLICE_CHAINS = (1 << 13) / sizeof(sb_scalar),
    TILE_DEPTH = 8, /* rows of each strand */
    TILE_ROWS = SB_MAX_STRANDS * TILE_DEPTH,
    TILE_PADDING = SB_MAX_STRANDS + SB_LANES,
    STAGING_ROOM = TILE_ELEMENTS + 2 * TILE_PADDING,
    /* A band has several strands only while they hold 512 columns in all; the rest is padding. */
    STRAND_SUMS = SB_MAX_STRANDS * (SB_MEMBER_COLUMNS + SB_SQUARES + SB_LANES)
};

/* Rows as the loops read them. */
typedef struct {
    const sb_scalar *x;
    int64_t pitch, columns;
    int rows;
} tile;

static inline int64_t fewer(int64_t a, int64_t b) {
    return a < b ? a : b;
}

/* The length of a problem's vectors: the columns, the squares, and padding. */
static inline int64_t width_of(const sb_linear *plan) {
    return (plan->columns + SB_SQUARES + SB_LANES - 1) / SB_LANES * SB_LANES;
}

/* A short row leaves most chains empty, and those need no adding. */
static inline int chains_in_use(const sb_linear *plan) {
    int chains = plan->chains;
    while (chains > SB_LANES && plan->columns <= chains / 2) {
        chains /= 2;
    }
    return chains;
}

/* Gives a register of chains `links` more links in each row, from column `at` on. */
SB_INLINE void extend_chains(const tile *part, const sb_scalar *theta, int64_t at, int64_t chains,
                             int links, bool first, sb_scalar *sums) {
    const int last_lanes = (int)fewer(part->columns - at - (links - 1) * chains, SB_LANES);
    const sb_scalar *x = part->x + at;
    sb_real factors[LINKS];
    SB_UNROLL
    for (int link = 0; link < links; link++) {
        factors[link] = sb_load(theta + at + link * chains);
    }
    for (int i = 0; i < part->rows; i++, x += part->pitch, sums += chains) {
        sb_real sum = first ? sb_const(0) : sb_load(sums);
        SB_UNROLL
        for (int link = 0; link < links - 1; link++) {
            sum = sb_fma(sb_load(x + link * chains), factors[link], sum);
        }
        if (links > 0) {
            sum = sb_fma(sb_load_first(x + (links - 1) * chains, last_lanes), factors[links - 1],
                         sum);
        }
        sb_store(sums, sum);
    }
}

/* The same with all links, for a cache line of chains. Rows that lie a power of two apart would
 * push each other's lines out before their next register was read. */
SB_INLINE void extend_line_of_chains(const tile *part, const sb_scalar *theta, int64_t at,
                                     int64_t chains, bool first, sb_scalar *sums) {
    enum { REGISTERS = LINE_CHAINS / SB_LANES };
    const sb_scalar *x = part->x + at;
    sb_real factors[REGISTERS][LINKS];
    SB_UNROLL
    for (ptrdiff_t i = 0; i < (ptrdiff_t)REGISTERS * LINKS; i++) {
        factors[i / LINKS][i % LINKS] =
            sb_load(theta + at + i % LINKS * chains + i / LINKS * SB_LANES);
    }
    for (int row = 0; row < part->rows; row++, x += part->pitch, sums += chains) {
        SB_UNROLL
        for (ptrdiff_t i = 0; i < REGISTERS; i++) {
            sb_real sum = first ? sb_const(0) : sb_load(sums + i * SB_LANES);
            SB_UNROLL
            for (int link = 0; link < LINKS; link++) {
                sum = sb_fma(sb_load(x + link * chains + i * SB_LANES), factors[i][link], sum);
            }
            sb_store(sums + i * SB_LANES, sum);
        }
    }
}

SB_INLINE void extend_all_chains(const tile *part, const sb_scalar *theta, int64_t at,
                                 int64_t chains, bool first, sb_scalar *sums) {
    const int64_t end = at + chains;
    if (SB_LANES > 1) {
        const int64_t whole = fewer(end, part->columns - (LINKS - 1) * chains);
        for (; at + LINE_CHAINS <= whole; at += LINE_CHAINS, sums += LINE_CHAINS) {
            extend_line_of_chains(part, theta, at, chains, first, sums);
        }
    }
    for (; at < end; at += SB_LANES, sums += SB_LANES) {
        const int64_t left = part->columns - at;
        if (left > 3 * chains) {
            extend_chains(part, theta, at, chains, LINKS, first, sums);
        } else if (left > 2 * chains) {
            extend_chains(part, theta, at, chains, 3, first, sums);
        } else if (left > chains) {
            extend_chains(part, theta, at, chains, 2, first, sums);
        } else if (left > 0) {
            extend_chains(part, theta, at, chains, 1, first, sums);
        } else if (first) {
            extend_chains(part, theta, at, chains, 0, first, sums);
        }
    }
}

/* Where each chain has one link, eight registers of products go straight into their tree. */
SB_INLINE void predict_short_rows(tile part, const sb_scalar *theta, sb_scalar *sums) {
    enum { REGISTERS = SB_MEMBER_COLUMNS / SB_LANES, LEFT = SB_MEMBER_COLUMNS / 8 };
    for (int64_t row = 0; row < part.rows; row += SB_LANES / LEFT) {
        sb_real products[8];
        SB_UNROLL
        for (int i = 0; i < 8; i++) {
            const int at = i % REGISTERS * SB_LANES;
            const int lanes = (int)fewer(part.columns - fewer(at, part.columns), SB_LANES);
            products[i] =
                sb_fma(sb_load_first(part.x + (row + i / REGISTERS) * part.pitch + at, lanes),
                       sb_load_first(theta + at, lanes), sb_const(0));
        }
        sb_store(sums + row * LEFT, sb_add_eights((const sb_scalar *)products));
    }
    sb_halve(sums, part.rows * LEFT, part.rows);
}

/* Leaves x theta for each row at the start of `sums`. */
__attribute__((noinline)) static void predict(const tile *part, int chains, const sb_scalar *theta,
                                              sb_scalar *sums) {
    const tile own = *part;
    if (SB_LANES > 1 && chains == SB_MEMBER_COLUMNS && own.columns <= chains &&
        own.rows % SB_LANES == 0) {
        predict_short_rows(own, theta, sums);
        return;
    }
    /* The sums of so many rows stay in the first-level cache until their tree is made. */
    const int together = SLICE_CHAINS / chains;
    for (int64_t row = 0, span = (int64_t)LINKS * chains; row < own.rows; row += together) {
        const tile some = {own.x + row * own.pitch, own.pitch, own.columns,
                           (int)fewer(together, own.rows - row)};
        sb_scalar *own_sums = sums + row;
        extend_all_chains(&some, theta, 0, chains, true, own_sums);
        for (int64_t at = span; at < own.columns; at += span) {
            extend_all_chains(&some, theta, at, chains, false, own_sums);
        }
        sb_store(own_sums + (ptrdiff_t)some.rows * chains, sb_const(0));
        sb_halve(own_sums, some.rows * chains, some.rows);
    }
}

/* Adds `links` rows to a register of one strand's columns, and fetches those of the next tile. */
SB_INLINE void extend_strand(const sb_scalar *x, int64_t step, int64_t ahead, bool fetches,
                             const sb_real *residuals, int links, int lanes, sb_scalar *sums) {
    sb_real sum = sb_load(sums);
    SB_UNROLL
    for (int link = 0; link < links; link++, x += step) {
        if (fetches) {
            __builtin_prefetch(x + ahead, 0, 2);
        }
        sum = sb_fma(sb_load_first(x, lanes), residuals[link], sum);
    }
    sb_store(sums, sum);
}

/* Adds `links` rows from `row` on, `strands` apart. */
SB_INLINE void add_strand(const tile *part, int64_t row, int64_t strands, int links,
                          const sb_scalar *residuals, sb_scalar *sums) {
    const sb_scalar *x = part->x + row * part->pitch;
    const int64_t step = strands * part->pitch;
    /* A tile that outgrows the cache would lose the next one's rows before it came to them. */
    const int64_t ahead =
        part->rows * part->columns <= CACHED_ELEMENTS ? part->rows * part->pitch : 8L * SB_LANES;
    sb_real factors[LINKS];
    SB_UNROLL
    for (int link = 0; link < links; link++) {
        factors[link] = sb_splat(residuals[row + link * strands]);
    }
    int64_t at = 0;
    for (; SB_LANES > 1 && at + LINE_CHAINS <= part->columns; at += LINE_CHAINS) {
        SB_UNROLL
        for (int i = 0; i < LINE_CHAINS; i += SB_LANES) {
            extend_strand(x + at + i, step, ahead, i == 0, factors, links, SB_LANES, sums + at + i);
        }
    }
    for (; at + SB_LANES <= part->columns; at += SB_LANES) {
        extend_strand(x + at, step, ahead, true, factors, links, SB_LANES, sums + at);
    }
    if (SB_LANES > 1 && at < part->columns) {
        extend_strand(x + at, step, ahead, true, factors, links, (int)(part->columns - at),
                      sums + at);
    }
}

__attribute__((noinline)) static void add_rows(const tile *part, const sb_scalar *residuals,
                                               int64_t strands, int64_t width, sb_scalar *sums) {
    const tile own = *part;
    for (int64_t strand = 0; strand < strands; strand++, sums += width) {
        int64_t row = strand;
        for (; row + (LINKS - 1) * strands < own.rows; row += LINKS * strands) {
            add_strand(&own, row, strands, LINKS, residuals, sums);
        }
        for (; row < own.rows; row += strands) {
            add_strand(&own, row, strands, 1, residuals, sums);
        }
    }
}

/* Stages the targets and turns predictions into residuals. Both get TILE_PADDING zeros. */
static void find_residuals(const matrix *y, int64_t first, int rows, sb_scalar *residuals,
                           sb_scalar *targets) {
    sb_read_line(y->type, y->data + first * y->row_stride, y->row_stride, rows, SB_SCALAR_TYPE,
                 targets);
    memset(targets + rows, 0, sizeof(sb_scalar[TILE_PADDING]));
    memset(residuals + rows, 0, sizeof(sb_scalar[TILE_PADDING]));
    for (int i = 0; i < rows; i += SB_LANES) {
        sb_store(residuals + i, sb_load(residuals + i) - sb_load(targets + i));
    }
}

/* With a strand in each lane. Lanes past the last strand gather sums that nobody reads. */
static void add_squares(const sb_scalar *residuals, const sb_scalar *targets, int rows, int strands,
                        sb_scalar squares[SB_SQUARES][SB_MAX_STRANDS]) {
    for (int strand = 0; strand < strands; strand += SB_LANES) {
        sb_real of_residuals = sb_load(squares[0] + strand), of_y = sb_load(squares[1] + strand);
        for (int i = strand; i < rows; i += strands) {
            of_residuals = sb_add_square(sb_load(residuals + i), of_residuals);
            of_y = sb_fma(sb_load(targets + i), sb_load(targets + i), of_y);
        }
        sb_store(squares[0] + strand, of_residuals);
        sb_store(squares[1] + strand, of_y);
    }
}

static int rows_per_tile(const sb_linear *plan, bool staged) {
    int rows = plan->strands * TILE_DEPTH;
    while (rows > 1 && (rows * plan->chains > TILE_CHAINS ||
                        (staged && rows * plan->columns > TILE_ELEMENTS))) {
        rows /= 2;
    }
    return rows;
}

/* `staging` has room for TILE_ELEMENTS, or for a row if that is longer. */
static void add_band(const sb_linear *plan, const matrix *x, const matrix *y,
                     const sb_scalar *theta, int64_t band, sb_scalar *staging, sb_scalar *total) {
    SB_CACHE_ALIGNED sb_scalar residuals[TILE_CHAINS + SB_LANES], strand_sums[STRAND_SUMS];
    SB_CACHE_ALIGNED sb_scalar targets[TILE_ROWS + TILE_PADDING];
    SB_CACHE_ALIGNED sb_scalar squares[SB_SQUARES][SB_MAX_STRANDS] = {{0}};
    const bool staged = needs_staging(x, plan->columns);
    const int strands = plan->strands, step = rows_per_tile(plan, staged);
    const int64_t width = width_of(plan), begin = band * strands * plan->length;
    const int64_t end = fewer(begin + (int64_t)strands * plan->length, plan->rows);
    sb_scalar *sums = strands > 1 ? strand_sums : total;
    memset(sums, 0, (size_t)(strands * width) * sizeof *sums);
    for (int64_t first = begin; first < end; first += step) {
        tile part = {staging, plan->columns, plan->columns, (int)fewer(end - first, step)};
        if (staged) {
            stage_rows(x, first, part.rows, part.columns, staging);
        } else {
            part.x = (const sb_scalar *)(x->data + first * x->row_stride);
            part.pitch = x->row_stride / (int64_t)sizeof(sb_scalar);
        }
        predict(&part, chains_in_use(plan), theta, residuals);
        find_residuals(y, first, part.rows, residuals, targets);
        add_squares(residuals, targets, part.rows, strands, squares);
        add_rows(&part, residuals, strands, width, sums);
    }
    for (int strand = 0; strand < strands; strand++) {
        sums[strand * width + plan->columns] = squares[0][strand];
        sums[strand * width + plan->columns + 1] = squares[1][strand];
    }
    if (strands > 1) {
        fold(sums, strands, width, width);
        memcpy(total, sums, (size_t)width * sizeof *sums);
    }
}
