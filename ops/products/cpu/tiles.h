/* The micro-kernel, which sums one chain for a tile of the result in registers, and the way from a
 * finished tile to the result. */
#pragma once

#include "packing.h"

/* The sums, a term of each column and one of a row must fit in 32 registers, or in 16. */
#if SB_REGISTER_BITS == 512 || defined(SB_ISA_NEON)
enum { TILE_ROWS = 8 };
#else
enum { TILE_ROWS = 4 };
#endif
enum { TILE_PANELS = 3, TILE_COLUMNS = TILE_PANELS * SB_LANES, TILE = TILE_ROWS * TILE_COLUMNS };

/* What becomes of a chain, in all of a block's tiles. */
typedef struct {
    int terms;
    uint64_t taken; /* the levels whose sums it adds to its own */
    int64_t level_stride;
} chain_step;

/* A tile's part of each buffer. */
typedef struct {
    const sb_scalar *a, *b;   /* `a` is the first row's lane of its panel */
    const sb_scalar *start;   /* the sums to go on from; NULL for +0 */
    const sb_scalar *waiting; /* at level 0 */
    sb_scalar *to;
} tile_memory;

SB_INLINE void sum_chain(int rows, int panels, const chain_step *step, const tile_memory *at) {
    enum { AHEAD = 8 * SB_LANES };
    const sb_scalar *a = at->a, *b = at->b;
    sb_scalar *const to = at->to;
    sb_real sums[TILE_ROWS][TILE_PANELS];
#define EACH_SUM                                                                                   \
    SB_UNROLL for (ptrdiff_t row = 0; row < rows; row++)                                           \
        SB_UNROLL for (ptrdiff_t panel = 0; panel < panels; panel++)
#define ITS_PLACE (row * TILE_COLUMNS + panel * SB_LANES)
    EACH_SUM {
        sums[row][panel] = at->start ? sb_load(at->start + ITS_PLACE) : sb_const(0);
    }
#pragma GCC unroll 2
    for (int term = step->terms; term > 0; term--, a += SB_LANES, b += SB_LANES) {
        /* A tile's panels are too large to stay in the first-level cache. */
        if (SB_REGISTER_BITS == 512) {
            __builtin_prefetch(a + AHEAD);
            SB_UNROLL
            for (ptrdiff_t panel = 0; panel < panels; panel++) {
                __builtin_prefetch(b + panel * PANEL + AHEAD);
            }
        }
        EACH_SUM {
            sums[row][panel] = sb_fma(sb_splat(a[row / SB_LANES * PANEL + row % SB_LANES]),
                                      sb_load(b + panel * PANEL), sums[row][panel]);
        }
    }
    for (uint64_t taken = step->taken; taken; taken &= taken - 1) {
        const sb_scalar *level = at->waiting + __builtin_ctzll(taken) * step->level_stride;
        EACH_SUM {
            sums[row][panel] += sb_load(level + ITS_PLACE);
        }
    }
    EACH_SUM {
        sb_store(to + ITS_PLACE, sums[row][panel]);
    }
#undef EACH_SUM
#undef ITS_PLACE
}

SB_INLINE void sum_rows(int rows, int columns, const chain_step *step, const tile_memory *at) {
    if (columns > 2 * SB_LANES) {
        sum_chain(rows, 3, step, at);
    } else if (columns > SB_LANES) {
        sum_chain(rows, 2, step, at);
    } else {
        sum_chain(rows, 1, step, at);
    }
}

__attribute__((noinline)) static void sum_tile(int rows, int columns, const chain_step *step,
                                               const tile_memory *at) {
    /* A whole tile would read panels that do not exist, or take longer than its few rows. */
    if (rows < TILE_ROWS && (rows <= 2 || SB_LANES < TILE_ROWS)) {
        for (ptrdiff_t row = 0; row < rows; row++) {
            const ptrdiff_t down = row * TILE_COLUMNS;
            const tile_memory own = {at->a + row / SB_LANES * PANEL + row % SB_LANES, at->b,
                                     at->start ? at->start + down : NULL, at->waiting + down,
                                     at->to + down};
            sum_rows(1, columns, step, &own);
        }
    } else {
        sum_rows(TILE_ROWS, columns, step, at);
    }
}

/* A block's part of the result. */
typedef struct {
    sb_type type;
    char *data;
    positions lines[2];
    sb_scalar bias[2][MOST_LINES + SB_LANES];
} block_result;

static void write_tile(const block_result *result, int first_row, int first_column,
                       const sb_scalar *sums) {
    const positions *rows = &result->lines[SB_LEFT], *columns = &result->lines[SB_RIGHT];
    const int row_count = sb_fewer(rows->count - first_row, TILE_ROWS);
    const int end = sb_fewer(columns->count, first_column + TILE_COLUMNS);
    for (int column = first_column, count; column < end; column += count) {
        count = piece_at(columns, column);
        const bool is_whole = count == SB_LANES && is_dense(result->type, columns->step);
        const sb_real bias = sb_load_first(result->bias[SB_RIGHT] + column, count);
        char *const data = result->data + columns->at[column];
        const sb_scalar *from = sums + (column - first_column);
        for (int row = first_row; row < first_row + row_count; row++, from += TILE_COLUMNS) {
            const sb_real sum = is_whole ? sb_load(from) : sb_load_first(from, count);
            const sb_real values = sb_canonical(sum + (bias + result->bias[SB_LEFT][row]));
            if (is_whole) {
                sb_store((sb_scalar *)(data + rows->at[row]), values);
            } else {
                const sb_real staged = values;
                sb_write_line(result->type, data + rows->at[row], columns->step, count, &staged);
            }
        }
    }
}
