/* Batch norm's three steps on the CPU. A register holds neighbouring values of a channel. */
#pragma once

#include "../layers/cpu/folds.h"
#include "channels.h"
#include "plugins/cpu/arrays/lines.h"

/* Reads a piece into `room`, or writes it from there. */
static void move_piece(const channel_job *job, const channel_tensor *tensor, int64_t channel,
                       int64_t piece, bool writes, sb_scalar *room) {
    for (int done = 0, count = values_in(job, piece); done < count;) {
        const int64_t first = piece * PIECE + done;
        const int some = sb_fewer(job->length - first % job->length, count - done);
        char *at = address_of(job, tensor, channel, first);
        if (writes) {
            sb_write_line(tensor->type, at, tensor->stride, some, room + done);
        } else {
            sb_read_line(tensor->type, at, tensor->stride, some, SB_SCALAR_TYPE, room + done);
        }
        done += some;
    }
}

/* A whole piece within a plain line needs no copy. */
static sb_scalar *piece_in_place(const channel_job *job, const channel_tensor *tensor,
                                 int64_t channel, int64_t piece) {
    const bool is_plain = sb_is_plain_line(tensor->type, tensor->stride) &&
                          piece * PIECE % job->length + PIECE <= job->length;
    return is_plain ? (sb_scalar *)address_of(job, tensor, channel, piece * PIECE) : NULL;
}

typedef struct {
    SB_CACHE_ALIGNED sb_scalar staged[INPUTS][PIECE];
    const sb_scalar *lines[INPUTS];
} piece_values;

static void read_piece(const channel_job *job, int64_t channel, int64_t piece, piece_values *read) {
    const int whole = values_in(job, piece) / SB_LANES * SB_LANES;
    for (int i = 0; i < INPUTS; i++) {
        read->lines[i] = piece_in_place(job, &job->inputs[i], channel, piece);
        if (!read->lines[i]) {
            sb_fill(read->staged[i] + whole, PIECE - whole, 0);
            move_piece(job, &job->inputs[i], channel, piece, false, read->staged[i]);
            read->lines[i] = read->staged[i];
        }
    }
}

SB_INLINE void values_at(const piece_values *read, int at, sb_real values[INPUTS]) {
    SB_UNROLL
    for (int i = 0; i < INPUTS; i++) {
        values[i] = sb_load(read->lines[i] + at);
    }
}

static piece_sums add_piece(const channel_job *job, int64_t channel, int64_t piece) {
    enum { QUARTER = PIECE / 4 };
    SB_CACHE_ALIGNED sb_scalar partials[2][QUARTER];
    const int count = values_in(job, piece);
    piece_values read;
    read_piece(job, channel, piece, &read);
    for (int at = 0; FINDS_CENTER && at < QUARTER; at += SB_LANES) {
        sb_store(partials[0] + at, fold_twice(read.lines[0] + at, QUARTER));
    }
    const sb_real center = FINDS_CENTER ? fold_sums(partials[0], QUARTER) / (sb_scalar)count
                                        : sb_splat(center_of(job, channel));
    for (int at = 0; at < QUARTER; at += SB_LANES) {
        sb_real values[INPUTS], terms[4][2];
        SB_UNROLL
        for (int part = 0; part < 4; part++) {
            values_at(&read, at + part * QUARTER, values);
            terms_of(values, center, terms[part]);
            if (count < PIECE) {
                const sb_mask live =
                    sb_count_from((sb_scalar)(at + part * QUARTER)) < (sb_scalar)count;
                terms[part][0] = sb_select(live, terms[part][0], sb_const(0));
                terms[part][1] = sb_select(live, terms[part][1], sb_const(0));
            }
        }
        sb_store(partials[0] + at, (terms[0][0] + terms[2][0]) + (terms[1][0] + terms[3][0]));
        sb_store(partials[1] + at, (terms[0][1] + terms[2][1]) + (terms[1][1] + terms[3][1]));
    }
    return (piece_sums){sb_first_lane(center),
                        {sb_first_lane(fold_sums(partials[0], QUARTER)),
                         sb_first_lane(fold_sums(partials[1], QUARTER))}};
}

/* Channels that lie side by side share cache lines, so then they take each piece together. */
static void locate_piece(const channel_job *job, int64_t item, int64_t *channel, int64_t *piece) {
    const bool across = sb_lies_across(job->inputs[0].channel_stride, job->inputs[0].stride);
    *channel = across ? item % job->channels : item / job->pieces;
    *piece = across ? item / job->channels : item % job->pieces;
}

static void add_pieces(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const channel_job *job = data;
    (void)task, (void)bad;
    for (int64_t channel, piece; begin < end; begin++) {
        locate_piece(job, begin, &channel, &piece);
        job->sums[piece * job->channels + channel] = add_piece(job, channel, piece);
    }
}

static void finish_channels(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const channel_job *job = data;
    (void)task, (void)bad;
    for (; begin < end; begin++) {
        job->factors[begin] = finish(job, begin);
    }
}

static void write_pieces(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const channel_job *job = data;
    (void)task, (void)bad;
    for (int64_t channel, piece; begin < end; begin++) {
        piece_values read;
        locate_piece(job, begin, &channel, &piece);
        read_piece(job, channel, piece, &read);
        const channel_factors by = job->factors[channel];
        sb_scalar *in_place = piece_in_place(job, &job->output, channel, piece);
        sb_scalar *results = in_place ? in_place : read.staged[0];
        for (int at = 0, count = values_in(job, piece); at < count; at += SB_LANES) {
            sb_real values[INPUTS];
            values_at(&read, at, values);
            sb_store(results + at, sb_canonical(emit(job, &by, values)));
        }
        if (!in_place) {
            move_piece(job, &job->output, channel, piece, true, results);
        }
    }
}

static sb_code run(const sb_job *job, sb_range_runner *run_ranges) {
    enum { CHANNEL_COST = 64 };
    channel_job work;
    describe(job, INPUTS, &work);
    if (needs_sums(&work)) {
        run_ranges(job, work.channels * work.pieces, PIECE, add_pieces, &work);
    }
    run_ranges(job, work.channels, CHANNEL_COST + 4 * work.pieces, finish_channels, &work);
    run_ranges(job, work.channels * work.pieces, PIECE, write_pieces, &work);
    return SB_OK;
}
