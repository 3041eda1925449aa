#include "../token_shard_params.h"

enum { CLASSES = 2 };

static const char *shard_rule(sb_shaping *call) {
    call->outputs[0].type = SB_FLOAT64;
    return check_extents(call, CLASSES);
}

static const char *finish_rule(sb_shaping *call) {
    call->outputs[0].type = SB_INT64;
    return check_extents(call, -1);
}

SB_DEFINE_OP(.name = "categorical_shard", PHASE_OP, .flags = SB_OP_KEYED | SB_OP_TAKES_SHAPE,
             .summary = "Computes one shard's partial result for version 2 of categorical.",
             .params = SB_PARAMS(SHARD_LOGITS("logits"), SHARD_PLACE,
                                 SHARD_PEAKS("peaks", SB_ROLE_TENSOR), &temperature, &min_p,
                                 SHARD_CUT),
             .outputs = SB_OUTPUTS(SB_OUTPUT("out", "1,3", SB_OUTPUT_TYPED)), .rule = shard_rule,
             .needs = CUT_NEED, .draws_as = "categorical");

SB_DEFINE_OP(.name = "categorical_shard_finish", PHASE_OP,
             .summary = "Picks the token of categorical from the partial results of all shards.",
             .params = SB_PARAMS(SB_PARAM("partials", "The partial results of all shards.",
                                          SB_ROLE_INPUT, .flags = SB_PARAM_REQUIRED,
                                          .axes = "shards,3", SB_EXAMPLE(0, 50, .axes = "3 3"))),
             .outputs = SB_OUTPUTS(SB_OUTPUT("out", NULL, SB_OUTPUT_TYPED)), .needs = LOGITS_NEED,
             .rule = finish_rule);
