/* What the term drivers of all backends share: a job's operands by their meaning, and the order of
 * a sum.
 *
 * In row-major order, with zeros past the end, terms form steps. A step is two runs of 32 packs,
 * and a pack is 16 bytes of sb_scalar. In sb_scalar, pack j of the second run is added to pack j of
 * the first, and then its elements in neighbouring pairs: that is the step's partial j. One that is
 * not finite is added again, in float64. A span is sb_term_span() terms. In float64, its
 * accumulator j takes partial j of each step in turn. The accumulators of all spans are then added
 * in neighbouring pairs, level by level. */
#pragma once

#include "kernel/term.h"
#include "loss.h"

enum {
    SB_TERM_PARTIALS = 32,
    SB_TERM_RUN = SB_TERM_PARTIALS * SB_PER_BLOCK,
    SB_TERM_STEP = 2 * SB_TERM_RUN,
    SB_SHORTEST_SPAN = 4 * SB_TERM_STEP,
    SB_MAX_SPANS = 1 << 17 /* which bounds a GPU's workspace */
};

SB_INLINE int64_t sb_term_span(int64_t count) {
    int64_t span = SB_SHORTEST_SPAN;
    while (span * SB_MAX_SPANS < count) {
        span *= 2;
    }
    return span;
}

enum {
    SB_TERM_PRED,
    SB_TERM_TARGET,
    SB_TERM_SETTING,
    SB_TERM_SECOND_SETTING,
    SB_TERM_WEIGHT,
    SB_TERM_UPSTREAM,
    SB_TERM_ARGS,
    SB_TERM_LOSS = SB_TERM_ARGS, /* where it is not reduced */
    SB_TERM_GRADIENT,
    SB_TERM_OPERANDS,
    SB_TERM_SETTINGS = SB_TERM_WEIGHT - SB_TERM_SETTING
};

typedef struct {
    sb_scalar lowest, highest;
} sb_term_domain;

SB_INLINE sb_mask sb_in_domain(sb_term_domain domain, sb_real setting) {
    return (setting >= domain.lowest) & (setting <= domain.highest);
}

typedef struct {
    int slots[SB_TERM_OPERANDS];     /* of the tensors, else SB_NO_SLOT */
    sb_scalar scalars[SB_TERM_ARGS]; /* of the other arguments */
    sb_term_domain domains[SB_TERM_SETTINGS];
    bool by_target, backward;
} sb_term_call;

static inline void sb_take_term_argument(const sb_job *job, int slot, int meaning,
                                         sb_term_call *call) {
    const sb_operand *operand = &job->operands[slot];
    const bool is_flag = job->op->params[slot - SB_SLOT_ARGS]->role == SB_ROLE_FLAG;
    call->slots[meaning] = operand->kind == SB_TENSOR ? slot : SB_NO_SLOT;
    call->scalars[meaning] =
        is_flag ? (sb_scalar)operand->scalar.words[0] : (sb_scalar)operand->scalar.real;
}

static inline void sb_take_term_setting(const sb_job *job, int slot, int number,
                                        sb_term_call *call) {
    const sb_operand *operand = &job->operands[slot];
    sb_take_term_argument(job, slot, SB_TERM_SETTING + number, call);
    if (operand->has_domain) {
        call->domains[number].lowest = (sb_scalar)operand->low;
        call->domains[number].highest = (sb_scalar)operand->high;
    }
}

static inline sb_term_call sb_read_term_call(const sb_job *job) {
    const sb_term_domain any = {-SB_INFINITY, SB_INFINITY};
    sb_term_call call = {{SB_NO_SLOT}, {0, 0, 0, 0, 1, 1}, {any, any}, false, sb_is_backward(job)};
    for (int slot = SB_SLOT_ARGS, settings = 0; slot < job->slot_count; slot++) {
        const uint32_t role = job->op->params[slot - SB_SLOT_ARGS]->role;
        if (role == SB_ROLE_INPUT) {
            sb_take_term_argument(job, slot, slot - SB_SLOT_ARGS, &call);
        } else if ((role == SB_ROLE_PARAMETER || role == SB_ROLE_FLAG) &&
                   settings < SB_TERM_SETTINGS) {
            sb_take_term_setting(job, slot, settings++, &call);
        } else if (slot == job->rows.weights) {
            sb_take_term_argument(job, slot, SB_TERM_WEIGHT, &call);
        } else if (slot == job->rows.upstream) {
            sb_take_term_argument(job, slot, SB_TERM_UPSTREAM, &call);
        } else if (role == SB_ROLE_CHOICE) {
            call.by_target = job->operands[slot].scalar.words[0] != 0;
        }
    }
    call.slots[SB_TERM_LOSS] =
        job->reduction == SB_REDUCE_NONE && !call.backward ? job->rows.per_row : SB_NO_SLOT;
    call.slots[SB_TERM_GRADIENT] = call.backward ? SB_SLOT_OUTPUT : job->rows.per_column;
    return call;
}

/* Why a term is bad, from what holds of it. `slots` are those of its sb_term_call. A target that
 * is not finite passes beside such a prediction, as one overflow may have made both. */
typedef struct {
    bool finite_pred, finite_target, valid_setting, valid_second_setting, finite_weight, nan_value;
} sb_term_facts;

SB_INLINE int sb_term_cause(const int *slots, sb_term_facts term) {
    if (!term.finite_weight) {
        return slots[SB_TERM_WEIGHT];
    }
    if (!term.valid_setting || !term.valid_second_setting) {
        return slots[term.valid_setting ? SB_TERM_SECOND_SETTING : SB_TERM_SETTING];
    }
    if (!term.finite_pred || !term.nan_value) {
        return SB_CAUSE_PREDICTION;
    }
    return term.finite_target ? SB_CAUSE_ARGUMENT : slots[SB_TERM_TARGET];
}

/* Rounding a wider pred and its target first would lose their difference, as that of 1700000001
 * and 1700000000. So where a loss depends on nothing else, the driver subtracts in float64. */
static inline bool sb_has_wide_pred(const sb_job *job) {
    const sb_operand *pred = &job->operands[SB_SLOT_ARGS + SB_TERM_PRED]; /* NOLINT: dead in 64 */
    return SB_BITS == 32 && (pred->kind != SB_TENSOR ||
                             (pred->type != SB_FLOAT32 && sb_type_size((sb_type)pred->type) >= 4));
}

/* A target that is not finite stays, so that it is named as the cause. */
SB_INLINE void sb_subtract_wide(double p, double y, sb_scalar *pred, sb_scalar *target) {
    const bool finite = y >= -DBL_MAX && y <= DBL_MAX;
    *pred = (sb_scalar)(finite ? p - y : p);
    *target = (sb_scalar)(finite ? 0 : y);
}

/* Whether a slot moves by one stride, that of the last axis, all through the loop. */
static inline bool sb_is_linear(const sb_loop *loop, int slot) {
    bool linear = true;
    for (int axis = 1; axis < loop->rank; axis++) {
        linear &= loop->axes[axis - 1].stride[slot] ==
                  loop->axes[axis].stride[slot] * loop->axes[axis].extent;
    }
    return linear;
}
