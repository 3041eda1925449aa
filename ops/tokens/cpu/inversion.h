/* Version 1 of categorical on the CPU. */
#pragma once

#include "../inversion.h"
#include "loops.h"

enum { DRAW_COST = 3 * TILE /* in elements */ };

/* After add_up: the first column at which the running weight passes `target`. The bounds matter
 * only if the host changes the row meanwhile. */
SB_INLINE int locate(logit_row *row, uint64_t target) {
    int segment = 0;
    for (; segment + 1 < row->segments && target >= row->sums[segment]; segment++) {
        target -= row->sums[segment];
    }
    int first = segment << row->segment_bits;
    for (; first + TILE < segment_end(row, segment); first += TILE) {
        const uint64_t sum = weigh_tile(row, first, true);
        if (target < sum) {
            break;
        }
        target -= sum;
    }
    if (row->weighed_tile != first) {
        weigh_tile(row, first, true);
    }
    int passed = 0;
    uint64_t running = 0;
    for (int at = 0, count = tile_length(row, first); at + 1 < count; at++) {
        running += row->weights[at];
        passed += running <= target;
    }
    return first + passed;
}

static void write_row(const sb_job *job, const int64_t *offsets, int64_t logical, logit_row *row,
                      bool good) {
    const sb_key key = key_of(job, offsets);
    write_token(job, offsets, row,
                good ? locate(row, sb_draw_target(key, logical, row->total)) : -1);
}

static sb_code run(const sb_job *job, sb_range_runner *run_ranges) {
    const row_work work = {write_row, .write_cost = DRAW_COST, .logprob = logprob_choice(job),
                           .needs_total = true, .cause = SB_CAUSE_ARGUMENT};
    return run_rows(job, run_ranges, work);
}
