/* The lattice driver. A task takes one sequence after another, with its stops across the lanes. It
 * keeps the forward pass, and makes each frame's gradient as the backward pass reaches it. */
#include "drivers.h"
#include "entries.h"
#include "lanes/shuffle.h"
#include "walk.h"

enum { CHUNK = SB_SOFTMAX_WIDTH * SB_SOFTMAX_DEPTH, MARGIN = 16 };

typedef struct {
    const sb_job *job;
    sb_lattice lattice;
    double denominator;
    double totals[SB_MAX_TASKS];
} lattice_work;

typedef struct {
    sb_scalar *mantissas, *exponents;
} cell_array;

/* A task's part of the workspace. Arrays over stops have a margin on each side. */
typedef struct {
    sb_scalar *peaks, *inverse_sums;
    sb_scalar *classes, *logits; /* of the labels; classes are exact in float32 */
    cell_array blanks, labels[2];
    sb_scalar_word *occupancies, *occupied; /* by label and by class */
    sb_scalar *forward;                     /* each frame's label cells, a register at a time */
    size_t size;
} sequence_room;

typedef struct {
    const lattice_work *work;
    const int64_t *offsets;
    sb_sequence sequence;
    sequence_room room;
} alignment;

static void *claim(char *base, size_t *used, int64_t count) {
    const size_t start = *used + MARGIN * sizeof(sb_scalar);
    *used = start + (size_t)(count / MARGIN + 2) * MARGIN * sizeof(sb_scalar);
    return base ? base + start : NULL;
}

static sequence_room room_at(const sb_lattice *lattice, char *base) {
    sequence_room room;
    size_t used = 0;
    sb_scalar **by_stop[] = {&room.classes,
                             &room.logits,
                             &room.blanks.mantissas,
                             &room.blanks.exponents,
                             &room.labels[0].mantissas,
                             &room.labels[0].exponents,
                             &room.labels[1].mantissas,
                             &room.labels[1].exponents};
    for (int i = 0; i < SB_COUNT(by_stop); i++) {
        *by_stop[i] = claim(base, &used, lattice->labels + MARGIN);
    }
    const int64_t kept = lattice->with_gradient ? lattice->frames : 0;
    room.peaks = claim(base, &used, lattice->frames);
    room.inverse_sums = claim(base, &used, lattice->frames);
    room.occupancies = claim(base, &used, lattice->labels + MARGIN);
    room.occupied = claim(base, &used, kept ? lattice->classes : 0);
    room.forward = claim(base, &used, 2 * kept * (lattice->labels + 2 + SB_LANES));
    room.size = used;
    return room;
}

static size_t workspace_size(const sb_job *job) {
    const sb_lattice lattice = sb_lattice_of(job);
    return sb_lattice_workspace(sb_fewer(job->loop->count, SB_MAX_TASKS),
                                room_at(&lattice, NULL).size);
}

SB_INLINE sb_cell load_cell(cell_array cells, int at) {
    return sb_make_cell(sb_load(cells.mantissas + at), sb_load(cells.exponents + at));
}

SB_INLINE void store_cell(cell_array cells, int at, sb_cell cell) {
    sb_store(cells.mantissas + at, cell.mantissa);
    sb_store(cells.exponents + at, cell.exponent);
}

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
    int done = 0;
    if (type == SB_BY_WIDTH(SB_FLOAT32, SB_FLOAT64) && stride == sizeof(sb_scalar)) {
        if (count % SB_SOFTMAX_WIDTH == 0) {
            return (const sb_scalar *)source;
        }
        memcpy(staged, source, (size_t)count * sizeof *staged);
        done = count;
    }
#if SB_BITS == 32 && SB_LANES > 1
    for (; (type == SB_FLOAT16 || type == SB_BFLOAT16) && stride == 2 && done + SB_LANES <= count;
         done += SB_LANES) {
        sb_store(staged + done, sb_load_halves(type, source + done * stride));
    }
