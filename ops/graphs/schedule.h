/* The neighbour driver: keeps some edges of some rows of a compressed sparse graph, in their order.
 *
 * Its outputs are the offsets, neighbours, edge ids and, if present, probabilities. Before
 * including this, a kernel defines SB_OP as its name, and:
 *
 *   enum { INDPTR, INDICES, NODES, FANOUT, WEIGHTS, METHOD, PARAMS };
 *       the positions of those parameters, in any order, and the count of all
 *   typedef struct { ... } setup;
 *   bool prepare(sb_problem problem, setup *out);
 *       false makes every row of the problem bad
 *   sb_real draw(const setup *, sb_word64 neighbour);
 *   sb_word rank_of(sb_real draw);
 *   sb_word weighted_rank_of(sb_real draw, sb_real weight);
 *       method 0 keeps the lowest ranks, and of equals the first; all must be below 255 * 2^24
 *   sb_real chance_of(sb_real weight, double scale);
 *       method 1 keeps an edge whose draw is at most this; `scale` is the fanout over the row's
 *       total weight, or infinite where every edge is kept
 *
 * An edge of weight 0 is never kept, whatever these give for it. There is no 64-bit build. */
#pragma once

#include "rows.h"

#include SB_BY_BACKEND("cpu/loops.h", "cuda/driver.cuh")

#include SB_DRIVER(shaped)
