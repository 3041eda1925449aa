/* A chain of a single row, as in decoding a token. Each element of b is used once, so it is not
 * packed. The row's terms are SB_LANES apart in `a`, and `sums` has what the chains start from. */
#pragma once

#include "packing.h"

static void add_by_terms(sb_type type, const char *data, const positions *columns,
                         const positions *terms, const sb_scalar *a, sb_scalar *sums) {
    panel_lines arrays;
    for (int column = 0; column < columns->count; column += SB_LANES) {
        find_arrays(type, data, columns, column, terms, &arrays);
        sb_real sum = sb_load(sums + column);
        for (int term = 0; term < terms->count; term += SB_LANES) {
            sb_real square[SB_LANES];
            load_square(arrays.lines, term, arrays.ahead, square);
            SB_UNROLL
            for (ptrdiff_t i = 0; i < SB_LANES; i++) {
                sum = sb_fma(sb_splat(a[(term + i) * SB_LANES]), square[i], sum);
            }
        }
        sb_store(sums + column, sum);
    }
}

static void add_by_columns(const char *data, const positions *columns, const positions *terms,
                           const sb_scalar *a, sb_scalar *sums) {
    enum { AT_ONCE = SB_LANES < 8 ? SB_LANES : 8 };
    for (int term = 0; term < terms->count; term += AT_ONCE) {
        const int64_t ahead = AT_ONCE * terms->step;
        for (int column = 0; column < columns->count; column += SB_LANES) {
            sb_real sum = sb_load(sums + column);
            SB_UNROLL
            for (ptrdiff_t i = term; i < term + AT_ONCE; i++) {
                const sb_scalar *b =
                    (const sb_scalar *)(data + columns->at[0] + terms->at[i]) + column;
                __builtin_prefetch((const char *)b + ahead, 0, 2);
                sum = sb_fma(sb_splat(a[i * SB_LANES]), sb_load(b), sum);
            }
            sb_store(sums + column, sum);
        }
    }
}

/* Whether add_to_row takes these sizes and this layout. */
static bool suits_one_row(const sb_product *product, const positions *columns,
                          const positions *terms) {
    return terms->count > 0 && terms->count % SB_LANES == 0 &&
           (sb_is_nearer(product, SB_RIGHT, product->terms, product->side[SB_RIGHT]) ||
            is_one_run(product->type[SB_RIGHT], columns));
}

static void add_to_row(const sb_product *product, const sb_steps *problem, const positions *columns,
                       const positions *terms, const sb_scalar *a, sb_scalar *sums) {
    const char *data = product->data[SB_RIGHT] + problem->of[SB_RIGHT];
    if (is_one_run(product->type[SB_RIGHT], columns)) {
        add_by_columns(data, columns, terms, a, sums);
    } else {
        add_by_terms(product->type[SB_RIGHT], data, columns, terms, a, sums);
    }
}
