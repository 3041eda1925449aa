/* The schedule of batch norm and of its backward op: two sums over each piece of a channel, then
 * the channel's factors from those, and then a result for each value.
 *
 * A channel's values are numbered in row-major order, and cut into pieces of 1024, with zeros past
 * the last. A piece's sums are made by folding, which adds an array's second half to its first.
 * The kernel adds up the pieces from left to right, in float64.
 *
 * A kernel includes channels.h, defines SB_OP as its name, and before including this:
 *
 *   enum { INPUTS, FINDS_CENTER };
 *       With the latter, a piece's center is the mean of its first input
 *   bool needs_sums(const channel_job *);
 *   sb_scalar center_of(const channel_job *, int64_t channel);      any other piece's center
 *   void terms_of(const sb_real values[INPUTS], sb_real center, sb_real terms[2]);
 *   channel_factors finish(const channel_job *, int64_t channel);   also writes the small outputs
 *   sb_real emit(const channel_job *, const channel_factors *, const sb_real values[INPUTS]); */
#pragma once

#include "channels.h"

static size_t workspace_size(const sb_job *job) {
    channel_job work;
    describe(job, INPUTS, &work);
    return (size_t)work.channels *
           (sizeof(channel_factors) + (size_t)work.pieces * sizeof(piece_sums));
}

#include SB_BY_BACKEND("cpu.h", "cuda.cuh")
#include SB_DRIVER(shaped)
