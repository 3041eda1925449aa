/* CTC on the CPU. Each thread takes one sequence after another, and spreads its labels across the
 * SIMD lanes. It stores the forward recursion, and computes each frame's gradient as the backward
 * recursion reaches it. The threads work in rounds of a few milliseconds, so that the host can
 * interrupt the call between two rounds. */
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

/* Returns whether all labels are valid. The margins get class 0, since any class will do. */
static bool read_labels(const alignment *own) {
    const sb_sequence sequence = own->sequence;
    bool valid = sequence.valid;
    for (int at = -2; at < sequence.labels + 2 + SB_LANES; at++) {
        const int32_t label =
            at < 0 || at >= sequence.labels
                ? 0
                : sb_label_at(&own->work->lattice, &own->work->job->operands[SB_LATTICE_LABELS],
                              own->offsets[SB_LATTICE_LABELS], sequence.blank, at);
        own->arrays.classes[at] = (sb_scalar)label;
        own->arrays.logits[at] = -SB_INFINITY;
        valid &= label >= 0;
    }
    return valid;
}

/* Reads the labels' logits, and returns the blank's. */
static sb_scalar gather_logits(const alignment *own, int frame) {
    const sb_type type = own->work->job->operands[SB_LATTICE_LOGITS].type;
    const int64_t stride = own->work->lattice.class_stride;
    const char *source = frame_at(own, frame);
    const sb_scalar *classes = own->arrays.classes;
    sb_scalar *logits = own->arrays.logits;
    for (int at = 0, count = own->sequence.labels; at < count; at++) {
        const char *logit = source + (int64_t)classes[at] * stride;
        logits[at] = type == SB_SCALAR_TYPE ? *(const sb_scalar *)logit
                                            : (sb_scalar)sb_read_double(type, logit);
    }
    return (sb_scalar)sb_read_double(type, source + own->sequence.blank * stride);
}

/* Starts a recursion. All paths begin in the blank of `first_stop`. */
static void start_pass(const alignment *own, int first_stop) {
    for (int at = -2; at < own->sequence.labels + 2 + SB_LANES; at += SB_LANES) {
        store_cell(own->arrays.blanks, at, sb_no_chance());
        store_cell(own->arrays.labels[0], at, sb_no_chance());
        store_cell(own->arrays.labels[1], at, sb_no_chance());
    }
    own->arrays.blanks.exponents[first_stop] = 0;
}

/* Advances a recursion by one frame. `inverse_total` is NULL in the forward recursion. */
SB_INLINE void take_frame(const alignment *own, int frame, const sb_cell *inverse_total) {
    const sequence_arrays arrays = own->arrays;
    const int labels = own->sequence.labels, behind = inverse_total ? 1 : -1;
    const bool keeps = own->work->lattice.with_gradient;
    const sb_real peak = sb_splat(arrays.peaks[frame]),
                  inverse = sb_splat(arrays.inverse_sums[frame]);
    const sb_cell blank = emission(sb_splat(gather_logits(own, frame)), peak, inverse);
    const cell_array old = arrays.labels[frame % 2], next = arrays.labels[1 - frame % 2];
    const int64_t kept = keeps ? 2L * frame * sb_round_up(labels + 1, SB_LANES) : 0;
    for (int at = 0; at <= labels; at += SB_LANES) {
        const cell_array forward = {arrays.forward + kept + at,
                                    arrays.forward + kept + at + sb_round_up(labels + 1, SB_LANES)};
        const sb_stop here = {load_cell(arrays.blanks, at), load_cell(old, at)};
        const sb_mask differs =
            sb_load(arrays.classes + at) != sb_load(arrays.classes + at + behind);
        const sb_stop reached = arrive(here, load_cell(old, at + behind), differs);
        const sb_cell label =
            multiply_cells(reached.label, emission(sb_load(arrays.logits + at), peak, inverse));
        store_cell(arrays.blanks, at, multiply_cells(reached.blank, blank));
        store_cell(next, at, label);
        if (inverse_total) {
            sb_store(arrays.occupancies + at,
                     sb_as_real(occupancy(load_cell(forward, 0), reached.label, *inverse_total)));
        } else if (keeps) {
            store_cell(forward, 0, label);
        }
    }
}

static void begin_stage(alignment *own, alignment_stage stage, int frame) {
    own->stage = stage;
    own->frame = frame;
}

/* Records a sequence's loss, and picks the stage that writes its gradient. */
static void judge(alignment *own, sb_scalar loss, sb_tally *bad) {
    const lattice_work *work = own->work;
    const sb_job *job = work->job;
    own->verdict =
        sb_judge_sequence(&work->lattice, job->operands, own->offsets, loss, work->divisor);
    if (own->verdict.bad) {
        sb_tally_add_cause(bad, 1, own->offsets[SB_SLOT_INDEX],
                           sb_sequence_cause(&work->lattice, job->operands, own->offsets));
    }
    work->losses[own->number] = own->verdict.value;
    if (job->reduction == SB_REDUCE_NONE) {
        sb_write_scalar(&job->operands[SB_LATTICE_LOSS], own->offsets[SB_LATTICE_LOSS],
                        own->verdict.value);
    }
    if (work->lattice.with_gradient && own->verdict.has_slopes) {
        start_pass(own, own->sequence.labels - 1);
        begin_stage(own, BACKWARD, own->sequence.frames - 1);
    } else {
        begin_stage(own, work->lattice.with_gradient ? FILL : IDLE, 0);
    }
}

