#include "../loss_shard_params.h"

/* Positions in the first op, and then in the second. */
enum { FIRST_CLASS = 2, CLASSES, HALO = 5, SMOOTHED, CLASS_WEIGHTS };
enum { FINISH_CLASSES = 2, FINISH_SMOOTHING = 6 };

static int count_sums(bool is_smoothed, const sb_value *args) {
    return args[CLASS_WEIGHTS].kind == SB_TENSOR ? 3 : 1 + is_smoothed;
}

static const char *shard_rule(sb_shaping *call) {
    return shape_partial(call, CLASSES, count_sums(call->options[SMOOTHED] != 0, call->args));
}

static const char *shard_check(const sb_value *args) {
    return check_halo(args, FIRST_CLASS, HALO);
}

static const char *finish_rule(sb_shaping *call) {
    const char *needs = check_partials(call);
    return needs ? needs : check_extents(call, FINISH_CLASSES);
}

static const char *finish_check(const sb_value *args) {
    const DLTensor *partials = args[0].as.tensor;
    const sb_value smoothing = args[FINISH_SMOOTHING];
    const int sums = count_sums(smoothing.kind == SB_TENSOR || sb_scalar_of(smoothing) > 0, args);
    return partials->ndim >= 2 && partials->shape[partials->ndim - 2] < sums
               ? "partials that were made with smoothed set, and with the same class_weights"
               : NULL;
}

static const char *backward_rule(sb_shaping *call) {
    return check_extents(call, CLASSES);
}

#define LOSS_OPTIONS                                                                               \
    LOSS_WEIGHTS(NULL), ROW_IGNORE_INDEX, ROW_SMOOTHING, SHARD_CLASS_WEIGHTS, ROW_Z_LOSS,          \
        ROW_SOFTCAP

SB_DEFINE_OP(.name = "cross_entropy_shard", PHASE_OP,
             .summary = "Computes one shard's partial result for cross_entropy.",
             .params = SB_PARAMS(SHARD_LOGITS("pred"), ROW_LABELS, SHARD_PLACE,
                                 SHARD_PEAKS("peaks", SB_ROLE_TENSOR), SHARD_HALO("halo"),
                                 SB_PARAM("smoothed", "Whether the loss has any smoothing.",
                                          SB_ROLE_FLAG),
                                 SHARD_CLASS_WEIGHTS, ROW_IGNORE_INDEX, ROW_SOFTCAP),
             .outputs = LOSS_SHARD_OUTPUTS, .check = shard_check, .rule = shard_rule);

SB_DEFINE_OP(.name = "cross_entropy_shard_finish", PHASE_OP,
             .summary = "Computes each row's cross_entropy from the partial results of all shards.",
             .params = SB_PARAMS(LOSS_PARTIALS("shards,sums,nodes"), ROW_LABELS, SHARD_CLASSES,
                                 SHARD_PEAKS("peaks", SB_ROLE_TENSOR), LOSS_OPTIONS),
             .outputs = LOSS_FINISH_OUTPUTS, .needs = ROW_LABELS_NEED "and " ROW_LOGITS_NEED,
             .check = finish_check, .rule = finish_rule, .explain = explain_class);

SB_DEFINE_OP(.name = "cross_entropy_shard_backward", PHASE_OP, .flags = SB_OP_BACKWARD,
             .summary = "Does what cross_entropy_backward does, for one shard of the classes.",
             .params = SB_PARAMS(SHARD_LOGITS("pred"), ROW_LABELS, SHARD_PLACE,
                                 ROW_STATS_PARAM(SB_ROLE_TENSOR), BATCH_STATS_PARAM, LOSS_OPTIONS,
                                 ARRIVING_GRADIENT),
             .outputs = SB_OUTPUTS(SB_OUTPUT("out", "columns")),
             .needs = ROW_LABELS_NEED "and " ROW_LOGITS_NEED, .rule = backward_rule,
             .explain = explain_class);
