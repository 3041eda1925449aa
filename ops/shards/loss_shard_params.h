/* What the descriptors of the losses' phases share. losses.h says what a partial result holds. */
#pragma once

#include "../row_losses/label_params.h"
#include "shard_params.h"

#define SHARD_HALO(name)                                                                           \
    SB_PARAM(name,                                                                                 \
             "The logits that follow this shard's, up to the next multiple of 128 classes or the " \
             "last class. Any more are not read.",                                                 \
             SB_ROLE_TENSOR, .flags = SB_PARAM_OPTIONAL, .axes = "following",                      \
             SB_EXAMPLE(-8, 8, .axes = "5"))

#define SHARD_CLASS_WEIGHTS                                                                        \
    SB_PARAM("class_weights", "A weight for each class of the whole vocabulary.", SB_ROLE_TENSOR,  \
             .flags = SB_PARAM_OPTIONAL | SB_PARAM_SHARED, .axes = "classes",                      \
             SB_EXAMPLE(0.25, 2, .sets = 2))

#define LOSS_PARTIALS(core_axes)                                                                   \
    SB_PARAM("partials", "The partial results of all shards, in the order of their classes.",      \
             SB_ROLE_INPUT, .flags = SB_PARAM_REQUIRED, .axes = (core_axes),                       \
             SB_EXAMPLE(0.5, 2, .axes = "3 4 5"))

#define LOSS_SHARD_OUTPUTS SB_OUTPUTS(SB_OUTPUT("out", "*", SB_OUTPUT_WIDENED))
#define LOSS_FINISH_OUTPUTS                                                                        \
    SB_OUTPUTS(SB_OUTPUT("out", NULL, SB_OUTPUT_WIDENED), SB_OUTPUT("row_stats", "8", SAVED_FLAGS))

/* Gives the partial result its axes. */
static inline const char *shape_partial(sb_shaping *call, int classes, int sums) {
    int levels = 0;
    for (int64_t groups = (call->options[classes] - 1) / 128 + 1; groups > 0; groups /= 2) {
        levels++;
    }
    sb_constant_axis(call->outputs, 1);
    sb_constant_axis(call->outputs, sums);
    sb_constant_axis(call->outputs, 1 + 2 * levels);
    return check_extents(call, classes);
}

static inline const char *check_partials(sb_shaping *call) {
    const int64_t *extents = call->inner[0].extents;
    return extents[0] >= 1 && extents[0] <= 1 << 16 && extents[1] >= 1 && extents[1] <= 4 &&
                   extents[2] % 2 == 1 && extents[2] < 50
               ? NULL
               : "the partial results of 1 to 65536 shards, joined along their first core axis";
}

/* Where the first class is a tensor, the kernel finds a halo too short. */
static inline const char *check_halo(const sb_value *args, int first_class, int halo) {
    const DLTensor *logits = args[0].as.tensor, *given = args[halo].as.tensor;
    const bool has_halo = args[halo].kind == SB_TENSOR && given->ndim > 0;
    const double first = sb_scalar_of(args[first_class]);
    const double end = first + (logits->ndim ? (double)logits->shape[logits->ndim - 1] : 0);
    const double needed = fmin(ceil(end / 128) * 128, sb_scalar_of(args[first_class + 1]));
    return ceil(first / 128) * 128 < end &&
                   end + (has_halo ? (double)given->shape[given->ndim - 1] : 0) < needed
               ? "a halo that reaches the next multiple of 128 classes, or the last class"
               : NULL;
}
