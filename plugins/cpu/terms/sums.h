/* The sum of a span, in the order that drivers/term_job.h lays down. */
#pragma once

#include "kernel/drivers/term_job.h"
#include "plugins/cpu/drivers.h"

#include "lanes/shuffle.h"

/* Adds a step's partials that are not finite again, in float64, and clears them. */
SB_RARE void add_wide_partials(const sb_scalar *step, sb_scalar *partials, double *accumulators) {
    for (int j = 0; j < SB_TERM_PARTIALS; j++, step += SB_PER_BLOCK) {
        if (!sb_scalar_is_finite(partials[j])) {
            double columns[4] = {0};
            for (int i = 0; i < SB_PER_BLOCK; i++) {
                columns[i] = (double)step[i] + (double)step[SB_TERM_RUN + i];
            }
            accumulators[j] += (columns[0] + columns[1]) + (columns[2] + columns[3]);
            partials[j] = 0;
        }
    }
}

/* The array must have buffers for whole steps. */
static void add_steps(sb_scalar *terms, int count, double *restrict accumulators) {
    memset(terms + count, 0, (size_t)(sb_round_up(count, SB_TERM_STEP) - count) * sizeof *terms);
    for (const sb_scalar *step = terms; step < terms + count; step += SB_TERM_STEP) {
        sb_scalar partials[SB_TERM_PARTIALS];
        sb_real all = sb_const(0); /* not finite if any of them is not */
        for (int j = 0; j < SB_TERM_PARTIALS; j += SB_LANES) {
            sb_real tree[SB_PER_BLOCK];
            SB_UNROLL
            for (int i = 0; i < SB_PER_BLOCK; i++) {
                const sb_scalar *at = step + (j * SB_PER_BLOCK + i * SB_LANES);
                tree[i] = sb_load(at) + sb_load(at + SB_TERM_RUN);
            }
            SB_UNROLL
            for (int i = 0; i < SB_PER_BLOCK - 1; i++) {
                tree[i] =
                    sb_add_neighbours(tree[2 * i % SB_PER_BLOCK], tree[(2 * i + 1) % SB_PER_BLOCK]);
            }
            sb_store(partials + j, tree[SB_PER_BLOCK - 2]);
            all += tree[SB_PER_BLOCK - 2];
        }
        if (sb_any(sb_not(sb_is_finite(all)))) {
            add_wide_partials(step, partials, accumulators);
        }
        for (int j = 0; j < SB_TERM_PARTIALS; j++) {
            accumulators[j] += (double)partials[j];
        }
    }
}

/* Leaves them cleared. */
static double add_accumulators(double *accumulators) {
    double tree[2 * SB_TERM_PARTIALS - 1];
    SB_UNROLL
    for (int i = 0; i < SB_TERM_PARTIALS; i++) {
        tree[i] = accumulators[i];
        accumulators[i] = 0;
    }
    SB_UNROLL
    for (ptrdiff_t i = 0; i < SB_TERM_PARTIALS - 1; i++) {
        tree[SB_TERM_PARTIALS + i] = tree[2 * i] + tree[2 * i + 1];
    }
    return tree[SB_COUNT(tree) - 1];
}