static void begin_sequence(alignment *own, int64_t number, sb_tally *bad) {
    const sb_job *job = own->work->job;
    sb_walk walk;
    sb_walk_start(&walk, job, 1, number);
    memcpy(own->offsets, walk.offset, sizeof own->offsets);
    own->number = number;
    own->sequence = sb_sequence_at(&own->work->lattice, job->operands, own->offsets);
    begin_stage(own, SOFTMAX, 0);
    if (!read_labels(own)) {
        judge(own, sb_scalar_nan(), bad);
    }
}

static void find_next_softmax(alignment *own, sb_tally *bad) {
    if (own->frame == own->sequence.frames) {
        start_pass(own, 0);
        begin_stage(own, FORWARD, 0);
    } else if (!find_softmax(own, own->frame++)) {
        judge(own, sb_scalar_nan(), bad);
    }
}

static void go_forward(alignment *own, sb_tally *bad) {
    const int frames = own->sequence.frames, labels = own->sequence.labels;
    if (own->frame < frames) {
        take_frame(own, own->frame++, NULL);
        return;
    }
    const sb_cell total = add_cells(load_cell(own->arrays.blanks, labels),
                                    load_cell(own->arrays.labels[frames % 2], labels - 1));
    own->total_mantissa = sb_first_lane(total.mantissa);
    own->total_exponent = sb_first_lane(total.exponent);
    judge(own, sb_first_lane(loss_of(total, own->work->lattice.log_probs)), bad);
}

static void go_backward(alignment *own) {
    if (own->frame < 0) {
        begin_stage(own, FILL, own->sequence.frames);
        return;
    }
    const sb_cell inverse_total = sb_inverse_of_cell(
        sb_make_cell(sb_splat(own->total_mantissa), sb_splat(own->total_exponent)));
    take_frame(own, own->frame, &inverse_total);
    write_slopes(own, own->frame--);
}

/* Does about one frame's work. Returns false once there is none left. */
static bool take_step(lattice_work *work, alignment *own, sb_tally *bad) {
    if (own->stage == IDLE) {
        const int64_t number = __atomic_fetch_add(&work->next, 1, __ATOMIC_RELAXED);
        if (number >= work->job->loop->count) {
            return false;
        }
        begin_sequence(own, number, bad);
    } else if (own->stage == SOFTMAX) {
        find_next_softmax(own, bad);
    } else if (own->stage == FORWARD) {
        go_forward(own, bad);
    } else if (own->stage == BACKWARD) {
        go_backward(own);
    } else if (own->frame < work->lattice.frames) {
        fill_frame(own, own->frame++);
    } else {
        own->stage = IDLE;
    }
    return true;
}

/* The work that a thread does in one round, counted in elements. */
enum { ROUND_COST = 1 << 23 };

static int64_t step_cost(const sb_lattice *lattice) {
    return lattice->classes + 2 * lattice->labels + SB_SOFTMAX_WIDTH;
}

static alignment *part_at(const lattice_work *work, int64_t part) {
    return (alignment *)(work->parts + (size_t)part * work->part_size);
}

static void run_round(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    lattice_work *work = data;
    (void)task;
    for (int64_t part = begin; part < end; part++) {
        int64_t steps = ROUND_COST / step_cost(&work->lattice) + 1;
        while (steps > 0 && take_step(work, part_at(work, part), bad)) {
            steps--;
        }
    }
}

/* Sets up each thread's part of the workspace, and returns the number of parts. */
static int open_parts(lattice_work *work) {
    const sb_job *job = work->job;
    const sb_lattice *lattice = &work->lattice;
    work->losses = job->workspace;
    work->parts = (char *)job->workspace + losses_size(job);
    work->part_size = arrays_at(lattice, NULL).size;
    const int parts = count_parts(job);
    for (int part = 0; part < parts; part++) {
        alignment *own = part_at(work, part);
        *own = (alignment){work, .arrays = arrays_at(lattice, (char *)own)};
        if (lattice->with_gradient && lattice->frames > 0) {
            memset(own->arrays.occupied, 0,
                   (size_t)(lattice->classes + MARGIN) * sizeof(sb_scalar_word));
        }
    }
    return parts;
}

static bool is_done(const lattice_work *work, int parts) {
    bool done = work->next >= work->job->loop->count;
    for (int part = 0; part < parts; part++) {
        done &= part_at(work, part)->stage == IDLE;
    }
    return done;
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
    const double denominator =
        sb_divides_by_weights(job) ? sum_of_weights(job) : sb_plain_denominator(job);
    lattice_work work = {job, sb_lattice_of(job), sb_divisor_of(denominator)};
    const int parts = open_parts(&work);
    const double cost =
        (double)job->loop->count * (work.lattice.frames + 1) * (double)step_cost(&work.lattice);
    while (!is_done(&work, parts)) {
        run_ranges(job, parts, (int64_t)fmin(cost / parts, ROUND_COST), run_round, &work);
    }
    if (job->reduction != SB_REDUCE_NONE) {
        sb_pairwise total;
        total.count = 0;
        for (int64_t i = 0; i < job->loop->count; i++) {
            sb_pairwise_add(&total, (double)work.losses[i], false);
        }
        sb_write_reduced(sb_reduced_of(job), sb_pairwise_total(&total, false), denominator);
    }
    return SB_OK;
}
