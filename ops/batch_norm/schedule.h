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

static channel_tensor tensor_in(const sb_job *job, int slot) {
    const sb_inner *axes = &job->inner[slot];
    const channel_tensor tensor = {job->operands[slot].data, (sb_type)job->operands[slot].type,
                                   axes->strides[1], axes->strides[0],
                                   axes->strides[axes->extents[2] == 1 ? 0 : 2]};
    return tensor;
}

/* Where each sample has one value, the samples make one line. */
static void describe(const sb_job *job, channel_job *work) {
    const int64_t *extents = job->inner[SB_SLOT_OUTPUT].extents;
    work->channels = extents[1];
    work->count = extents[0] * extents[2];
    work->length = extents[2] == 1 ? work->count : extents[2];
    work->pieces = (work->count + PIECE - 1) / PIECE;
    work->output = tensor_in(job, SB_SLOT_OUTPUT);
    for (int i = 0; i < INPUTS; i++) {
        work->inputs[i] = tensor_in(job, SB_SLOT_ARGS + i);
    }
    work->factors = (channel_factors *)job->workspace;
    work->sums = job->workspace ? (piece_sums *)(work->factors + work->channels) : NULL;
    work->second_row =
        job->operands[SB_SLOT_ARGS - 1].data ? job->inner[SB_SLOT_ARGS - 1].strides[0] : 0;
    memcpy(work->operands, job->operands, (SB_SLOT_ARGS + PARAMS) * sizeof(sb_operand));
}

static size_t workspace_size(const sb_job *job) {
    channel_job work;
    describe(job, &work);
    return (size_t)work.channels *
           (sizeof(channel_factors) + (size_t)work.pieces * sizeof(piece_sums));
}

#include SB_BY_BACKEND("cpu.h", "cuda.cuh")
#include SB_DRIVER(shaped)
