/* A signature is everything about a call that a plan fixes: the layouts of its tensors, and the
 * dimensions, shapes and types that follow from them. It holds no pointers, and no scalars that may
 * change between runs. registry/infer.c fills it in. */
#pragma once

#include <samebits/descriptor.h>

#include "error.h"
#include "layout.h"
#include "shard.h"

/* Each tensor of a call is numbered by its slot in the loop. The shift and the status do not move
 * with the loop, so they borrow the two slots that hold no tensor. */
enum { SB_SLOT_SHIFT = SB_SLOT_LOGICAL, SB_SLOT_STATUS = SB_SLOT_INDEX };
enum { SB_MAX_CORE_DIMS = SB_MAX_DIMS - SB_MAX_RANK };

/* A tensor's core axes, as in sb_tensor_axes. All its other axes are batch axes. */
typedef struct sb_core {
    int first, rank;
    int lacking; /* 1 where it leaves out an axis that may broadcast */
    int8_t dims[SB_MAX_RANK];
    int32_t offsets[SB_MAX_RANK];
} sb_core;

typedef struct sb_signature {
    const sb_op *op;
    int slot_count;
    uint32_t tensors; /* one bit for each slot that holds one */
    uint32_t weak;
    uint32_t given;
    uint32_t made; /* the outputs that the arguments ask for */
    sb_layout layouts[SB_MAX_SLOTS];
    int64_t options[SB_MAX_PARAMS]; /* as in sb_shaping */
    sb_reduction reduction;
    bool gradient;
    int axes_after_core; /* above 0 only where an SB_ROLE_AXIS moves a row op's core axis */
    sb_type type;
    int kernel_bits; /* 32 or 64: the width of the kernel that serves the call */

    int dim_count;
    sb_dim dims[SB_MAX_CORE_DIMS]; /* the core dimensions */
    int ellipsis, ellipsis_rank;   /* the dimensions that "..." stands for; -1 until one is seen */
    sb_core cores[SB_MAX_SLOTS];
    sb_inner inner[SB_MAX_SLOTS];
    int64_t columns;

    sb_shape space; /* the batch: the elements, rows, problems or keys to loop over */
    sb_shape part;  /* of the full tensor: the batch, and then a joint op's core axis */
    sb_shard shard;
    int64_t full_count;

    sb_type output_types[SB_MAX_OUTPUTS];
    sb_shape output_shapes[SB_MAX_OUTPUTS];
} sb_signature;

static inline bool sb_has_tensor(const sb_signature *signature, int slot) {
    return signature->tensors >> slot & 1;
}

static inline bool sb_is_output(int slot) {
    return slot >= SB_SLOT_OUTPUT && slot < SB_SLOT_ARGS;
}

static inline const sb_param *sb_param_in(const sb_signature *signature, int slot) {
    return signature->op->params[slot - SB_SLOT_ARGS];
}

static inline const sb_output *sb_output_in(const sb_signature *signature, int slot) {
    return signature->op->outputs[slot - SB_SLOT_OUTPUT];
}

static inline const char *sb_name_of(const sb_signature *signature, int slot) {
    return slot >= SB_SLOT_ARGS     ? sb_param_in(signature, slot)->name
           : slot >= SB_SLOT_OUTPUT ? sb_output_in(signature, slot)->name
           : slot == SB_SLOT_KEYS   ? "key"
           : slot == SB_SLOT_STATUS ? "status"
                                    : "origin";
}

/* SB_NONE where the call leaves the slot out. */
static inline sb_value sb_value_in(const sb_call *call, int slot) {
    const sb_value none = {SB_NONE, 0, {0}};
    if (slot >= SB_SLOT_ARGS) {
        const size_t arg = (size_t)(slot - SB_SLOT_ARGS);
        return arg < call->arg_count ? call->args[arg] : none;
    }
    if (slot >= SB_SLOT_OUTPUT) {
        const size_t output = (size_t)(slot - SB_SLOT_OUTPUT);
        return output < call->output_count ? call->outputs[output] : none;
    }
    const DLTensor *shift = call->region ? call->region->shift : NULL;
    const DLTensor *tensor = slot == SB_SLOT_KEYS     ? call->keys
                             : slot == SB_SLOT_STATUS ? call->status
                                                      : shift;
    return tensor ? sb_tensor_value(tensor) : none;
}

