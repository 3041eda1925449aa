#include "batch.h"

#include <inttypes.h>

#include "dims.h"

static void batch_of(const sb_signature *signature, int slot, sb_shape *batch) {
    const sb_shape *shape = &signature->layouts[slot].shape;
    batch->rank = sb_has_tensor(signature, slot) ? sb_batch_rank(signature, slot) : 0;
    for (int index = 0; index < batch->rank; index++) {
        batch->extents[index] = shape->extents[sb_batch_axis(&signature->cores[slot], index)];
    }
}

/* Takes the shape of the slice from the first output, without that output's core axes. */
static void follow_output(sb_signature *signature) {
    sb_shape *part = &signature->part;
    *part = signature->layouts[SB_SLOT_OUTPUT].shape;
    const int rank = part->rank - (sb_is_joint(signature) ? 0 : sb_result_core_rank(signature));
    part->rank = rank > 0 ? rank : 0;
}

static sb_code read_region(const sb_region *region, sb_signature *signature) {
    sb_shard *shard = &signature->shard;
    const char *op = signature->op->name;
    if (!sb_takes_region(signature->op)) {
        return SB_FAIL(SB_BAD_TYPE, "%s: takes no shape, part or origin", op);
    }
    const char *needs = sb_shape_set(&shard->full, region->rank, region->shape);
    if (needs) {
        return SB_FAIL(SB_BAD_VALUE, "%s: shape has rank %d and is %s; needs %s", op, region->rank,
                       sb_format_shape(&shard->full).text, needs);
    }
    signature->part = shard->full;
    if (region->extent) {
        needs = sb_shape_set(&signature->part, region->rank, region->extent);
    } else if ((region->origin || region->shift) && sb_has_tensor(signature, SB_SLOT_OUTPUT)) {
        follow_output(signature);
        needs = signature->part.rank == region->rank ? NULL : "the rank of the full tensor";
    }
    if (needs) {
        return sb_refuse_shape(signature, "the part", &signature->part, needs, NULL);
    }
    for (int axis = 0; axis < region->rank; axis++) {
        shard->steps[axis] = region->step ? region->step[axis] : 1;
        if (shard->steps[axis] == 0) {
            return SB_FAIL(SB_BAD_VALUE, "%s: the part's step along axis %d is 0", op, axis);
        }
    }
    const sb_shape one_per_axis = {1, {region->rank}};
    if (region->shift &&
        !sb_shapes_equal(&signature->layouts[SB_SLOT_SHIFT].shape, &one_per_axis)) {
        return sb_refuse_shape(signature, "origin", &signature->layouts[SB_SLOT_SHIFT].shape,
                               "one offset for each axis: ", &one_per_axis);
    }
    return SB_OK;
}

/* An op with SB_OP_COUNTS_SHAPE, such as permutation, gets the last axis of its full tensor from a
 * count. Without a region, the call computes all of that tensor. */
static sb_code follow_count(const sb_call *call, sb_signature *signature, const sb_shape *keys) {
    const sb_shape *full = &signature->shard.full;
    sb_shape counted = *keys;
    const char *needs = sb_shape_append(&counted, signature->options[0]);
    if (needs) {
        return sb_refuse_shape(signature, "the result", &counted, needs, NULL);
    }
    if (!call->region) {
        signature->part = counted;
    } else if (full->rank != counted.rank || full->extents[keys->rank] != signature->options[0]) {
        return sb_refuse_shape(signature, "the full tensor", full, "the rank and last extent of ",
                               &counted);
    }
    return SB_OK;
}

/* Whether an argument may add axes to the batch. Temperatures of shape [B, 1] must not turn B rows
 * into B x B. So a number for each problem adds axes only if the first input is a single problem,
 * as when several learning rates are tried on one matrix. */
