/* The shape rule of each form. */
#include <inttypes.h>

#include "lanes/float_mode.h"
#include "signature.h"
#include "sized.h"

static const sb_shape *shape_in(const sb_signature *signature, int slot) {
    return &signature->layouts[slot].shape;
}

static sb_shape without_last_axis(const sb_shape *shape) {
    sb_shape rest = *shape;
    rest.rank -= rest.rank > 0;
    return rest;
}

sb_code sb_refuse_shape(const sb_signature *signature, const char *name, const sb_shape *shape,
                        const char *needs, const sb_shape *other) {
    return SB_FAIL(SB_BAD_VALUE, "%s: %s has shape %s; needs %s%s", signature->op->name, name,
                   sb_format_shape(shape).text, needs, other ? sb_format_shape(other).text : "");
}

/* Whether a slot holds a tensor with one value, or one problem's, for each point of the space. */
static bool follows_space(const sb_signature *signature, int slot) {
    const sb_param *param = sb_param_in(signature, slot);
    return sb_has_tensor(signature, slot) && !sb_is_shared(param) &&
           (param->role != SB_ROLE_INPUT || signature->op->form != SB_FORM_ROWS);
}

static bool is_per_row(const sb_signature *signature, int slot) {
    return sb_has_tensor(signature, slot) &&
           (sb_param_in(signature, slot)->flags & SB_PARAM_PER_ROW);
}

static sb_code fit_argument(sb_signature *signature, int slot, bool grow) {
    sb_shape *space = &signature->space, outer;
    const sb_shape *shape = shape_in(signature, slot), *fitted = shape;
    const int inner = sb_is_shaped(signature) ? signature->inner[slot].rank : 0;
    if (inner > 0) {
        outer = *shape;
        outer.rank -= inner;
        fitted = &outer;
    }
    if (grow ? sb_broadcast_with(space, fitted) : sb_broadcasts_to(fitted, space)) {
        return SB_OK;
    }
    return sb_refuse_shape(signature, sb_name_of(signature, slot), shape,
                           inner > 0 ? "leading axes that broadcast with the batch, "
                           : grow    ? "one that broadcasts with "
                                     : "one that broadcasts to ",
                           space);
}

/* Weights, temperatures or lengths [B, 1] must not turn B rows into B x B. So a number for each
 * problem adds axes only where the first input is a single problem, as in a sweep. */
static bool may_grow_space(const sb_signature *signature, int slot) {
    const uint32_t role = sb_param_in(signature, slot)->role;
    if (role == SB_ROLE_WEIGHTS || role == SB_ROLE_UPSTREAM) {
        return false;
    }
    const bool is_number = sb_is_shaped(signature) && signature->inner[slot].rank == 0;
    const bool has_batch =
        is_number && slot > SB_SLOT_ARGS && sb_has_tensor(signature, SB_SLOT_ARGS) &&
        shape_in(signature, SB_SLOT_ARGS)->rank > signature->inner[SB_SLOT_ARGS].rank;
    return !has_batch || shape_in(signature, slot)->rank <= signature->space.rank;
}

sb_code sb_broadcast_arguments(sb_signature *signature, bool grow) {
    sb_shape *space = &signature->space;
    for (int slot = SB_SLOT_ARGS; slot < signature->slot_count; slot++) {
        if (follows_space(signature, slot) && !is_per_row(signature, slot)) {
            SB_TRY(fit_argument(signature, slot, grow && may_grow_space(signature, slot)));
        }
    }
    const char *needs = grow ? sb_shape_set(space, space->rank, space->extents) : NULL;
    return needs ? sb_refuse_shape(signature, "the result", space, needs, NULL) : SB_OK;
}

