/* The shape rule of each form. */
#include <inttypes.h>

#include "lanes/float_mode.h"
#include "signature.h"

static const sb_shape *shape_in(const sb_signature *signature, int slot) {
    return &signature->layouts[slot].shape;
}

static sb_shape without_last_axis(const sb_shape *shape) {
    sb_shape rest = *shape;
    rest.rank -= rest.rank > 0;
    return rest;
}

static sb_code refuse_shape(const sb_signature *signature, const char *name, const sb_shape *shape,
                            const char *needs, const sb_shape *other) {
    return SB_FAIL(SB_BAD_VALUE, "%s: %s has shape %s; needs %s%s", signature->op->name, name,
                   sb_format_shape(shape).text, needs, other ? sb_format_shape(other).text : "");
}

/* Whether a slot holds a tensor with one value for each point of the space. */
static bool follows_space(const sb_signature *signature, int slot) {
    const uint32_t role = sb_param_in(signature, slot)->role;
    return sb_has_tensor(signature, slot) && role != SB_ROLE_EDGES &&
           (role != SB_ROLE_INPUT || signature->op->form != SB_FORM_ROWS);
}

static bool is_per_row(const sb_signature *signature, int slot) {
    return sb_has_tensor(signature, slot) &&
           (sb_param_in(signature, slot)->flags & SB_PARAM_PER_ROW);
}

/* Makes the arguments fit the space, by growing it or by refusing them. */
static sb_code broadcast_arguments(sb_signature *signature, bool grow) {
    sb_shape *space = &signature->space;
    for (int slot = SB_SLOT_ARGS; slot < signature->slot_count; slot++) {
        const sb_shape *shape = shape_in(signature, slot);
        if (follows_space(signature, slot) && !is_per_row(signature, slot) &&
            !(grow ? sb_broadcast_with(space, shape) : sb_broadcasts_to(shape, space))) {
            return refuse_shape(signature, sb_name_of(signature, slot), shape,
                                grow ? "one that broadcasts with " : "one that broadcasts to ",
                                space);
        }
    }
    const char *needs = grow ? sb_shape_set(space, space->rank, space->extents) : NULL;
    return needs ? refuse_shape(signature, "the result", space, needs, NULL) : SB_OK;
}

static sb_code read_region(const sb_region *region, sb_signature *signature) {
    sb_shard *shard = &signature->shard;
    const char *op = signature->op->name;
    const char *needs = sb_shape_set(&shard->full, region->rank, region->shape);
    if (needs) {
        return SB_FAIL(SB_BAD_VALUE, "%s: shape has rank %d and is %s; needs %s", op, region->rank,
                       sb_format_shape(&shard->full).text, needs);
    }
    signature->space = shard->full;
    if (region->extent) {
        needs = sb_shape_set(&signature->space, region->rank, region->extent);
    } else if ((region->origin || region->shift) && sb_has_tensor(signature, SB_SLOT_OUTPUT)) {
        signature->space = *shape_in(signature, SB_SLOT_OUTPUT);
        needs = signature->space.rank == region->rank ? NULL : "the rank of the full tensor";
    }
    if (needs) {
        return refuse_shape(signature, "the part", &signature->space, needs, NULL);
    }
    for (int axis = 0; axis < region->rank; axis++) {
        shard->steps[axis] = region->step ? region->step[axis] : 1;
        if (shard->steps[axis] == 0) {
            return SB_FAIL(SB_BAD_VALUE, "%s: the part's step along axis %d is 0", op, axis);
        }
    }
    const sb_shape one_per_axis = {1, {region->rank}};
    if (region->shift && !sb_shapes_equal(shape_in(signature, SB_SLOT_SHIFT), &one_per_axis)) {
        return refuse_shape(signature, "origin", shape_in(signature, SB_SLOT_SHIFT),
                            "one offset for each axis: ", &one_per_axis);
    }
    return SB_OK;
}

sb_code sb_place_part(const sb_signature *signature, const sb_region *region, int64_t *first,
                      sb_shift *shift) {
    const sb_shard *shard = &signature->shard;
    const int axis = sb_shard_place(shard, &signature->space, region->origin, first, shift);
    if (axis >= 0) {
        return SB_FAIL(SB_BAD_VALUE,
                       "%s: along axis %d the part takes %" PRId64 " from %" PRId64
                       " in steps of %" PRId64 "; needs to lie inside the shape %s",
                       signature->op->name, axis, signature->space.extents[axis],
                       region->origin ? region->origin[axis] : 0, shard->steps[axis],
                       sb_format_shape(&shard->full).text);
    }
    return SB_OK;
}

