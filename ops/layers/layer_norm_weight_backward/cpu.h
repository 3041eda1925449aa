/* A pass on the CPU. A register holds neighbouring columns. */
#pragma once

#include "pass.h"
#include "plugins/cpu/arrays/lines.h"

typedef sb_range_runner *pass_runner;

enum { GROUP = RUN, TILE = 2048 / sizeof(sb_scalar) };

static void add_tile(const column_pass *pass, int64_t group, int64_t first) {
    static const sb_scalar zeros[TILE];
    SB_CACHE_ALIGNED sb_scalar staged[2][GROUP][TILE], sums[2][TILE];
    const sb_scalar *lines[2][GROUP];
    column_row rows[GROUP] = {0};
    const int width = sb_fewer(pass->columns - first, TILE);
    for (int k = 0; k < GROUP; k++) {
        const bool exists = group * GROUP + k < pass->rows.count;
        rows[k] = exists ? row_of(pass, group * GROUP + k) : rows[k];
        for (int i = 0; i < 2; i++) {
            const column_tensor *from = &pass->from[i];
            lines[i][k] = exists ? sb_line_at(from->type, rows[k].starts[i] + first * from->stride,
                                              from->stride, width, staged[i][k])
                                 : zeros;
        }
    }
    for (int at = 0; at < width; at += SB_LANES) {
        sb_real terms[2][GROUP];
        SB_UNROLL
        for (int k = 0; k < GROUP; k++) {
            terms[OF_BIAS][k] = sb_load(lines[OF_BIAS][k] + at);
            terms[OF_WEIGHT][k] = weight_term(pass->is_first, &rows[k], terms[OF_BIAS][k],
                                              sb_load(lines[OF_WEIGHT][k] + at));
        }
        sb_store(sums[0] + at, sb_canonical(add_pairs(terms[0], GROUP)));
        sb_store(sums[1] + at, sb_canonical(add_pairs(terms[1], GROUP)));
    }
    for (int i = 0; i < 2; i++) {
        const column_tensor *to = &pass->to[i];
        if (to->data) {
            sb_write_line(to->type, to->data + group * pass->group_stride + first * to->stride,
                          to->stride, width, sums[i]);
        }
    }
}

static void add_tiles(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const column_pass *pass = data;
    const int64_t tiles = (pass->columns - 1) / TILE + 1;
    (void)task, (void)bad;
    for (int64_t item = begin; item < end; item++) {
        add_tile(pass, item / tiles, item % tiles * TILE);
    }
}

static int run_pass(const sb_job *job, column_pass *pass, pass_runner runner) {
    runner(job, pass->groups * ((pass->columns - 1) / TILE + 1),
           (int64_t)GROUP * sb_fewer(pass->columns, TILE), add_tiles, pass);
    return 0;
}