#endif
    for (; done < count; done++) {
        staged[done] = (sb_scalar)sb_read_double(type, source + done * stride);
    }
    for (; done % SB_SOFTMAX_WIDTH; done++) {
        staged[done] = -SB_INFINITY;
    }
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
    own->room.peaks[frame] = sb_largest_lane(peak);
    for (int i = 0; i < PARTS; i++) {
        sums[i] = i * SB_LANES < classes
                      ? sb_softmax_sum_at(parts[i], sb_splat(own->room.peaks[frame]))
                      : sb_const(0);
    }
    for (int left = SB_SOFTMAX_WIDTH / 2; left > 0; left /= 2) {
        for (ptrdiff_t i = 0; i * SB_LANES < left; i++) {
            sums[i] = sb_add_neighbours(sums[2 * i], sums[2 * i + (left >= SB_LANES)]);
        }
    }
    own->room.inverse_sums[frame] = sb_inverse_of_sum(sb_first_lane(sums[0]));
    return !isnan(own->room.inverse_sums[frame]);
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
        logits[at] = type == SB_BY_WIDTH(SB_FLOAT32, SB_FLOAT64)
                         ? *(const sb_scalar *)logit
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

static void write_chunk(const alignment *own, int frame, int first, int count,
                        const sb_scalar *values) {
    const sb_operand *gradient = &own->work->job->operands[SB_LATTICE_GRADIENT];
    const sb_type type = gradient->type;
    const int64_t stride = own->work->lattice.gradient_class_stride;
    char *target = gradient->data + own->offsets[SB_LATTICE_GRADIENT] +
                   frame * own->work->lattice.gradient_frame_stride + first * stride;
    int done = 0;
    if (type == SB_BY_WIDTH(SB_FLOAT32, SB_FLOAT64) && stride == sizeof(sb_scalar)) {
        memcpy(target, values, (size_t)count * sizeof *values);
        return;
    }
#if SB_BITS == 32 && SB_LANES > 1
    for (; type != SB_FLOAT32 && stride == 2 && done + SB_LANES <= count; done += SB_LANES) {
        sb_store_halves(type, target + done * stride, sb_load(values + done));
    }
#endif
    for (; done < count; done++) {
        sb_scalar_word bits;
        memcpy(&bits, values + done, sizeof bits);
        sb_write_result(type, target + done * stride, bits);
    }
}

/* Leaves `occupied` cleared, as it finds it. */
static void write_slopes(const alignment *own, int frame, sb_scalar scale) {
    const sequence_room room = own->room;
    const sb_real peak = sb_splat(room.peaks[frame]), inverse = sb_splat(room.inverse_sums[frame]);
    sb_scalar_word rest = SB_CERTAIN;
    for (int at = 0, count = own->sequence.labels; at < count; at++) {
        room.occupied[(int32_t)room.classes[at]] += room.occupancies[at];
        rest -= room.occupancies[at];
    }
    room.occupied[own->sequence.blank] = rest;
    for (int first = 0; first < own->work->lattice.classes; first += CHUNK) {
        sb_scalar staged[CHUNK];
        const int count = sb_fewer(own->work->lattice.classes - first, CHUNK);
        const sb_scalar *logits = chunk_at(own, frame, first, count, staged);
        for (int at = 0; at < count; at += SB_LANES) {
            const sb_word occupied = sb_as_word(sb_load(room.occupied + first + at));
            sb_store(staged + at, slope_of(sb_load(logits + at), peak, inverse, occupied) * scale);
            sb_store(room.occupied + first + at, sb_const(0));
        }
        write_chunk(own, frame, first, count, staged);
    }
}

static void go_backward(const alignment *own, sb_cell total, sb_scalar scale) {
    const sb_cell inverse_total = sb_inverse_of_cell(total);
    start_pass(own, own->sequence.labels - 1);
    for (int frame = own->sequence.frames - 1; frame >= 0; frame--) {
        take_frame(own, frame, &inverse_total);
        write_slopes(own, frame, scale);
    }
}

static void fill_frames(const alignment *own, int first_frame, sb_scalar value) {
    const sb_lattice *lattice = &own->work->lattice;
    sb_scalar values[CHUNK];
    for (int i = 0; i < CHUNK && i < lattice->classes; i++) {
        values[i] = value;
    }
    for (int frame = first_frame; frame < lattice->frames; frame++) {
        for (int first = 0; first < lattice->classes; first += CHUNK) {
            write_chunk(own, frame, first, sb_fewer(lattice->classes - first, CHUNK), values);
        }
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
        sb_tally_add(bad, verdict.bad, walk.offset[SB_SLOT_INDEX]);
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
    sb_pairwise total;
    total.count = 0;
    for (size_t task = 0; task < tasks; task++) {
        sb_pairwise_add(&total, work.totals[task], false);
    }
    if (job->reduction != SB_REDUCE_NONE) {
        sb_write_scalar(&job->operands[SB_LATTICE_LOSS], 0,
                        sb_reduced_loss(sb_pairwise_total(&total, false), work.denominator));
    }
    return SB_OK;
}