/* Likewise for the arguments that lack a joint op's last axis. */
static sb_code broadcast_to_rows(sb_signature *signature, bool grow) {
    sb_shape *space = &signature->space;
    if (space->rank == 0 || space->extents[space->rank - 1] == 0) {
        return sb_refuse_shape(signature, "the result", space, "a last axis that is not empty",
                               NULL);
    }
    signature->columns = space->extents[space->rank - 1];
    sb_shape rows = without_last_axis(space);
    for (int slot = SB_SLOT_ARGS; slot < signature->slot_count; slot++) {
        const sb_shape *shape = shape_in(signature, slot);
        if (is_per_row(signature, slot) &&
            !(grow ? sb_broadcast_with(&rows, shape) : sb_broadcasts_to(shape, &rows))) {
            return sb_refuse_shape(signature, sb_name_of(signature, slot), shape,
                                   "one that broadcasts to the rows, ", &rows);
        }
    }
    *space = rows;
    const char *needs = sb_shape_append(space, signature->columns);
    return needs ? sb_refuse_shape(signature, "the result", space, needs, NULL) : SB_OK;
}

static sb_code check_whole_rows(const sb_signature *signature, const sb_shape *batch) {
    const sb_shape *space = &signature->space;
    const sb_shard *shard = &signature->shard;
    const int last = space->rank - 1;
    if (space->extents[last] != shard->full.extents[last] || shard->steps[last] != 1) {
        return sb_refuse_shape(signature, "the part", space,
                               "the last axis whole and in order, since it is one draw, of ",
                               &shard->full);
    }
    if (batch->rank > last) {
        return sb_refuse_shape(signature, "key", shape_in(signature, SB_SLOT_KEYS),
                               "batch axes that stop before the last axis of ", space);
    }
    return SB_OK;
}

static sb_code infer_elements(const sb_call *call, sb_signature *signature, const sb_shape *batch) {
    sb_shape *space = &signature->space;
    const bool has_output = sb_has_tensor(signature, SB_SLOT_OUTPUT);
    if (call->region) {
        SB_TRY(sb_read_region(call->region, signature));
    } else if (has_output) {
        *space = *shape_in(signature, SB_SLOT_OUTPUT);
    }
    const bool grow = !call->region && !has_output;
    SB_TRY(sb_broadcast_arguments(signature, grow));
    signature->columns = 1;
    SB_TRY(sb_is_joint(signature) ? broadcast_to_rows(signature, grow) : SB_OK);
    if (grow && space->rank == 0) {
        *space = *batch;
    }
    SB_TRY(sb_settle_shard(call->region, signature, batch));
    return sb_is_joint(signature) ? check_whole_rows(signature, batch) : SB_OK;
}

/* How many columns an argument makes, or -1 if it has no say. Later inputs only broadcast. */
static sb_code columns_of(const sb_signature *signature, int slot, int64_t *columns) {
    const sb_param *param = sb_param_in(signature, slot);
    const sb_shape *shape = shape_in(signature, slot);
    const bool shared = sb_is_shared(param), edges = param->role == SB_ROLE_EDGES;
    *columns = param->role == SB_ROLE_COUNT ? signature->count : -1;
    if (!sb_has_tensor(signature, slot) ||
        !(shared || (param->role == SB_ROLE_INPUT && slot == SB_SLOT_ARGS))) {
        return SB_OK;
    }
    const int axis = shape->rank - 1 - (shared ? 0 : signature->axes_after_columns);
    if (axis < 0 || (shared && axis > 0) || shape->extents[axis] <= edges) {
        return sb_refuse_shape(signature, param->name, shape,
                               edges    ? "one axis with 2 or more edges"
                               : shared ? "one axis, with a value for each column"
                               : signature->axes_after_columns ? "values along its axis"
                                                               : "a last axis that is not empty",
                               NULL);
    }
    *columns = shape->extents[axis] - edges;
    return SB_OK;
}

