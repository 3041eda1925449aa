/* The lattice driver's work on all classes of a frame: its softmax, and its gradient. */
#pragma once

#include "lanes/shuffle.h"
#include "plugins/cpu/arrays/lines.h"
#include "plugins/cpu/arrays/products.h"
#include "workspace.h"

enum { CHUNK = SB_SOFTMAX_WIDTH * SB_SOFTMAX_DEPTH };

static const char *frame_at(const alignment *own, int frame) {
    return own->work->job->operands[SB_LATTICE_LOGITS].data + own->offsets[SB_LATTICE_LOGITS] +
           frame * own->work->lattice.frame_stride;
}

/* A chunk of a frame's logits, then -inf up to the softmax's width. */
static const sb_scalar *chunk_at(const alignment *own, int frame, int first, int count,
                                 sb_scalar *staged) {
    const sb_type type = own->work->job->operands[SB_LATTICE_LOGITS].type;
    const int64_t stride = own->work->lattice.class_stride;
    const char *source = frame_at(own, frame) + first * stride;
    if (type == SB_SCALAR_TYPE && stride == sizeof(sb_scalar) && count % SB_SOFTMAX_WIDTH == 0) {
        return (const sb_scalar *)source;
    }
    sb_read_logits(type, source, stride, count, sb_round_up(count, SB_SOFTMAX_WIDTH), staged);
    return staged;
}

static void add_chunk(const sb_scalar *chunk, int count, sb_softmax *parts) {
    const int depth = (count + SB_SOFTMAX_WIDTH - 1) / SB_SOFTMAX_WIDTH;
    for (int at = 0; at < SB_SOFTMAX_WIDTH && at < count; at += SB_LANES) {
        sb_real logits[SB_SOFTMAX_DEPTH];
        SB_UNROLL
        for (int i = 0; i < SB_SOFTMAX_DEPTH; i++) {
            logits[i] =
                i < depth ? sb_load(chunk + (i * SB_SOFTMAX_WIDTH + at)) : sb_splat(-SB_INFINITY);
        }
        parts[at / SB_LANES] = sb_add_to_softmax(parts[at / SB_LANES], logits, depth);
    }
}

/* Returns whether the frame is valid. */
static bool find_softmax(const alignment *own, int frame) {
    enum { PARTS = SB_SOFTMAX_WIDTH / SB_LANES };
    const int classes = own->work->lattice.classes;
    sb_softmax parts[PARTS];
    sb_scalar staged[CHUNK];
    for (int i = 0; i < PARTS; i++) {
        parts[i] = sb_empty_softmax();
    }
    for (int first = 0; first < classes; first += CHUNK) {
        const int count = sb_fewer(classes - first, CHUNK);
        add_chunk(chunk_at(own, frame, first, count, staged), count, parts);
    }
    sb_real peak = parts[0].peak, sums[PARTS];
    for (int i = 1; i < PARTS; i++) {
        peak = sb_max(parts[i].peak, peak);
    }
    own->arrays.peaks[frame] = sb_largest_lane(peak);
    for (int i = 0; i < PARTS; i++) {
        sums[i] = i * SB_LANES < classes
                      ? sb_softmax_sum_at(parts[i], sb_splat(own->arrays.peaks[frame]))
                      : sb_const(0);
    }
    for (int left = SB_SOFTMAX_WIDTH / 2; left > 0; left /= 2) {
        for (ptrdiff_t i = 0; i * SB_LANES < left; i++) {
            sums[i] = sb_add_neighbours(sums[2 * i], sums[2 * i + (left >= SB_LANES)]);
        }
    }
    own->arrays.inverse_sums[frame] =
        sb_inverse_of_sum(&own->work->lattice, sb_first_lane(sums[0]), &own->arrays.peaks[frame]);
    return !isnan(own->arrays.inverse_sums[frame]);
}

/* Writes a chunk of the gradient or of the slopes, if the call has that output. */
static void write_chunk(const alignment *own, int slot, int frame, int first, int count,
                        const sb_scalar *values) {
    const sb_operand *output = &own->work->job->operands[slot];
    const sb_lattice *lattice = &own->work->lattice;
    const int64_t *strides =
        slot == SB_LATTICE_SLOPES ? lattice->slope_strides : lattice->gradient_strides;
    if (output->data) {
        sb_stage_out(output, own->offsets[slot] + frame * strides[0] + first * strides[1],
                     strides[1], count, values);
    }
}

/* `occupied` must be all zero on entry, and is zero again on return. */
static void write_slopes(alignment *own, int frame) {
    const sequence_arrays arrays = own->arrays;
    const sb_real peak = sb_splat(arrays.peaks[frame]),
                  inverse = sb_splat(arrays.inverse_sums[frame]);
    sb_scalar_word rest = SB_CERTAIN;
    for (int at = 0, count = own->sequence.labels; at < count; at++) {
        arrays.occupied[(int32_t)arrays.classes[at]] += arrays.occupancies[at];
        rest -= arrays.occupancies[at];
    }
    arrays.occupied[own->sequence.blank] = rest;
    for (int first = 0; first < own->work->lattice.classes; first += CHUNK) {
        sb_scalar staged[CHUNK];
        const int count = sb_fewer(own->work->lattice.classes - first, CHUNK);
        const sb_scalar *logits = chunk_at(own, frame, first, count, staged);
        for (int at = 0; at < count; at += SB_LANES) {
            const sb_word occupied = sb_as_word(sb_load(arrays.occupied + first + at));
            sb_store(staged + at, slope_of(sb_load(logits + at), peak, inverse, occupied));
            sb_store(arrays.occupied + first + at, sb_const(0));
        }
        write_chunk(own, SB_LATTICE_SLOPES, frame, first, count, staged);
        if (own->work->job->operands[SB_LATTICE_GRADIENT].data) {
            own->care = sb_scale_slopes(own->care, staged, count, own->verdict.scale);
            write_chunk(own, SB_LATTICE_GRADIENT, frame, first, count, staged);
        }
    }
}

static void fill_frame(const alignment *own, int frame) {
    const int classes = own->work->lattice.classes;
    sb_scalar values[CHUNK];
    sb_fill(values, sb_fewer(classes, CHUNK), own->verdict.filler);
    for (int first = 0; first < classes; first += CHUNK) {
        const int count = sb_fewer(classes - first, CHUNK);
        write_chunk(own, SB_LATTICE_SLOPES, frame, first, count, values);
        write_chunk(own, SB_LATTICE_GRADIENT, frame, first, count, values);
    }
}
