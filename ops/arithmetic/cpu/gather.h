/* gather on the CPU. The kernel defines describe() and copy_element(). */
#pragma once

#include "../indexed.h"
#include "plugins/cpu/arrays/stage.h"

enum { TILE = 512, SHORT_ROW = 4 };

static void copy_elements(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const sb_indexed *all = data;
    const sb_offsets strides = sb_last_strides(&all->columns);
    (void)task, (void)bad;
    for (; begin < end && all->columns.count <= SHORT_ROW; begin++) {
        copy_element(all, begin);
    }
    while (begin < end) {
        sb_scalar values[TILE];
        int64_t left = 0;
        const sb_offsets draw = sb_offsets_of(&all->draws, begin / all->columns.count);
        const sb_offsets column = sb_locate(&all->columns, begin % all->columns.count, &left);
        const int64_t row = sb_row_at(all, draw.to);
        const int count = sb_fewer(end - begin, sb_fewer(left, TILE));
        sb_fill(values, count, 0);
        if (row < all->rows) {
            sb_read_line(all->table_type, all->table + row * all->row_stride + column.to,
                         strides.to, count, SB_SCALAR_TYPE, values);
        }
        for (int at = 0; at < count; at += SB_LANES) {
            sb_store(values + at, sb_canonical(sb_load(values + at)));
        }
        sb_write_line(all->item_type, all->items + draw.from + column.from, strides.from, count,
                      values);
        begin += count;
    }
}

static size_t workspace_size(const sb_job *job) {
    (void)job;
    return 0;
}

static sb_code run(const sb_job *job, sb_range_runner *run_ranges) {
    enum { ELEMENT_COST = 2 };
    sb_indexed all;
    describe(job, &all);
    run_ranges(job, all.draws.count * all.columns.count, ELEMENT_COST, copy_elements, &all);
    return SB_OK;
}
