/* A copy of the row that each index names. */
#include "../indexed.h"
#include "params.h"

#define SB_OP "gather"

/* Elements are numbered by index, then by column. */
SB_INLINE void copy_element(const sb_indexed *all, int64_t element) {
    const sb_offsets draw = sb_offsets_of(&all->draws, element / all->columns.count);
    const sb_offsets column = sb_offsets_of(&all->columns, element % all->columns.count);
    const int64_t row = sb_row_at(all, draw.to);
    const char *from = all->table + (row < all->rows ? row * all->row_stride + column.to : 0);
    sb_write_sum(all->item_type, all->items + draw.from + column.from,
                 row < all->rows ? (sb_scalar)sb_read_double(all->table_type, from) : 0);
}

static void describe(const sb_job *job, sb_indexed *all) {
    sb_describe_indexed(job, SB_SLOT_OUTPUT, SB_SLOT_ARGS + X, SB_SLOT_ARGS + INDICES, all);
}

#include SB_BY_BACKEND("../cpu/gather.h", "../cuda/gather.cuh")
#include SB_DRIVER(shaped)
