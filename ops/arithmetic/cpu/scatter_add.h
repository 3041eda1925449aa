/* scatter_add on the CPU. Each task reads all indices in order, and adds up the items that go to
 * its own rows. The kernel defines RUN and describe(). */
#pragma once

#include "../indexed.h"
#include "plugins/cpu/arrays/stage.h"

enum { TILE = 512, COLUMNS_PER_TASK = 16 };

/* A row's sums are written when its first item comes, so only `counts` needs clearing. */
typedef struct {
    const sb_job *job;
    sb_indexed all;
    int64_t parts;
    int64_t *counts;    /* [rows] */
    sb_scalar *open;    /* [rows, columns]: the sum of the latest run */
    sb_scalar *earlier; /* likewise, of the runs before it */
} scatter;

static size_t workspace_size(const sb_job *job) {
    sb_indexed all;
    describe(job, &all);
    return (size_t)all.rows * (sizeof(int64_t) + 2 * (size_t)all.columns.count * sizeof(sb_scalar));
}

/* Adds to `sums`, or where they are not yet written, to zeros. */
SB_INLINE void add_to(sb_scalar *sums, bool written, const sb_scalar *terms, int64_t count) {
    int64_t at = 0;
    for (; at + SB_LANES <= count; at += SB_LANES) {
        sb_store(sums + at, (written ? sb_load(sums + at) : sb_const(0)) + sb_load(terms + at));
    }
    for (; at < count; at++) {
        sums[at] = (written ? sums[at] : 0) + terms[at];
    }
}

static void add_item(const scatter *work, int64_t row, const char *item) {
    const sb_indexed *all = &work->all;
    const int64_t columns = all->columns.count, before = work->counts[row]++;
    sb_scalar *open = work->open + row * columns;
    if (before > 0 && before % RUN == 0) {
        add_to(work->earlier + row * columns, before > RUN, open, columns);
    }
    if (columns == 1) {
        const sb_scalar term = (sb_scalar)sb_read_double(all->item_type, item);
        *open = (before % RUN ? *open : 0) + term;
        return;
    }
    for (int64_t column = 0, left = 0; column < columns;) {
        sb_scalar terms[TILE];
        const char *from = item + sb_locate(&all->columns, column, &left).from;
        const int count = sb_fewer(left, TILE);
        sb_read_line(all->item_type, from, sb_last_strides(&all->columns).from, count,
                     SB_SCALAR_TYPE, terms);
        add_to(open + column, before % RUN != 0, terms, count);
        column += count;
    }
}

static void write_row(const scatter *work, int64_t row) {
    const sb_indexed *all = &work->all;
    const int64_t columns = all->columns.count, items = work->counts[row];
    sb_scalar *open = work->open + row * columns;
    if (items > RUN) {
        add_to(open, true, work->earlier + row * columns, columns);
    }
    if (columns == 1) {
        sb_write_sum(all->table_type, all->table + row * all->row_stride, items > 0 ? *open : 0);
        return;
    }
    for (int64_t column = 0, left = 0; column < columns;) {
        sb_scalar sums[TILE];
        char *to = all->table + row * all->row_stride + sb_locate(&all->columns, column, &left).to;
        const int count = sb_fewer(left, TILE);
        sb_fill(sums, count, 0);
        if (items > 0) {
            memcpy(sums, open + column, (size_t)count * sizeof *sums);
            for (int at = 0; at < count; at += SB_LANES) {
                sb_store(sums + at, sb_canonical(sb_load(sums + at)));
            }
        }
        sb_write_line(all->table_type, to, sb_last_strides(&all->columns).to, count, sums);
        column += count;
    }
}

static void add_parts(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const scatter *work = data;
    const sb_indexed *all = &work->all;
    const int64_t first = all->rows * begin / work->parts, last = all->rows * end / work->parts;
    const sb_offsets strides = sb_last_strides(&all->draws);
    (void)task, (void)bad;
    memset(work->counts + first, 0, (size_t)(last - first) * sizeof *work->counts);
    for (int64_t draw = 0, left = 0, unasked = 0; draw < all->draws.count; draw += left) {
        const sb_offsets at = sb_locate(&all->draws, draw, &left);
        for (int64_t i = 0; i < left; i++) {
            const int64_t row = sb_row_at(all, at.to + i * strides.to);
            if (row >= first && row < last) {
                add_item(work, row, all->items + at.from + i * strides.from);
            }
            if ((unasked += all->columns.count) >= SB_STEPS_BETWEEN_ASKS) {
                unasked = 0;
                if (sb_is_interrupted(work->job)) {
                    return;
                }
            }
        }
    }
    for (int64_t row = first; row < last; row++) {
        write_row(work, row);
    }
}

static sb_code run(const sb_job *job, sb_range_runner *run_ranges) {
    scatter work = {.job = job};
    describe(job, &work.all);
    const int64_t rows = work.all.rows, columns = work.all.columns.count;
    if (rows > 0 && columns > 0) {
        work.parts = sb_fewer(2 + columns / COLUMNS_PER_TASK, job->threads);
        work.counts = job->workspace;
        work.open = (sb_scalar *)(work.counts + rows);
        work.earlier = work.open + rows * columns;
        const int64_t cost = (rows + work.all.draws.count) * columns / work.parts + 1;
        run_ranges(job, work.parts, cost, add_parts, &work);
    }
    return SB_OK;
}