/* The call's value for each parameter. */
static inline void sb_gather_args(const sb_signature *signature, const sb_call *call,
                                  sb_value *args) {
    for (int slot = SB_SLOT_ARGS; slot < signature->slot_count; slot++) {
        args[slot - SB_SLOT_ARGS] = sb_value_in(call, slot);
    }
}

static inline bool sb_is_joint(const sb_signature *signature) {
    return signature->op->flags & SB_OP_JOINT;
}

static inline bool sb_is_shaped(const sb_signature *signature) {
    return signature->op->form == SB_FORM_SHAPED;
}

static inline bool sb_is_shared(const sb_param *param) {
    return param->flags & SB_PARAM_SHARED;
}

static inline bool sb_output_has_batch(const sb_signature *signature, int slot) {
    const uint32_t flags = sb_output_in(signature, slot)->flags;
    return !(flags & SB_OUTPUT_SHARED) &&
           !((flags & SB_OUTPUT_REDUCED) && signature->reduction != SB_REDUCE_NONE);
}

static inline bool sb_takes_region(const sb_op *op) {
    return op->form == SB_FORM_ELEMENTS || (op->flags & SB_OP_TAKES_SHAPE);
}

/* Whether the keys' batch axes are the call's first ones. They are in every op but fold_in, which
 * broadcasts its keys as NumPy would. */
static inline bool sb_keys_lead(const sb_op *op) {
    return op->form != SB_FORM_KEYS || (op->flags & SB_OP_COUNTS_SHAPE);
}

/* Whether the batch is that of the first input, to which all else must broadcast. */
static inline bool sb_input_fixes_batch(const sb_op *op) {
    return (op->form == SB_FORM_ROWS || op->form == SB_FORM_TERMS) &&
           op->params[0]->role == SB_ROLE_INPUT;
}

/* Weights of shape [B, 1] must not broadcast B losses to B x B. */
static inline bool sb_never_grows_batch(const sb_param *param) {
    return param->role == SB_ROLE_WEIGHTS || param->role == SB_ROLE_UPSTREAM;
}

static inline int sb_key_batch_rank(const sb_signature *signature) {
    const int rank =
        sb_has_tensor(signature, SB_SLOT_KEYS) ? signature->layouts[SB_SLOT_KEYS].shape.rank : 0;
    return rank > 0 ? rank - 1 : 0;
}

/* How many batch axes a tensor has, and where number `index` of them lies among all its axes. */
static inline int sb_batch_rank(const sb_signature *signature, int slot) {
    return signature->layouts[slot].shape.rank - signature->cores[slot].rank;
}

static inline int sb_batch_axis(const sb_core *core, int index) {
    return index < core->first ? index : index + core->rank;
}

/* The axis of the call's batch that a tensor's first batch axis follows. */
static inline int sb_batch_start(const sb_signature *signature, int slot) {
    const bool leads = slot == SB_SLOT_KEYS && sb_keys_lead(signature->op);
    return leads ? 0 : signature->space.rank - sb_batch_rank(signature, slot);
}

/* Fails with a message about a shape. If `other` is not NULL, it is printed after `needs`. */
static inline sb_code sb_refuse_shape(const sb_signature *signature, const char *name,
                                      const sb_shape *shape, const char *needs,
                                      const sb_shape *other) {
    return SB_FAIL(SB_BAD_VALUE, "%s: %s has shape %s; needs %s%s", signature->op->name, name,
                   sb_format_shape(shape).text, needs, other ? sb_format_shape(other).text : "");
}
