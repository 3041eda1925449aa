#include "description.h"

static bool is_reduced(const sb_signature *signature) {
    bool reduced = false;
    for (uint32_t rest = signature->made; rest; rest &= rest - 1) {
        reduced |= !sb_output_has_batch(signature, __builtin_ctz(rest));
    }
    return reduced;
}

/* Whether a list of sizes is longer than the first tensor's core axes. It then fixes the extents of
 * batch axes too, so a host cannot cut those. */
static bool has_sizes_of_batch(const sb_signature *signature) {
    bool has = false;
    for (int slot = SB_SLOT_ARGS; slot < signature->slot_count; slot++) {
        has |= sb_param_in(signature, slot)->role == SB_ROLE_SIZES &&
               signature->inner[slot].rank > signature->cores[SB_SLOT_ARGS].rank;
    }
    return has && sb_is_shaped(signature);
}

static sb_split split_of(const sb_call *call, const sb_signature *signature, int axis) {
    const sb_op *op = signature->op;
    const bool draws = (op->flags & SB_OP_KEYED) && sb_keys_lead(op);
    if (is_reduced(signature) || has_sizes_of_batch(signature)) {
        return SB_SPLIT_NEVER;
    }
    if (sb_takes_region(op) && (draws || call->region)) {
        return SB_SPLIT_BY_REGION;
    }
    /* A shard cannot say where it lies without a region, so each of its problems needs a key. */
    return !draws || axis < sb_key_batch_rank(signature) ? SB_SPLIT_FREELY : SB_SPLIT_NEVER;
}

/* Describes a batch dimension. If a tensor's axis gives its extent, describe_tensor sets the source
 * later. */
static sb_dim batch_dim(const sb_call *call, const sb_signature *signature, int axis) {
    const sb_op *op = signature->op;
    sb_dim dim = {"",
                  signature->space.extents[axis],
                  is_reduced(signature) ? SB_DIM_REDUCED : SB_DIM_BATCH,
                  (uint8_t)split_of(call, signature, axis),
                  SB_FROM_CONSTANT,
                  .axis = axis};
    const bool counted = op->flags & SB_OP_COUNTS_SHAPE;
    if (call->region) {
        dim.source = SB_FROM_REGION;
    } else if (counted && axis == signature->space.rank - 1) {
        dim.source = SB_FROM_ARGUMENT;
        dim.axis = -1;
    } else if (!counted && sb_takes_region(op) && sb_has_tensor(signature, SB_SLOT_OUTPUT)) {
        dim.source = SB_FROM_OUTPUT;
    }
    return dim;
}

/* Whether this tensor decides the batch. If it does, vmap must give it the new first axis in full,
 * because an axis of 1 would not broadcast to the other tensors. */
static bool is_whole(const sb_call *call, const sb_signature *signature, int slot) {
    const sb_op *op = signature->op;
    if (call->region || __builtin_ctz(signature->tensors >> SB_SLOT_ARGS) != slot - SB_SLOT_ARGS) {
        return false;
    }
    bool whole =
        sb_input_fixes_batch(op) || (op->form == SB_FORM_ELEMENTS && (op->flags & SB_OP_KEYED));
    for (int other = SB_SLOT_ARGS; other < signature->slot_count; other++) {
        whole |=
            sb_has_tensor(signature, other) && sb_never_grows_batch(sb_param_in(signature, other));
    }
    return whole;
}

/* An axis follows a dimension if it has that dimension's extent. Otherwise it is broadcast. */
static void set_axis(sb_description *description, sb_tensor_axes *tensor, int axis, int dim,
                     int32_t offset, int64_t extent) {
    const bool follows = dim == SB_NO_DIM || description->dims[dim].extent + offset == extent;
    tensor->dims[axis] = (int8_t)(follows ? dim : SB_NO_DIM);
    tensor->offsets[axis] = follows ? offset : 1;
}

static void describe_tensor(const sb_signature *signature, int slot, sb_description *description,
                            sb_tensor_axes *tensor) {
    const bool is_output = sb_is_output(slot);
    const sb_core *core = &signature->cores[slot];
    const sb_shape *shape = is_output ? &signature->output_shapes[slot - SB_SLOT_OUTPUT]
                                      : &signature->layouts[slot].shape;
    const bool has_batch =
        is_output ? sb_output_has_batch(signature, slot)
                  : slot == SB_SLOT_KEYS || !sb_is_shared(sb_param_in(signature, slot));
    const int start = is_output ? 0 : sb_batch_start(signature, slot);
    tensor->dtype = sb_describe_type(is_output ? signature->output_types[slot - SB_SLOT_OUTPUT]
                                               : signature->layouts[slot].type)
                        ->dtype;
    tensor->rank = shape->rank;
    tensor->missing = has_batch ? start + core->lacking : -1;
    for (int axis = 0; axis < shape->rank; axis++) {
        const int index = axis - core->first;
        if (index >= 0 && index < core->rank) {
            const int8_t dim = core->dims[index];
            set_axis(description, tensor, axis,
                     dim == SB_NO_DIM ? dim : description->batch_rank + dim, core->offsets[index],
                     shape->extents[axis]);
            continue;
        }
        const int along = start + (index < 0 ? axis : axis - core->rank);
        set_axis(description, tensor, axis, along, 0, shape->extents[axis]);
        sb_dim *dim = &description->dims[along];
        if (!is_output && tensor->dims[axis] != SB_NO_DIM && dim->source == SB_FROM_CONSTANT) {
            dim->source = slot == SB_SLOT_KEYS ? SB_FROM_KEYS : SB_FROM_ARGUMENT;
            dim->param = (int8_t)(slot - SB_SLOT_ARGS);
            dim->axis = axis;
        }
    }
}

void sb_describe_axes(const sb_call *call, const sb_signature *signature,
                      sb_description *description) {
    const sb_op *op = signature->op;
    const int batch_rank = description->batch_rank = signature->space.rank;
    description->dim_count = batch_rank + signature->dim_count;
    description->region_rank = sb_takes_region(op) ? signature->part.rank : -1;
    description->status_dim = SB_NO_DIM;
    for (int dim = 0; dim < description->dim_count; dim++) {
        description->dims[dim] =
            dim < batch_rank ? batch_dim(call, signature, dim) : signature->dims[dim - batch_rank];
    }
    for (int slot = SB_SLOT_KEYS; slot < SB_MAX_SLOTS; slot++) {
        sb_tensor_axes *tensor = slot == SB_SLOT_KEYS ? &description->keys
                                 : sb_is_output(slot) ? &description->outputs[slot - SB_SLOT_OUTPUT]
                                                      : &description->args[slot - SB_SLOT_ARGS];
        tensor->present =
            (int32_t)((sb_is_output(slot) ? signature->made : signature->tensors) >> slot & 1);
        tensor->rank = tensor->missing = 0;
        tensor->is_whole = slot == SB_SLOT_KEYS ? sb_keys_lead(op)
                                                : tensor->present && !sb_is_output(slot) &&
                                                      is_whole(call, signature, slot);
        if (tensor->present) {
            describe_tensor(signature, slot, description, tensor);
        }
    }
    const sb_tensor_axes *offsets = &description->outputs[0];
    for (int i = 0; op->params[i]; i++) {
        if ((op->params[i]->flags & SB_PARAM_FOUND_SIZE) && offsets->rank > batch_rank) {
            description->status_dim = (int32_t)offsets->dims[offsets->rank - 1];
        }
    }
}
