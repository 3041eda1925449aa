/* A pass on the CPU. A register holds neighbouring columns. Only a run of rows is read at a time,
 * as a CPU prefetches few streams. */
#pragma once

#include "../cpu/ahead.h"
#include "pass.h"
#include "plugins/cpu/arrays/lines.h"

typedef sb_range_runner *pass_runner;

enum { RUN = 4, RUNS = 8, GROUP = RUN * RUNS, TILE = 4096 / sizeof(sb_scalar) };
typedef sb_scalar tile_line[TILE];

typedef struct {
    column_row rows[RUN];
    const sb_scalar *lines[2][RUN];
    line_ahead next[2]; /* the next run */
} row_run;

SB_INLINE void add_run(bool is_first, const row_run *run, tile_line sums[2], int at, int lanes) {
    sb_real terms[2][RUN];
    SB_UNROLL
    for (int k = 0; k < RUN; k++) {
        ask_for(&run->next[0], k, at);
        ask_for(&run->next[1], k, at);
        terms[OF_BIAS][k] = sb_load_first(run->lines[OF_BIAS][k] + at, lanes);
        terms[OF_WEIGHT][k] = weight_term(is_first, &run->rows[k], terms[OF_BIAS][k],
                                          sb_load_first(run->lines[OF_WEIGHT][k] + at, lanes));
    }
    sb_store(sums[0] + at, add_pairs(terms[0], RUN));
    sb_store(sums[1] + at, add_pairs(terms[1], RUN));
}

SB_INLINE row_run open_run(const column_pass *pass, int64_t first_row, int64_t first, int width,
                           tile_line staged[2][RUN]) {
    static const tile_line zeros;
    row_run run;
    SB_UNROLL
    for (int k = 0; k < RUN; k++) {
        const bool exists = first_row + k < pass->rows.count;
        run.rows[k] = exists ? row_of(pass, first_row + k) : (column_row){0};
        SB_UNROLL
        for (int i = 0; i < 2; i++) {
            const column_tensor *from = &pass->from[i];
            run.lines[i][k] =
                exists ? sb_line_at(from->type, run.rows[k].starts[i] + first * from->stride,
                                    from->stride, width, staged[i][k])
                       : zeros;
        }
    }
    const sb_offsets pitches = sb_last_strides(&pass->rows);
    for (int i = 0; i < 2; i++) {
        const int64_t stride = pass->from[i].stride, pitch = i ? pitches.to : pitches.from;
        run.next[i] =
            first_row < pass->rows.count
                ? (line_ahead){run.rows[0].starts[i] + RUN * pitch + first * stride, stride, pitch}
                : (line_ahead){(const char *)zeros};
    }
    return run;
}

static void add_tile(const column_pass *pass, int64_t group, int64_t first) {
    SB_CACHE_ALIGNED tile_line staged[2][RUN], of_runs[RUNS][2];
    const int width = sb_fewer(pass->columns - first, TILE);
    const bool is_first = pass->is_first;
    for (int64_t i = 0; i < RUNS; i++) {
        const row_run run = open_run(pass, group * GROUP + i * RUN, first, width, staged);
        SB_EACH_REGISTER(width, add_run, is_first, &run, of_runs[i]);
    }
    for (int i = 0; i < 2; i++) {
        const column_tensor *to = &pass->to[i];
        for (int at = 0; at < width; at += SB_LANES) {
            sb_real sums[RUNS];
            SB_UNROLL
            for (int k = 0; k < RUNS; k++) {
                sums[k] = sb_load(of_runs[k][i] + at);
            }
            sb_store(of_runs[0][i] + at, sb_canonical(add_pairs(sums, RUNS) + 0));
        }
        if (to->data) {
            sb_write_line(to->type, to->data + group * pass->group_stride + first * to->stride,
                          to->stride, width, of_runs[0][i]);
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
