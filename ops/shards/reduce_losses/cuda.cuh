/* On CUDA, each thread of one block adds a subtree of the rows. */
#pragma once

#include "totals.h"

PHASE void reduce(phase_row *row) {
    int64_t length = 1;
    while (length * TEAM < row->call->rows) {
        length *= 2;
    }
    double totals[2];
    add_rows(row, member() * length, min((member() + 1) * length, row->call->rows), totals);
    team_sum(totals);
    if (member() == 0) {
        write_totals(row, totals[0], totals[1]);
    }
}

DEFINE_PHASE(reduce_losses, ONE_TEAM, reduce, places);