/* Likewise for the arguments that lack a joint op's last axis. */
static sb_code broadcast_to_rows(sb_signature *signature, bool grow) {
    sb_shape *space = &signature->space;
    if (space->rank == 0 || space->extents[space->rank - 1] == 0) {
        return refuse_shape(signature, "the result", space, "a last axis that is not empty", NULL);
    }
    signature->columns = space->extents[space->rank - 1];
    sb_shape rows = without_last_axis(space);
    for (int slot = SB_SLOT_ARGS; slot < signature->slot_count; slot++) {
        const sb_shape *shape = shape_in(signature, slot);
        if (is_per_row(signature, slot) &&
            !(grow ? sb_broadcast_with(&rows, shape) : sb_broadcasts_to(shape, &rows))) {
            return refuse_shape(signature, sb_name_of(signature, slot), shape,
                                "one that broadcasts to the rows, ", &rows);
        }
    }
    *space = rows;
    const char *needs = sb_shape_append(space, signature->columns);
    return needs ? refuse_shape(signature, "the result", space, needs, NULL) : SB_OK;
}

static sb_code check_whole_rows(const sb_signature *signature, const sb_shape *batch) {
    const sb_shape *space = &signature->space;
    const sb_shard *shard = &signature->shard;
    const int last = space->rank - 1;
    if (space->extents[last] != shard->full.extents[last] || shard->steps[last] != 1) {
        return refuse_shape(signature, "the part", space,
                            "the last axis whole and in order, since it is one draw, of ",
                            &shard->full);
    }
    if (batch->rank > last) {
        return refuse_shape(signature, "key", shape_in(signature, SB_SLOT_KEYS),
                            "batch axes that stop before the last axis of ", space);
    }
    return SB_OK;
}

static sb_code infer_elements(const sb_call *call, sb_signature *signature, const sb_shape *batch) {
    sb_shape *space = &signature->space;
    const bool has_output = sb_has_tensor(signature, SB_SLOT_OUTPUT);
    if (call->region) {
        SB_TRY(read_region(call->region, signature));
    } else if (has_output) {
        *space = *shape_in(signature, SB_SLOT_OUTPUT);
    }
    const bool grow = !call->region && !has_output;
    SB_TRY(broadcast_arguments(signature, grow));
    signature->columns = 1;
    SB_TRY(sb_is_joint(signature) ? broadcast_to_rows(signature, grow) : SB_OK);
    if (!call->region) {
        *space = has_output || space->rank > 0 ? *space : *batch;
        signature->shard.full = *space;
        for (int axis = 0; axis < space->rank; axis++) {
            signature->shard.steps[axis] = 1;
        }
    }
    if (!sb_shapes_start_alike(batch, space, batch->rank)) {
        return refuse_shape(signature, "key", shape_in(signature, SB_SLOT_KEYS),
                            "batch axes that are the leading ones of ", space);
    }
    SB_TRY(sb_is_joint(signature) ? check_whole_rows(signature, batch) : SB_OK);
    sb_shard_set_strides(&signature->shard, batch->rank);
    int64_t first = 0;
    return call->region ? sb_place_part(signature, call->region, &first, NULL) : SB_OK;
}

/* Inputs, edges and a count may each give the number of columns, and must agree. */
static sb_code infer_columns(sb_signature *signature) {
    const sb_op *op = signature->op;
    const char *source = NULL;
    bool binned = false;
    for (int slot = SB_SLOT_ARGS; slot < signature->slot_count; slot++) {
        const sb_param *param = sb_param_in(signature, slot);
        const sb_shape *shape = shape_in(signature, slot);
        int64_t columns = signature->count;
        binned |= param->role == SB_ROLE_EDGES;
        if (sb_has_tensor(signature, slot) && !follows_space(signature, slot)) {
            const bool edges = param->role == SB_ROLE_EDGES;
            if (shape->rank == 0 || (edges && shape->rank > 1) ||
                shape->extents[shape->rank - 1] <= edges) {
                return refuse_shape(signature, param->name, shape,
                                    edges ? "one axis with 2 or more edges"
                                          : "a last axis that is not empty",
                                    NULL);
            }
            columns = shape->extents[shape->rank - 1] - edges;
        } else if (param->role != SB_ROLE_COUNT || columns < 0) {
            continue;
        }
        if (source && columns != signature->columns) {
            return SB_FAIL(SB_BAD_VALUE, "%s: %s makes %" PRId64 " columns, but %s makes %" PRId64,
                           op->name, param->name, columns, source, signature->columns);
        }
        source = param->name;
        signature->columns = columns;
    }
    if (!source || signature->columns == 0 || (binned && signature->columns > SB_MAX_BINS)) {
        return SB_FAIL(SB_BAD_VALUE, "%s: %s makes %" PRId64 " bins; needs 1 to 2^24", op->name,
                       source ? source : "the call", signature->columns);
    }
    return SB_OK;
}

