/* What CTC's kernel and drivers share. The lattice is the table of frames by labels. */
#pragma once

#include "ctc_loss/params.h"
#include "kernel/drivers/loss.h"
#include "kernel/kernel.h"

/* The slots of a lattice op's outputs and parameters. */
enum {
    SB_LATTICE_LOSS = SB_SLOT_OUTPUT,
    SB_LATTICE_GRADIENT,
    SB_LATTICE_BATCH_STATS,
    SB_LATTICE_SLOPES, /* the gradient before it is scaled, which the backward op takes */
    SB_LATTICE_LOGITS = SB_SLOT_ARGS + LOGITS,
    SB_LATTICE_LABELS = SB_SLOT_ARGS + LABELS,
    SB_LATTICE_LOGIT_LENGTHS = SB_SLOT_ARGS + LOGIT_LENGTHS,
    SB_LATTICE_LABEL_LENGTHS = SB_SLOT_ARGS + LABEL_LENGTHS,
    SB_LATTICE_BLANK = SB_SLOT_ARGS + BLANK,
    SB_LATTICE_WEIGHTS = SB_SLOT_ARGS + WEIGHTS,
    SB_LATTICE_REDUCTION = SB_SLOT_ARGS + REDUCTION,
    SB_LATTICE_GRAD = SB_SLOT_ARGS + GRAD,
    SB_LATTICE_ZERO_INFINITY = SB_SLOT_ARGS + ZERO_INFINITY,
    SB_LATTICE_UPSTREAM = SB_SLOT_ARGS + UPSTREAM,
    SB_LATTICE_SLOTS = SB_SLOT_ARGS + PARAMS
};

/* An occupancy is a probability in fixed point, and this is the occupancy that stands for 1. */
#define SB_CERTAIN ((sb_scalar_word)1 << (SB_BITS - 2))

/* A probability, held as mantissa * 2^exponent. Zero has the exponent -inf. */
typedef struct __attribute__((aligned(2 * sizeof(sb_real)))) {
    sb_real mantissa, exponent;
} sb_cell;

/* A stop is two states: a label, and the blank before it. A last stop holds the final blank. */
typedef struct {
    sb_cell blank, label;
} sb_stop;

SB_INLINE sb_cell sb_make_cell(sb_real mantissa, sb_real exponent) {
    const sb_cell cell = {mantissa, exponent};
    return cell;
}

SB_INLINE sb_cell sb_no_chance(void) {
    return sb_make_cell(sb_const(1), sb_splat(-SB_INFINITY));
}

SB_INLINE sb_cell sb_inverse_of_cell(sb_cell cell) {
    return sb_make_cell(1 / cell.mantissa, -cell.exponent);
}

/* The largest sequence that the tensors hold, and their strides in it. */
typedef struct {
    int32_t frames, classes, labels;
    int64_t frame_stride, class_stride, label_stride;
    int64_t gradient_strides[2], slope_strides[2]; /* by frame and by class */
    bool with_gradient;                            /* or with slopes */
    bool log_probs;
} sb_lattice;

static inline sb_lattice sb_lattice_of(const sb_job *job) {
    const sb_inner *logits = &job->inner[SB_LATTICE_LOGITS];
    const sb_inner *labels = &job->inner[SB_LATTICE_LABELS];
    const bool with_gradient = job->operands[SB_LATTICE_GRADIENT].kind == SB_TENSOR;
    const bool with_slopes = job->operands[SB_LATTICE_SLOPES].kind == SB_TENSOR;
    sb_lattice lattice = {(int32_t)logits->extents[0],
                          (int32_t)logits->extents[1],
                          (int32_t)labels->extents[0],
                          logits->strides[0],
                          logits->strides[1],
                          labels->strides[0],
                          {0},
                          {0},
                          with_gradient || with_slopes,
                          job->operands[SB_SLOT_ARGS + LOG_PROBS].scalar.words[0] != 0};
    for (int axis = 0; axis < 2; axis++) {
        lattice.gradient_strides[axis] =
            with_gradient ? job->inner[SB_LATTICE_GRADIENT].strides[axis] : 0;
        lattice.slope_strides[axis] = with_slopes ? job->inner[SB_LATTICE_SLOPES].strides[axis] : 0;
    }
    return lattice;
}

/* The size of `count` parts. On overflow it is a size that no allocation can meet. */
static inline size_t sb_lattice_workspace(int64_t count, size_t part) {
    const size_t most = PTRDIFF_MAX / 2;
    return (uint64_t)count > most / part ? most : (size_t)count * part;
}

/* A sequence's own lengths and blank. They are 0 where any lies outside the tensors. */
typedef struct {
    int32_t frames, labels, blank;
    bool valid;
} sb_sequence;

SB_INLINE uint64_t sb_index_at(const sb_operand *operand, int64_t offset) {
    return operand->kind == SB_TENSOR
               ? (uint64_t)sb_read_integer((sb_type)operand->type, operand->data + offset)
               : operand->scalar.words[0];
}

SB_INLINE sb_sequence sb_sequence_at(const sb_lattice *lattice, const sb_operand *operands,
                                     const int64_t *offsets) {
    uint64_t given[3];
    SB_UNROLL
    for (int i = 0; i < 3; i++) {
        given[i] = sb_index_at(&operands[SB_LATTICE_LOGIT_LENGTHS + i],
                               offsets[SB_LATTICE_LOGIT_LENGTHS + i]);
    }
    const sb_sequence none = {0, 0, 0, false};
    const sb_sequence found = {(int32_t)given[0], (int32_t)given[1], (int32_t)given[2], true};
    return given[0] <= (uint64_t)lattice->frames && given[1] <= (uint64_t)lattice->labels &&
                   given[2] < (uint64_t)lattice->classes
               ? found
               : none;
}

