/* scatter_add on the CPU. Each task reads all indices in order, and adds up the items that go to
 * its own rows. The kernel defines RUN and describe(). */
#pragma once

#include "../indexed.h"
#include "plugins/cpu/arrays/lines.h"

enum { TILE = 512, COLUMNS_PER_TASK = 16 };

/* A row's sums are written when its first item comes, so only the tallies need clearing. Their
 * place is the row's number, or that item's where there are fewer items than rows. */
typedef struct {
    uint32_t count, place;
} row_tally;

typedef struct {
    const sb_job *job;
    sb_indexed all;
    int64_t parts;
    row_tally *tallies; /* [rows] */
    sb_scalar *open;    /* [places, columns]: the sum of the latest run */
    sb_scalar *earlier; /* likewise, of the runs before it */
} scatter;

static int64_t places_of(const sb_indexed *all) {
    return all->draws.count < all->rows ? all->draws.count : all->rows;
}

static size_t workspace_size(const sb_job *job) {
    sb_indexed all;
    describe(job, &all);
    return (size_t)all.rows * sizeof(row_tally) +
           2 * (size_t)(places_of(&all) * all.columns.count) * sizeof(sb_scalar);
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

static void add_item(const scatter *work, int64_t row, int64_t draw, const char *item) {
    const sb_indexed *all = &work->all;
    row_tally *tally = &work->tallies[row];
    const int64_t columns = all->columns.count, before = tally->count++;
    if (before == 0) {
        tally->place = (uint32_t)(all->draws.count < all->rows ? draw : row);
    }
    sb_scalar *open = work->open + tally->place * columns;
    if (before > 0 && before % RUN == 0) {
        add_to(work->earlier + tally->place * columns, before > RUN, open, columns);
    }
    if (columns == 1) {
        const sb_scalar term = (sb_scalar)sb_read_double(all->item_type, item);
        *open = (before % RUN ? *open : 0) + term;
        return;
    }
    for (int64_t column = 0, left = 0; column < columns;) {
        sb_scalar staged[TILE];
        const char *from = item + sb_locate(&all->columns, column, &left).from;
        const int count = sb_fewer(left, TILE);
        const int64_t stride = sb_last_strides(&all->columns).from;
        add_to(open + column, before % RUN != 0,
               sb_line_at(all->item_type, from, stride, count, staged), count);
        column += count;
    }
}

/* Without sums, the results are zeros. */
SB_INLINE void finish_register(const sb_scalar *sums, sb_scalar *results, int at, int lanes) {
    sb_store_some(results + at, lanes,
                  sums ? sb_canonical(sb_load_first(sums + at, lanes)) : sb_const(0));
}

static void write_row(const scatter *work, int64_t row) {
    const sb_indexed *all = &work->all;
    const int64_t columns = all->columns.count, items = work->tallies[row].count;
    const int64_t first = work->tallies[row].place * columns;
    sb_scalar *open = work->open + first;
    if (items > RUN) {
        add_to(open, true, work->earlier + first, columns);
    }
    if (columns == 1) {
        sb_write_sum(all->table_type, all->table + row * all->row_stride, items > 0 ? *open : 0);
        return;
    }
    for (int64_t column = 0, left = 0; column < columns;) {
        sb_scalar staged[TILE];
        char *to = all->table + row * all->row_stride + sb_locate(&all->columns, column, &left).to;
        const int count = sb_fewer(left, TILE);
        const int64_t stride = sb_last_strides(&all->columns).to;
        sb_scalar *results = sb_is_plain_line(all->table_type, stride) ? (sb_scalar *)to : staged;
        SB_EACH_REGISTER(count, finish_register, items > 0 ? open + column : NULL, results);
        if (results == staged) {
            sb_write_line(all->table_type, to, stride, count, staged);
        }
        column += count;
    }
}

static void add_parts(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const scatter *work = data;
    const sb_indexed *all = &work->all;
    const int64_t first = all->rows * begin / work->parts, last = all->rows * end / work->parts;
    const sb_offsets strides = sb_last_strides(&all->draws);
    (void)task, (void)bad;
    memset(work->tallies + first, 0, (size_t)(last - first) * sizeof *work->tallies);
    for (int64_t draw = 0, left = 0, unasked = 0; draw < all->draws.count; draw += left) {
        const sb_offsets at = sb_locate(&all->draws, draw, &left);
        for (int64_t i = 0; i < left; i++) {
            const int64_t row = sb_row_at(all, at.to + i * strides.to);
            if (row >= first && row < last) {
                add_item(work, row, draw + i, all->items + at.from + i * strides.from);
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
        work.tallies = job->workspace;
        work.open = (sb_scalar *)(work.tallies + rows);
        work.earlier = work.open + places_of(&work.all) * columns;
        const int64_t cost = (rows + work.all.draws.count) * columns / work.parts + 1;
        run_ranges(job, work.parts, cost, add_parts, &work);
    }
    return SB_OK;
}