static sb_code infer_rows(sb_signature *signature) {
    SB_TRY(infer_columns(signature));
    const sb_param *const *params = signature->op->params;
    if (params[0]->role != SB_ROLE_INPUT) {
        return broadcast_arguments(signature, true);
    }
    const sb_shape *first = shape_in(signature, SB_SLOT_ARGS);
    for (int i = 1; params[i] && params[i]->role == SB_ROLE_INPUT; i++) {
        if (!sb_broadcasts_to(shape_in(signature, SB_SLOT_ARGS + i), first)) {
            return refuse_shape(signature, params[i]->name, shape_in(signature, SB_SLOT_ARGS + i),
                                "one that broadcasts to ", first);
        }
    }
    signature->space = without_last_axis(first);
    return broadcast_arguments(signature, false);
}

static sb_code infer_keys(sb_signature *signature, const sb_shape *batch) {
    signature->space = *batch;
    SB_TRY(broadcast_arguments(signature, true));
    const char *needs =
        signature->count < 0 ? NULL : sb_shape_append(&signature->space, signature->count);
    signature->columns = 4;
    return needs ? refuse_shape(signature, "the result", &signature->space, needs, NULL) : SB_OK;
}

sb_code sb_infer_space(const sb_call *call, sb_signature *signature) {
    const sb_op *op = signature->op;
    sb_shape batch;
    batch.rank = signature->space.rank = 0;
    if (sb_has_tensor(signature, SB_SLOT_KEYS)) {
        batch = without_last_axis(shape_in(signature, SB_SLOT_KEYS));
    }
    if (op->form == SB_FORM_ELEMENTS) {
        return infer_elements(call, signature, &batch);
    }
    if (call->region) {
        return SB_FAIL(SB_BAD_TYPE, "%s: takes no shape, part or origin", op->name);
    }
    return op->form == SB_FORM_ROWS ? infer_rows(signature) : infer_keys(signature, &batch);
}

sb_code sb_infer_output(const sb_signature *signature, int output, sb_type *type, sb_shape *shape) {
    const uint32_t extent = signature->op->outputs[output]->extent;
    *type = extent == SB_EXTENT_GRADIENT && !signature->gradient ? SB_TYPE_COUNT : signature->type;
    *shape = signature->space;
    if (extent == SB_EXTENT_LOSS) {
        *type = signature->type == SB_FLOAT64 ? SB_FLOAT64 : SB_FLOAT32;
        shape->rank = signature->reduction == SB_REDUCE_NONE ? shape->rank : 0;
    } else if (extent != SB_EXTENT_ROWS && signature->op->form != SB_FORM_ELEMENTS) {
        const char *needs = sb_shape_append(shape, signature->columns);
        return needs ? refuse_shape(signature, "the result", shape, needs, NULL) : SB_OK;
    }
    return SB_OK;
}

sb_code sb_infer(const sb_op *op, const sb_call *call, size_t output, sb_output_spec *spec) {
    sb_signature signature;
    const sb_float_mode mode = sb_enter_float_mode();
    const sb_code code = sb_read_signature(op, call, &signature);
    sb_leave_float_mode(mode);
    SB_TRY(code);
    if (!spec || spec->struct_size < sizeof *spec) {
        return SB_FAIL(SB_BAD_VALUE, "%s: spec is NULL or lacks its struct_size", op->name);
    }
    for (size_t i = 0; i <= output; i++) {
        if (!op->outputs[i]) {
            return SB_FAIL(SB_BAD_VALUE, "%s: there is no output number %zu", op->name, output);
        }
    }
    sb_type type = SB_TYPE_COUNT;
    sb_shape shape;
    SB_TRY(sb_infer_output(&signature, (int)output, &type, &shape));
    spec->present = type != SB_TYPE_COUNT;
    spec->dtype = sb_describe_type(spec->present ? type : signature.type)->dtype;
    spec->rank = shape.rank;
    for (int axis = 0; axis < shape.rank; axis++) {
        spec->shape[axis] = shape.extents[axis];
    }
    return SB_OK;
}
