#include "../loss_shard_params.h"

enum { FIRST_CLASS = 2, CLASSES, HALO = 6, TARGET_HALO };

static const char *rule(sb_shaping *call) {
    return shape_partial(call, CLASSES, 4);
}

static const char *check(const sb_value *args) {
    const char *needs = check_halo(args, FIRST_CLASS, HALO);
    return needs ? needs : check_halo(args, FIRST_CLASS, TARGET_HALO);
}

#define BOTH_PEAKS SHARD_PEAKS("peaks", SB_ROLE_TENSOR), SHARD_PEAKS("target_peaks", SB_ROLE_TENSOR)

SB_DEFINE_OP(.name = "kl_div_shard", PHASE_OP,
             .summary = "Computes one shard's partial result for kl_div.",
             .params = SB_PARAMS(SHARD_LOGITS("pred"), SHARD_LOGITS("target"), SHARD_PLACE,
                                 BOTH_PEAKS, SHARD_HALO("halo"), SHARD_HALO("target_halo"),
                                 ROW_TEMPERATURE),
             .outputs = LOSS_SHARD_OUTPUTS, .check = check, .rule = rule);

SB_DEFINE_OP(.name = "kl_div_shard_finish", PHASE_OP,
             .summary = "Computes each row's kl_div from the partial results of all shards.",
             .params = SB_PARAMS(LOSS_PARTIALS("shards,4,nodes"), BOTH_PEAKS, LOSS_WEIGHTS(NULL),
                                 ROW_TEMPERATURE, ROW_WRT),
             .outputs = LOSS_FINISH_OUTPUTS, .needs = ROW_LOGITS_NEED, .rule = check_partials);
