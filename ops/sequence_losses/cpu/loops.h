/* The lattice driver. A task takes one sequence after another, with its stops across the lanes. It
 * keeps the forward pass, and makes each frame's gradient as the backward pass reaches it. */
#pragma once

#include "frames.h"
#include "plugins/cpu/arrays/sums.h"
#include "plugins/cpu/walk.h"

SB_INLINE sb_cell load_cell(cell_array cells, int at) {
    return sb_make_cell(sb_load(cells.mantissas + at), sb_load(cells.exponents + at));
}

SB_INLINE void store_cell(cell_array cells, int at, sb_cell cell) {
    sb_store(cells.mantissas + at, cell.mantissa);
    sb_store(cells.exponents + at, cell.exponent);
}

/* Returns whether all labels and frames are valid. Outside the labels, any class will do. */
static bool read_sequence(const alignment *own) {
    const sb_sequence sequence = own->sequence;
    bool valid = sequence.valid;
    for (int at = -2; at < sequence.labels + 2 + SB_LANES; at++) {
        const int32_t label =
            at < 0 || at >= sequence.labels
                ? 0
                : sb_label_at(&own->work->lattice, &own->work->job->operands[SB_LATTICE_LABELS],
                              own->offsets[SB_LATTICE_LABELS], sequence.blank, at);
        own->room.classes[at] = (sb_scalar)label;
        own->room.logits[at] = -SB_INFINITY;
        valid &= label >= 0;
    }
    for (int frame = 0; valid && frame < sequence.frames; frame++) {
        valid = find_softmax(own, frame);
    }
    return valid;
}

/* Reads the labels' logits, and returns the blank's. */
static sb_scalar gather_logits(const alignment *own, int frame) {
    const sb_type type = own->work->job->operands[SB_LATTICE_LOGITS].type;
    const int64_t stride = own->work->lattice.class_stride;
    const char *source = frame_at(own, frame);
    const sb_scalar *classes = own->room.classes;
    sb_scalar *logits = own->room.logits;
    for (int at = 0, count = own->sequence.labels; at < count; at++) {
        const char *logit = source + (int64_t)classes[at] * stride;
        logits[at] = type == SB_SCALAR_TYPE ? *(const sb_scalar *)logit
                                            : (sb_scalar)sb_read_double(type, logit);
    }
    return (sb_scalar)sb_read_double(type, source + own->sequence.blank * stride);
}

/* All paths start in the blank of this stop. */
static void start_pass(const alignment *own, int first_stop) {
    for (int at = -2; at < own->sequence.labels + 2 + SB_LANES; at += SB_LANES) {
        store_cell(own->room.blanks, at, sb_no_chance());
        store_cell(own->room.labels[0], at, sb_no_chance());
        store_cell(own->room.labels[1], at, sb_no_chance());
    }
    own->room.blanks.exponents[first_stop] = 0;
}

/* One frame of a pass. `inverse_total` is NULL going forward. */
SB_INLINE void take_frame(const alignment *own, int frame, const sb_cell *inverse_total) {
    const sequence_room room = own->room;
    const int labels = own->sequence.labels, behind = inverse_total ? 1 : -1;
    const bool keeps = own->work->lattice.with_gradient;
    const sb_real peak = sb_splat(room.peaks[frame]), inverse = sb_splat(room.inverse_sums[frame]);
    const sb_cell blank = emission(sb_splat(gather_logits(own, frame)), peak, inverse);
    const cell_array old = room.labels[frame % 2], next = room.labels[1 - frame % 2];
    const int64_t kept = keeps ? 2L * frame * sb_round_up(labels + 1, SB_LANES) : 0;
    for (int at = 0; at <= labels; at += SB_LANES) {
        const cell_array forward = {room.forward + kept + at,
                                    room.forward + kept + at + sb_round_up(labels + 1, SB_LANES)};
        const sb_stop here = {load_cell(room.blanks, at), load_cell(old, at)};
        const sb_mask differs = sb_load(room.classes + at) != sb_load(room.classes + at + behind);
        const sb_stop reached = arrive(here, load_cell(old, at + behind), differs);
        const sb_cell label =
            multiply_cells(reached.label, emission(sb_load(room.logits + at), peak, inverse));
        store_cell(room.blanks, at, multiply_cells(reached.blank, blank));
        store_cell(next, at, label);
        if (inverse_total) {
            sb_store(room.occupancies + at,
                     sb_as_real(occupancy(load_cell(forward, 0), reached.label, *inverse_total)));
        } else if (keeps) {
            store_cell(forward, 0, label);
        }
    }
}

