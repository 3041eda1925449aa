/* What scatter_add and gather share. One tensor has an item for each index, and the other is a
 * table with an item in each row. An index outside the table names no row. */
#pragma once

#include "ops/space.h"

typedef struct {
    char *items, *table;
    const char *indices;
    sb_type item_type, table_type, index_type;
    int64_t rows, row_stride;
    sb_space draws;   /* `from` moves among the items, and `to` among the indices */
    sb_space columns; /* `from` moves in an item, and `to` in a row */
} sb_indexed;

static inline void sb_describe_indexed(const sb_job *job, int items, int table, int indices,
                                       sb_indexed *all) {
    const sb_inner *item = &job->inner[items], *rows = &job->inner[table],
                   *index = &job->inner[indices];
    all->items = job->operands[items].data;
    all->table = job->operands[table].data;
    all->indices = job->operands[indices].data;
    all->item_type = (sb_type)job->operands[items].type;
    all->table_type = (sb_type)job->operands[table].type;
    all->index_type = (sb_type)job->operands[indices].type;
    all->rows = rows->extents[0];
    all->row_stride = rows->strides[0];
    sb_start_space(&all->draws);
    sb_start_space(&all->columns);
    for (int i = 0; i < item->rank; i++) {
        const bool is_drawn = i < index->rank;
        sb_extend_space(is_drawn ? &all->draws : &all->columns, item->extents[i], item->strides[i],
                        is_drawn ? index->strides[i] : rows->strides[i - index->rank + 1]);
    }
}

/* The row that the index at an offset names, or else the number of rows. */
SB_INLINE int64_t sb_row_at(const sb_indexed *all, int64_t offset) {
    const int64_t row = sb_read_integer(all->index_type, all->indices + offset);
    return row >= 0 && row < all->rows ? row : all->rows;
}