/* The first input, shared tensors and a count may each give the columns, and must agree. */
static sb_code infer_columns(sb_signature *signature) {
    const sb_op *op = signature->op;
    const char *source = NULL;
    bool binned = false;
    for (int slot = SB_SLOT_ARGS; slot < signature->slot_count; slot++) {
        const sb_param *param = sb_param_in(signature, slot);
        int64_t columns = -1;
        binned |= param->role == SB_ROLE_EDGES;
        SB_TRY(columns_of(signature, slot, &columns));
        if (columns < 0) {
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
        return sb_broadcast_arguments(signature, true);
    }
    const sb_shape *first = shape_in(signature, SB_SLOT_ARGS);
    for (int i = 1; params[i] && params[i]->role == SB_ROLE_INPUT; i++) {
        if (!sb_broadcasts_to(shape_in(signature, SB_SLOT_ARGS + i), first)) {
            return sb_refuse_shape(signature, params[i]->name,
                                   shape_in(signature, SB_SLOT_ARGS + i), "one that broadcasts to ",
                                   first);
        }
    }
    sb_shape *rows = &signature->space;
    *rows = without_last_axis(first);
    for (int axis = rows->rank - signature->axes_after_columns; axis < rows->rank; axis++) {
        rows->extents[axis] = first->extents[axis + 1];
    }
    return sb_broadcast_arguments(signature, false);
}

static sb_code infer_terms(sb_signature *signature) {
    signature->space = *shape_in(signature, SB_SLOT_ARGS);
    signature->columns = 1;
    return sb_broadcast_arguments(signature, false);
}

static sb_code infer_keys(sb_signature *signature, const sb_shape *batch) {
    signature->space = *batch;
    SB_TRY(sb_broadcast_arguments(signature, true));
    const char *needs =
        signature->count < 0 ? NULL : sb_shape_append(&signature->space, signature->count);
    signature->columns = 4;
    return needs ? sb_refuse_shape(signature, "the result", &signature->space, needs, NULL) : SB_OK;
}

sb_code sb_infer_space(const sb_call *call, sb_signature *signature) {
    const sb_op *op = signature->op;
    sb_shape batch;
    batch.rank = signature->space.rank = 0;
    if (sb_has_tensor(signature, SB_SLOT_KEYS)) {
        batch = without_last_axis(shape_in(signature, SB_SLOT_KEYS));
    }
    if (call->region && op->form != SB_FORM_ELEMENTS && !(op->flags & SB_OP_TAKES_SHAPE)) {
        return SB_FAIL(SB_BAD_TYPE, "%s: takes no shape, part or origin", op->name);
    }
    switch (op->form) {
    case SB_FORM_ELEMENTS:
        return infer_elements(call, signature, &batch);
    case SB_FORM_ROWS:
        return infer_rows(signature);
    case SB_FORM_KEYS:
        return infer_keys(signature, &batch);
    case SB_FORM_TERMS:
        return infer_terms(signature);
    default:
        return sb_infer_problems(call, signature, &batch);
    }
}

sb_code sb_infer_output(const sb_signature *signature, int output, sb_type *type, sb_shape *shape) {
    const sb_op *op = signature->op;
    const uint32_t extent = op->outputs[output]->extent;
    *type = extent == SB_EXTENT_GRADIENT && !signature->gradient ? SB_TYPE_COUNT : signature->type;
    *shape = signature->space;
    if (extent == SB_EXTENT_LOSS) {
        *type = signature->type == SB_FLOAT64 ? SB_FLOAT64 : SB_FLOAT32;
        shape->rank = signature->reduction == SB_REDUCE_NONE ? shape->rank : 0;
        return SB_OK;
    }
    if (op->form == SB_FORM_SHAPED) {
        return sb_infer_problem_output(signature, output, type, shape);
    }
    if (extent == SB_EXTENT_ROWS || op->form == SB_FORM_ELEMENTS || op->form == SB_FORM_TERMS) {
        return SB_OK;
    }
    if (signature->axes_after_columns > 0) {
        *shape = *shape_in(signature, SB_SLOT_ARGS);
        return SB_OK;
    }
    const char *needs = sb_shape_append(shape, signature->columns);
    return needs ? sb_refuse_shape(signature, "the result", shape, needs, NULL) : SB_OK;
}

sb_code sb_infer(const sb_op *op, const sb_call *call, size_t output, sb_output_spec *spec) {
    sb_signature signature;
    const sb_float_mode mode = sb_enter_float_mode();
    const sb_code code = sb_read_signature(op, call, &signature);
    sb_leave_float_mode(mode);
    SB_TRY(code);
    if (!spec || !SB_IS_WHOLE(spec, shape)) {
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