/* The chance of all paths. */
static sb_cell go_forward(const alignment *own) {
    const int frames = own->sequence.frames, labels = own->sequence.labels;
    start_pass(own, 0);
    for (int frame = 0; frame < frames; frame++) {
        take_frame(own, frame, NULL);
    }
    const sb_cell total = add_cells(load_cell(own->room.blanks, labels),
                                    load_cell(own->room.labels[frames % 2], labels - 1));
    return sb_make_cell(sb_splat(sb_first_lane(total.mantissa)),
                        sb_splat(sb_first_lane(total.exponent)));
}

static void go_backward(const alignment *own, sb_cell total, sb_scalar scale) {
    const sb_cell inverse_total = sb_inverse_of_cell(total);
    start_pass(own, own->sequence.labels - 1);
    for (int frame = own->sequence.frames - 1; frame >= 0; frame--) {
        take_frame(own, frame, &inverse_total);
        write_slopes(own, frame, scale);
    }
}

static sb_verdict align(const alignment *own) {
    const bool valid = read_sequence(own);
    const sb_cell total = valid ? go_forward(own) : sb_no_chance();
    const sb_scalar loss = valid ? sb_first_lane(loss_of(total)) : sb_scalar_nan();
    const sb_verdict verdict =
        sb_judge_sequence(own->work->job->operands, own->offsets, loss, own->work->denominator);
    if (own->work->lattice.with_gradient && verdict.has_slopes) {
        go_backward(own, total, verdict.scale);
        fill_frames(own, own->sequence.frames, 0);
    } else if (own->work->lattice.with_gradient) {
        fill_frames(own, 0, verdict.scale);
    }
    return verdict;
}

static void align_range(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    lattice_work *work = data;
    const sb_job *job = work->job;
    const sb_lattice *lattice = &work->lattice;
    char *base = (char *)job->workspace + task * room_at(lattice, NULL).size;
    sb_walk walk;
    alignment own = {work, walk.offset, .room = room_at(lattice, base)};
    sb_pairwise total;
    total.count = 0;
    if (lattice->with_gradient && lattice->frames > 0) {
        memset(own.room.occupied, 0, (size_t)(lattice->classes + MARGIN) * sizeof(sb_scalar_word));
    }
    for (sb_walk_start(&walk, job, 1, begin); begin < end; begin++, sb_walk_next(&walk)) {
        own.sequence = sb_sequence_at(lattice, job->operands, walk.offset);
        const sb_verdict verdict = align(&own);
        if (verdict.bad) {
            sb_tally_add_cause(bad, 1, walk.offset[SB_SLOT_INDEX],
                               sb_sequence_cause(lattice, job->operands, walk.offset));
        }
        sb_pairwise_add(&total, (double)verdict.value, false);
        if (job->reduction == SB_REDUCE_NONE) {
            sb_write_scalar(&job->operands[SB_LATTICE_LOSS], walk.offset[SB_LATTICE_LOSS],
                            verdict.value);
        }
    }
    work->totals[task] = sb_pairwise_total(&total, false);
}

static double sum_of_weights(const sb_job *job) {
    sb_pairwise total;
    sb_walk walk;
    total.count = 0;
    sb_walk_start(&walk, job, 1, 0);
    for (int64_t i = 0; i < job->loop->count; i++, sb_walk_next(&walk)) {
        const sb_scalar weight =
            sb_row_factor(&job->operands[SB_LATTICE_WEIGHTS], walk.offset[SB_LATTICE_WEIGHTS]);
        sb_pairwise_add(&total, sb_denominator_term(job->reduction, weight), false);
    }
    return sb_pairwise_total(&total, false);
}

static sb_code run(const sb_job *job, sb_range_runner *run_ranges) {
    lattice_work work;
    work.job = job;
    work.lattice = sb_lattice_of(job);
    work.denominator = sb_divides_by_weights(job) ? sum_of_weights(job) : sb_plain_denominator(job);
    const int64_t cost = ((int64_t)work.lattice.frames + 1) *
                         (work.lattice.classes + 2 * work.lattice.labels + SB_SOFTMAX_WIDTH);
    const size_t tasks =
        job->loop->count ? run_ranges(job, job->loop->count, cost, align_range, &work) : 0;
    if (job->reduction != SB_REDUCE_NONE) {
        sb_write_scalar(&job->operands[SB_LATTICE_LOSS], 0,
                        sb_reduced_loss(sb_sum_of_tasks(work.totals, tasks), work.denominator));
    }
    return SB_OK;
}
