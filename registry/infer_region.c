/* The full tensor of a call, and the part of it that the call makes. */
#include <inttypes.h>

#include "signature.h"

sb_code sb_read_region(const sb_region *region, sb_signature *signature) {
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
        signature->space = signature->layouts[SB_SLOT_OUTPUT].shape;
        /* A shaped op's inner axes follow the region's. */
        if (sb_is_shaped(signature) && signature->space.rank > region->rank) {
            signature->space.rank = region->rank;
        }
        needs = signature->space.rank == region->rank ? NULL : "the rank of the full tensor";
    }
    if (needs) {
        return sb_refuse_shape(signature, "the part", &signature->space, needs, NULL);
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

sb_code sb_settle_shard(const sb_region *region, sb_signature *signature, const sb_shape *keys) {
    const sb_shape *space = &signature->space;
    sb_shard *shard = &signature->shard;
    if (!region) {
        shard->full = *space;
        for (int axis = 0; axis < space->rank; axis++) {
            shard->steps[axis] = 1;
        }
    }
    if (!sb_shapes_start_alike(keys, space, keys->rank)) {
        return sb_refuse_shape(signature, "key", &signature->layouts[SB_SLOT_KEYS].shape,
                               "batch axes that are the leading ones of ", space);
    }
    sb_shard_set_strides(shard, keys->rank);
    const int axis = keys->rank;
    signature->full_count =
        axis < space->rank ? shard->strides[axis] * shard->full.extents[axis] : 1;
    int64_t first = 0;
    return region ? sb_place_part(signature, region, &first, NULL) : SB_OK;
}