static bool may_grow_batch(const sb_signature *signature, int slot) {
    const bool is_number = sb_is_shaped(signature) && signature->cores[slot].rank == 0;
    const bool follows = is_number && slot > SB_SLOT_ARGS &&
                         sb_has_tensor(signature, SB_SLOT_ARGS) &&
                         sb_batch_rank(signature, SB_SLOT_ARGS) > 0;
    return !sb_never_grows_batch(sb_param_in(signature, slot)) &&
           (!follows || sb_batch_rank(signature, slot) <= signature->space.rank);
}

/* Broadcasts each argument with the batch. Without `grow`, one that does not fit is refused. */
static sb_code broadcast_arguments(sb_signature *signature, bool grow) {
    sb_shape *space = &signature->space, own;
    for (uint32_t rest = signature->tensors >> SB_SLOT_ARGS; rest; rest &= rest - 1) {
        const int slot = SB_SLOT_ARGS + __builtin_ctz(rest);
        const bool grows = grow && may_grow_batch(signature, slot);
        batch_of(signature, slot, &own);
        if (!(grows ? sb_broadcast_with(space, &own) : sb_broadcasts_to(&own, space))) {
            return sb_refuse_shape(
                signature, sb_name_of(signature, slot), &signature->layouts[slot].shape,
                signature->cores[slot].rank > 0 ? "leading axes that broadcast with the batch, "
                : grows                         ? "one that broadcasts with "
                                                : "one that broadcasts to ",
                space);
        }
    }
    return SB_OK;
}

/* Finds the batch by broadcasting the arguments. If none of them has batch axes, the keys give the
 * batch. In a shaped op, the keys also stretch the axes of extent 1. */
static sb_code grow_batch(sb_signature *signature, const sb_shape *keys) {
    sb_shape *space = &signature->space;
    const bool leads = sb_keys_lead(signature->op);
    space->rank = 0;
    if (!leads) {
        *space = *keys;
    }
    SB_TRY(broadcast_arguments(signature, true));
    if (space->rank == 0 && !sb_is_joint(signature)) {
        *space = *keys;
    }
    for (int axis = 0; sb_is_shaped(signature) && axis < keys->rank && axis < space->rank; axis++) {
        space->extents[axis] =
            space->extents[axis] == 1 ? keys->extents[axis] : space->extents[axis];
    }
    signature->part = *space;
    const char *needs = sb_shape_set(space, space->rank, space->extents);
    if (!needs && sb_is_joint(signature) && signature->dim_count > 0) {
        needs = sb_shape_append(&signature->part, signature->dims[0].extent);
    }
    return needs ? sb_refuse_shape(signature, "the result", &signature->part, needs, NULL) : SB_OK;
}

/* In a joint op, such as dirichlet, the whole last axis is one draw. So neither a slice nor a batch
 * of keys may split it. */
static sb_code check_whole_draws(const sb_signature *signature, const sb_shape *keys) {
    const sb_shape *part = &signature->part;
    const sb_shard *shard = &signature->shard;
    const int last = part->rank - 1;
    if (last != signature->space.rank || part->extents[last] == 0) {
        return sb_refuse_shape(signature, "the result", part, "a last axis that is not empty",
                               NULL);
    }
    if (part->extents[last] != shard->full.extents[last] || shard->steps[last] != 1) {
        return sb_refuse_shape(signature, "the part", part,
                               "the last axis whole and in order, since it is one draw, of ",
                               &shard->full);
    }
    if (keys->rank > last) {
        return sb_refuse_shape(signature, "key", &signature->layouts[SB_SLOT_KEYS].shape,
                               "batch axes that stop before the last axis of ", part);
    }
    return SB_OK;
}

/* In an element-wise op, a list of sizes is the shape of the draws, such as dropout's noise_shape.
 * The logical index is then the position in that shape, so it does not change along the axes over
 * which the draws are broadcast. */
