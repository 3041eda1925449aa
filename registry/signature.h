/* What a call fixes apart from its pointers and free scalars: its tensors' layouts, and the
 * shapes and type that follow from them. */
#pragma once

#include <samebits/descriptor.h>

#include "error.h"
#include "shape/layout.h"
#include "shape/shard.h"

/* A call's tensors go by their loop slot. These two do not move, and borrow the slots that hold
 * no tensor. */
enum { SB_SLOT_SHIFT = SB_SLOT_LOGICAL, SB_SLOT_STATUS = SB_SLOT_INDEX };

typedef struct sb_signature {
    const sb_op *op;
    int slot_count;
    uint32_t tensors; /* one bit for each slot that holds one */
    uint32_t weak;
    uint32_t given;
    sb_layout layouts[SB_MAX_SLOTS];
    int64_t options[SB_MAX_PARAMS]; /* as in sb_shaping */
    int64_t count;                  /* the SB_ROLE_COUNT argument, or -1 */
    sb_reduction reduction;
    bool gradient;

    sb_type type;
    sb_shape space; /* the elements, rows or keys to loop over */
    int64_t columns;
    int axes_after_columns; /* of a row op's inputs; above 0 only with an SB_ROLE_AXIS */
    sb_shard shard;         /* for elements and problems */
    int64_t full_count;
    sb_inner inner[SB_MAX_SLOTS]; /* these two for SB_FORM_SHAPED */
    sb_shaping problem;
} sb_signature;

static inline bool sb_has_tensor(const sb_signature *signature, int slot) {
    return signature->tensors >> slot & 1;
}

static inline const sb_param *sb_param_in(const sb_signature *signature, int slot) {
    return signature->op->params[slot - SB_SLOT_ARGS];
}

static inline bool sb_is_joint(const sb_signature *signature) {
    return signature->op->flags & SB_OP_JOINT;
}

static inline bool sb_is_shaped(const sb_signature *signature) {
    return signature->op->form == SB_FORM_SHAPED;
}

/* How many of a shaped op's tensor's last axes lie inside a problem. It may have fewer. */
static inline int sb_inner_rank(const sb_signature *signature, int slot) {
    const int inner = sb_param_in(signature, slot)->inner_axes;
    const int rank = signature->layouts[slot].shape.rank;
    if (inner != SB_AFTER_KEYS || !sb_has_tensor(signature, SB_SLOT_KEYS)) {
        return inner < 0 ? rank : inner;
    }
    const int batch = signature->layouts[SB_SLOT_KEYS].shape.rank - 1;
    return batch <= 0 ? rank : rank > batch ? rank - batch : 0;
}

/* Whether all rows share a parameter's tensor. */
static inline bool sb_is_shared(const sb_param *param) {
    return param->role == SB_ROLE_EDGES || param->role == SB_ROLE_COLUMNS;
}

/* signature.c */
sb_code sb_check_call(const sb_op *op, const sb_call *call);
/* SB_NONE where the call leaves the slot out. */
sb_value sb_value_in(const sb_call *call, int slot);
const char *sb_name_of(const sb_signature *signature, int slot);
sb_code sb_read_signature(const sb_op *op, const sb_call *call, sb_signature *signature);

/* The call's value for each parameter. */
void sb_gather_args(const sb_signature *signature, const sb_call *call, sb_value *args);

/* infer_type.c */
sb_code sb_infer_type(const sb_call *call, sb_signature *signature);
sb_code sb_refuse_type(const sb_op *op, const char *name, sb_type type, uint32_t allowed);

/* infer_shape.c */
sb_code sb_infer_space(const sb_call *call, sb_signature *signature);
/* `type` is SB_TYPE_COUNT where the call does not ask for this output. */
sb_code sb_infer_output(const sb_signature *signature, int output, sb_type *type, sb_shape *shape);
/* Makes the arguments fit the space, by growing it or by refusing them. */
sb_code sb_broadcast_arguments(sb_signature *signature, bool grow);
/* `other`, if not NULL, follows `needs`. */
sb_code sb_refuse_shape(const sb_signature *signature, const char *name, const sb_shape *shape,
                        const char *needs, const sb_shape *other);

/* infer_region.c */
/* Sets the full tensor, and the space to the part. */
sb_code sb_read_region(const sb_region *region, sb_signature *signature);
/* Once the space is known: checks a batch of keys and the region, which may be NULL. */
sb_code sb_settle_shard(const sb_region *region, sb_signature *signature, const sb_shape *keys);
/* Checks that the part lies inside the full tensor; see sb_shard_place. */
sb_code sb_place_part(const sb_signature *signature, const sb_region *region, int64_t *first,
                      sb_shift *shift);

/* infer_problems.c */
sb_code sb_infer_problems(const sb_call *call, sb_signature *signature, const sb_shape *keys);
sb_code sb_infer_problem_output(const sb_signature *signature, int output, sb_type *type,
                                sb_shape *shape);
/* The last `rank` axes of a tensor. */
void sb_take_inner_axes(const sb_layout *layout, int rank, sb_inner *inner);

/* scalars.c */
/* The value of a count, flag, choice or axis. */
sb_code sb_read_option(const sb_signature *signature, const sb_param *param, sb_value value,
                       int64_t *option);
sb_code sb_read_sizes(const sb_op *op, const sb_param *param, sb_value value, sb_inner *sizes);
/* Sets the precision and the range of valid values. */
void sb_prepare_operand(const sb_param *param, int kernel_bits, sb_operand *operand);
sb_code sb_bind_scalar(const sb_signature *signature, const sb_param *param, sb_value value,
                       sb_operand *operand);
/* Runs the descriptor's check. */
sb_code sb_check_together(const sb_signature *signature, const sb_call *call);
/* For arguments that are each valid, but not together. */
sb_code sb_refuse_together(const sb_signature *signature, const sb_call *call, const char *needs);
