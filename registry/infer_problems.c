/* The shapes of a shaped op: its batch, and what its own rule makes of one problem. */
#include "signature.h"

void sb_take_inner_axes(const sb_layout *layout, int rank, sb_inner *inner) {
    const int first = layout->shape.rank - rank;
    inner->rank = rank;
    for (int axis = 0; axis < rank; axis++) {
        inner->extents[axis] = layout->shape.extents[first + axis];
        inner->strides[axis] = layout->strides[first + axis];
    }
}

static sb_code split_arguments(sb_signature *signature) {
    for (int slot = 0; slot < SB_MAX_SLOTS; slot++) {
        if (slot < SB_SLOT_ARGS || slot >= signature->slot_count) {
            signature->inner[slot].rank = 0;
        }
        if (slot < SB_SLOT_ARGS || !sb_has_tensor(signature, slot)) {
            continue;
        }
        const sb_layout *layout = &signature->layouts[slot];
        const sb_param *param = sb_param_in(signature, slot);
        const int rank = sb_inner_rank(signature, slot);
        if (rank > layout->shape.rank) {
            return SB_FAIL(SB_BAD_VALUE, "%s: %s has shape %s; needs %d or more axes",
                           signature->op->name, param->name, sb_format_shape(&layout->shape).text,
                           rank);
        }
        sb_take_inner_axes(layout, rank, &signature->inner[slot]);
    }
    return SB_OK;
}

/* A rule is a plugin's code, and what it gives indexes our arrays. */
static sb_code check_rule(const sb_signature *signature) {
    const sb_op *op = signature->op;
    for (int i = 0; op->outputs[i]; i++) {
        const sb_problem_output *output = &signature->problem.outputs[i];
        const int most = op->outputs[i]->extent == SB_EXTENT_LOSS ? 0 : SB_MAX_RANK;
        if (output->rank < 0 || output->rank > most || output->type >= SB_TYPE_COUNT) {
            return SB_FAIL(SB_PLUGIN_ERROR,
                           "%s: its shape rule gives %s %d inner axes and type %u; needs 0 to %d "
                           "and an sb_type",
                           op->name, op->outputs[i]->name, output->rank, output->type, most);
        }
    }
    return SB_OK;
}

static sb_code apply_rule(const sb_call *call, sb_signature *signature) {
    const sb_op *op = signature->op;
    sb_value args[SB_MAX_PARAMS];
    sb_gather_args(signature, call, args);
    sb_shaping *problem = &signature->problem;
    *problem = (sb_shaping){
        sizeof *problem,    signature->type,      args, signature->inner + SB_SLOT_ARGS,
        signature->options, signature->full_count};
    for (int i = 0; op->outputs[i]; i++) {
        const bool is_gradient = op->outputs[i]->extent == SB_EXTENT_GRADIENT;
        sb_problem_output *output = &problem->outputs[i];
        output->present = !is_gradient || signature->gradient;
        output->type = signature->type;
        output->rank = is_gradient ? problem->inner[0].rank : 0;
        for (int axis = 0; axis < output->rank; axis++) {
            output->extents[axis] = problem->inner[0].extents[axis];
        }
    }
    const char *needs = op->shapes(problem);
    problem->args = NULL;
    return needs ? sb_refuse_together(signature, call, needs) : check_rule(signature);
}

/* Keys lead the batch, and add the axes that no argument has. */
static sb_code lead_with_keys(sb_signature *signature, const sb_shape *keys) {
    sb_shape *batch = &signature->space;
    if (batch->rank == 0) {
        *batch = *keys;
    }
    for (int axis = 0; axis < keys->rank && axis < batch->rank; axis++) {
        batch->extents[axis] =
            batch->extents[axis] == 1 ? keys->extents[axis] : batch->extents[axis];
    }
    const char *needs = sb_shape_set(batch, batch->rank, batch->extents);
    return needs ? sb_refuse_shape(signature, "the batch", batch, needs, NULL) : SB_OK;
}

/* With no region, an output gives the batch, once the rule has said how many axes are inner. */
static sb_code follow_output(const sb_call *call, sb_signature *signature) {
    SB_TRY(apply_rule(call, signature));
    signature->space = signature->layouts[SB_SLOT_OUTPUT].shape;
    const int rank = signature->space.rank - signature->problem.outputs[0].rank;
    signature->space.rank = rank > 0 ? rank : 0;
    return SB_OK;
}

/* The full tensor of an op with SB_OP_COUNTS_SHAPE. Without a region, the call makes all of it. */
static sb_code follow_count(const sb_call *call, sb_signature *signature, const sb_shape *keys) {
    const sb_shape *full = &signature->shard.full;
    sb_shape counted = *keys;
    const char *needs = sb_shape_append(&counted, signature->count);
    if (needs) {
        return sb_refuse_shape(signature, "the result", &counted, needs, NULL);
    }
    if (!call->region) {
        signature->space = counted;
    } else if (full->rank != counted.rank || full->extents[keys->rank] != signature->count) {
        return sb_refuse_shape(signature, "the full tensor", full, "the rank and last extent of ",
                               &counted);
    }
    return SB_OK;
}

sb_code sb_infer_problems(const sb_call *call, sb_signature *signature, const sb_shape *keys) {
    const bool counted = signature->op->flags & SB_OP_COUNTS_SHAPE;
    const bool by_output = (signature->op->flags & SB_OP_TAKES_SHAPE) && !call->region &&
                           !counted && sb_has_tensor(signature, SB_SLOT_OUTPUT);
    const bool grow = !call->region && !by_output && !counted;
    SB_TRY(split_arguments(signature));
    SB_TRY(call->region ? sb_read_region(call->region, signature) : SB_OK);
    SB_TRY(by_output ? follow_output(call, signature) : SB_OK);
    SB_TRY(counted ? follow_count(call, signature, keys) : SB_OK);
    SB_TRY(sb_broadcast_arguments(signature, grow));
    SB_TRY(grow ? lead_with_keys(signature, keys) : SB_OK);
    SB_TRY(sb_settle_shard(call->region, signature, keys));
    signature->columns = 1;
    return apply_rule(call, signature);
}

sb_code sb_infer_problem_output(const sb_signature *signature, int output, sb_type *type,
                                sb_shape *shape) {
    const sb_problem_output *inner = &signature->problem.outputs[output];
    *type = inner->present ? inner->type : SB_TYPE_COUNT;
    *shape = signature->space;
    for (int axis = 0; inner->present && axis < inner->rank; axis++) {
        const char *needs = sb_shape_append(shape, inner->extents[axis]);
        if (needs) {
            return sb_refuse_shape(signature, "the result", shape, needs, NULL);
        }
    }
    return SB_OK;
}