static sb_code share_draws(sb_signature *signature, int slot, int key_rank) {
    sb_shard *shard = &signature->shard;
    sb_shape draws;
    if (sb_shape_set(&draws, signature->inner[slot].rank, signature->inner[slot].extents) ||
        !sb_broadcasts_to(&draws, &shard->full)) {
        return sb_refuse_shape(signature, sb_name_of(signature, slot), &draws,
                               "one that broadcasts to ", &shard->full);
    }
    int64_t stride = 1;
    for (int axis = shard->full.rank - 1, own = draws.rank - 1; axis >= key_rank; axis--, own--) {
        const int64_t extent = own >= 0 ? draws.extents[own] : 1;
        shard->strides[axis] = extent == 1 ? 0 : stride;
        stride *= extent;
    }
    return SB_OK;
}

static sb_code settle_shard(const sb_region *region, sb_signature *signature,
                            const sb_shape *keys) {
    const sb_shape *part = &signature->part;
    sb_shard *shard = &signature->shard;
    if (!region) {
        shard->full = *part;
        for (int axis = 0; axis < part->rank; axis++) {
            shard->steps[axis] = 1;
        }
    }
    const int leading = sb_keys_lead(signature->op) ? keys->rank : 0;
    if (!sb_shapes_start_alike(keys, part, leading)) {
        return sb_refuse_shape(signature, "key", &signature->layouts[SB_SLOT_KEYS].shape,
                               "batch axes that are the leading ones of ", part);
    }
    sb_shard_set_strides(shard, leading);
    signature->full_count =
        leading < part->rank ? shard->strides[leading] * shard->full.extents[leading] : 1;
    for (int slot = SB_SLOT_ARGS; slot < signature->slot_count; slot++) {
        const bool shares = sb_param_in(signature, slot)->role == SB_ROLE_SIZES &&
                            (signature->given >> slot & 1) && !sb_is_shaped(signature);
        SB_TRY(shares ? share_draws(signature, slot, leading) : SB_OK);
    }
    int64_t first = 0;
    return region ? sb_place_part(signature, region, &first, NULL) : SB_OK;
}

sb_code sb_infer_batch(const sb_call *call, sb_signature *signature) {
    const sb_op *op = signature->op;
    sb_shape keys;
    batch_of(signature, SB_SLOT_KEYS, &keys);
    SB_TRY(call->region ? read_region(call->region, signature) : SB_OK);
    bool fixed = true;
    if (op->flags & SB_OP_COUNTS_SHAPE) {
        SB_TRY(follow_count(call, signature, &keys));
    } else if (sb_input_fixes_batch(op)) {
        batch_of(signature, SB_SLOT_ARGS, &signature->part);
    } else if (!call->region && sb_takes_region(op) && sb_has_tensor(signature, SB_SLOT_OUTPUT)) {
        follow_output(signature);
    } else {
        fixed = call->region != NULL;
    }
    if (fixed) {
        signature->space = signature->part;
        signature->space.rank -= sb_is_joint(signature) && signature->part.rank > 0;
    }
    SB_TRY(fixed ? broadcast_arguments(signature, false) : grow_batch(signature, &keys));
    SB_TRY(settle_shard(call->region, signature, &keys));
    if (!sb_is_joint(signature)) {
        return SB_OK;
    }
    SB_TRY(check_whole_draws(signature, &keys));
    return fixed ? sb_match_part(call, signature) : SB_OK;
}

sb_code sb_place_part(const sb_signature *signature, const sb_region *region, int64_t *first,
                      sb_shift *shift) {
    const sb_shard *shard = &signature->shard;
    const int axis = sb_shard_place(shard, &signature->part, region->origin, first, shift);
    if (axis >= 0) {
        return SB_FAIL(SB_BAD_VALUE,
                       "%s: along axis %d the part takes %" PRId64 " from %" PRId64
                       " in steps of %" PRId64 "; needs to lie inside the shape %s",
                       signature->op->name, axis, signature->part.extents[axis],
                       region->origin ? region->origin[axis] : 0, shard->steps[axis],
                       sb_format_shape(&shard->full).text);
    }
    return SB_OK;
}
