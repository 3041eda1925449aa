/* One pass of the two sums over rows. Each adds up groups of rows in neighbouring pairs, level by
 * level, and the next does the same with the groups' sums. */
#pragma once

#include "ops/space.h"

/* The terms of the weight's sum take the place of x, and those of the bias's that of grad. */
enum { OF_BIAS, OF_WEIGHT };

typedef struct {
    sb_type type;
    char *data;
    int64_t stride; /* between columns */
} column_tensor;

typedef struct {
    bool is_first; /* or else the sources are the terms themselves */
    int64_t columns, groups, group_stride;
    column_tensor from[2], stats[2], to[2];
    sb_space rows,
        stat_rows; /* `from` moves in the first of those tensors, and `to` in the second */
} column_pass;

/* Where a row lies in each source, with its mean and rstd. */
typedef struct {
    const char *starts[2];
    sb_scalar mean, rstd;
} column_row;

SB_INLINE column_row row_of(const column_pass *pass, int64_t number) {
    const sb_offsets at = sb_offsets_of(&pass->rows, number);
    column_row row = {{pass->from[0].data + at.from, pass->from[1].data + at.to}, 0, 0};
    if (pass->is_first) {
        const sb_offsets own = sb_offsets_of(&pass->stat_rows, number);
        row.mean = (sb_scalar)sb_read_double(pass->stats[0].type, pass->stats[0].data + own.from);
        row.rstd = (sb_scalar)sb_read_double(pass->stats[1].type, pass->stats[1].data + own.to);
    }
    return row;
}

SB_INLINE sb_real weight_term(bool is_first, const column_row *row, sb_real grad, sb_real x) {
    return is_first ? grad * ((x - row->mean) * row->rstd) : x;
}

/* `count` is a power of two. */
SB_INLINE sb_real add_pairs(sb_real *terms, int count) {
    SB_UNROLL
    for (int i = 0; i < count - 1; i++) {
        terms[i] = terms[2 * i % count] + terms[(2 * i + 1) % count];
    }
    return terms[count - 2];
}