/* The class of label `index`, or -1 if that is out of range or is the blank. */
SB_INLINE int32_t sb_label_at(const sb_lattice *lattice, const sb_operand *labels, int64_t offset,
                              int32_t blank, int index) {
    const uint64_t label = sb_index_at(labels, offset + index * lattice->label_stride);
    return label < (uint64_t)lattice->classes && label != (uint64_t)blank ? (int32_t)label : -1;
}

/* A frame's softmax takes one pass, in one order. Class c belongs to accumulator c mod 32, which
 * takes SB_SOFTMAX_DEPTH of its logits at a time. Then all accumulators move to the highest peak,
 * and their sums are added in neighbouring pairs, level by level. */
enum { SB_SOFTMAX_WIDTH = 32, SB_SOFTMAX_DEPTH = 8 };

typedef struct {
    sb_real peak, sum; /* of e^(logit - peak) */
} sb_softmax;

SB_INLINE sb_softmax sb_empty_softmax(void) {
    const sb_softmax empty = {sb_splat(-SB_LARGEST), sb_const(0)};
    return empty;
}

SB_INLINE sb_real sb_softmax_sum_at(sb_softmax softmax, sb_real peak) {
    return softmax.sum * sb_decay(peak - softmax.peak);
}

/* The logits from `count` on must be -inf. */
SB_INLINE sb_softmax sb_add_to_softmax(sb_softmax old, const sb_real *logits, int count) {
    sb_softmax next = old;
    SB_UNROLL
    for (int i = 0; i < SB_SOFTMAX_DEPTH; i++) {
        next.peak = sb_max(logits[i], next.peak);
    }
    sb_real added = sb_decay(next.peak - logits[0]);
    SB_UNROLL
    for (int i = 1; i < SB_SOFTMAX_DEPTH; i++) {
        if (i >= count) {
            break;
        }
        added += sb_decay(next.peak - logits[i]);
    }
    next.sum = sb_softmax_sum_at(old, next.peak) + added;
    return next;
}

/* NaN for a frame that holds a NaN or +inf, or no finite logit. Log-probabilities count as they
 * are, so their peak becomes 0 and the result 1, unless one is NaN or so large that e^x may
 * overflow. */
SB_INLINE sb_scalar sb_inverse_of_sum(const sb_lattice *lattice, sb_scalar sum, sb_scalar *peak) {
    if (!lattice->log_probs) {
        return sum > 0 ? 1 / sum : sb_scalar_nan();
    }
    const bool valid = sum >= 0 && *peak <= SB_DECAY_LIMIT;
    *peak = 0;
    return valid ? 1 : sb_scalar_nan();
}

/* What to write for a sequence, once its loss is known. */
typedef struct {
    sb_scalar value, scale; /* the weighted loss, and the gradient's factor */
    sb_scalar filler;       /* the gradient of frames that have no slopes */
    bool bad, has_slopes;
} sb_verdict;

/* Past this loss the cells' exponents round, so the loss is still right but its slopes are not. */
#define SB_LARGEST_SLOPED_LOSS SB_BY_WIDTH(1e7F, 5e15)

SB_INLINE sb_verdict sb_judge_sequence(const sb_lattice *lattice, const sb_operand *operands,
                                       const int64_t *offsets, sb_scalar loss, sb_divisor divisor) {
    const sb_scalar weight =
        sb_row_factor(&operands[SB_LATTICE_WEIGHTS], offsets[SB_LATTICE_WEIGHTS]);
    const sb_scalar upstream =
        sb_row_factor(&operands[SB_LATTICE_UPSTREAM], offsets[SB_LATTICE_UPSTREAM]);
    const sb_scalar scale = sb_gradient_scale(weight, upstream, divisor);
    const sb_row_fate fate = sb_fate_of(true, loss, weight, scale);
    const bool infinite = loss == SB_INFINITY;
    const bool zeroed = infinite && operands[SB_LATTICE_ZERO_INFINITY].scalar.words[0];
    const bool has_paths = fate == SB_ROW_GOOD && !infinite;
    const bool too_large = has_paths && lattice->with_gradient && loss > SB_LARGEST_SLOPED_LOSS;
    const sb_row_fate of_slopes = too_large ? SB_ROW_BAD : fate;
    const sb_verdict verdict = {sb_weighted(fate, zeroed ? 0 : loss, weight), scale,
                                sb_filler_for(of_slopes), of_slopes == SB_ROW_BAD,
                                has_paths && !too_large};
    return verdict;
}

/* Why a sequence is bad; see SB_CAUSE_ARGUMENT. */
SB_INLINE int sb_sequence_cause(const sb_lattice *lattice, const sb_operand *operands,
                                const int64_t *offsets) {
    const sb_sequence sequence = sb_sequence_at(lattice, operands, offsets);
    for (int index = 0; index < sequence.labels; index++) {
        if (sb_label_at(lattice, &operands[SB_LATTICE_LABELS], offsets[SB_LATTICE_LABELS],
                        sequence.blank, index) < 0) {
            return SB_LATTICE_LABELS;
        }
    }
    if (!sb_scalar_is_finite(
            sb_row_factor(&operands[SB_LATTICE_WEIGHTS], offsets[SB_LATTICE_WEIGHTS]))) {
        return SB_LATTICE_WEIGHTS;
    }
    return sequence.valid ? SB_CAUSE_PREDICTION : SB_CAUSE_ARGUMENT;
}
