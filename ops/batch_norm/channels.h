/* What batch norm's kernels are written against; schedule.h has the contract. */
#pragma once

#include "ops/space.h"

enum { PIECE = 1024, MOST_PARAMS = 8 };

/* For a loop over a channel's pieces, so that a GPU's thread has several loads in flight. */
#define UNROLL_PIECES SB_BY_BACKEND(, _Pragma("unroll 16"))

typedef struct {
    sb_scalar center, sums[2];
} piece_sums;

/* What turns a channel's values into its results. */
typedef struct {
    sb_scalar center, scale, shift, slope;
} channel_factors;

/* A channel's values lie in lines of equal length. */
typedef struct {
    char *data;
    sb_type type;
    int64_t channel_stride, line_stride, stride;
} channel_tensor;

typedef struct {
    int64_t channels, count, length, pieces; /* the last three are of one channel */
    channel_tensor output, inputs[2];
    piece_sums *sums;         /* [pieces, channels] */
    channel_factors *factors; /* [channels] */
    int64_t second_row;       /* its offset, in a fourth output with two rows */
    sb_operand operands[SB_SLOT_ARGS + MOST_PARAMS];
} channel_job;

SB_INLINE char *address_of(const channel_job *job, const channel_tensor *tensor, int64_t channel,
                           int64_t value) {
    return tensor->data + channel * tensor->channel_stride +
           value / job->length * tensor->line_stride + value % job->length * tensor->stride;
}

SB_INLINE int values_in(const channel_job *job, int64_t piece) {
    const int64_t left = job->count - piece * PIECE;
    return left < PIECE ? (int)left : (int)PIECE;
}

SB_INLINE bool is_given(const channel_job *job, int param) {
    return job->operands[SB_SLOT_ARGS + param].kind != SB_NONE;
}

SB_INLINE bool is_set(const channel_job *job, int flag) {
    return job->operands[SB_SLOT_ARGS + flag].scalar.words[0] != 0;
}

/* A scalar, or a tensor's element for this channel. */
SB_RARE double number_of(const channel_job *job, int param, int64_t channel) {
    const sb_operand *operand = &job->operands[SB_SLOT_ARGS + param];
    const double value =
        operand->data
            ? sb_read_double((sb_type)operand->type, operand->data + channel * operand->last_stride)
            : operand->scalar.real;
    return operand->precision == SB_FLOAT32 ? (double)(float)value : value;
}

/* To a widened output. */
SB_INLINE void write_number(const channel_job *job, int output, int64_t offset, int64_t channel,
                            double value) {
    const sb_operand *operand = &job->operands[SB_SLOT_OUTPUT + output];
    sb_write_sum(SB_BY_WIDTH(SB_FLOAT32, SB_FLOAT64),
                 operand->data + offset + channel * operand->last_stride, (sb_scalar)value);
}

static inline channel_tensor tensor_in(const sb_job *job, int slot) {
    const sb_inner *axes = &job->inner[slot];
    const channel_tensor tensor = {job->operands[slot].data, (sb_type)job->operands[slot].type,
                                   axes->strides[1], axes->strides[0],
                                   axes->strides[axes->extents[2] == 1 ? 0 : 2]};
    return tensor;
}

/* Where each sample has one value, the samples make one line. */
static inline void describe(const sb_job *job, int inputs, channel_job *work) {
    const int64_t *extents = job->inner[SB_SLOT_OUTPUT].extents;
    work->channels = extents[1];
    work->count = extents[0] * extents[2];
    work->length = extents[2] == 1 ? work->count : extents[2];
    work->pieces = (work->count + PIECE - 1) / PIECE;
    work->output = tensor_in(job, SB_SLOT_OUTPUT);
    for (int i = 0; i < inputs; i++) {
        work->inputs[i] = tensor_in(job, SB_SLOT_ARGS + i);
    }
    work->factors = (channel_factors *)job->workspace;
    work->sums = job->workspace ? (piece_sums *)(work->factors + work->channels) : NULL;
    work->second_row =
        job->operands[SB_SLOT_ARGS - 1].data ? job->inner[SB_SLOT_ARGS - 1].strides[0] : 0;
    memcpy(work->operands, job->operands, (size_t)job->slot_count * sizeof(sb_operand));
}
