#include "../../tokens/row_stats.h"
#include "../token_shard_params.h"

enum { CLASSES = 3 }; /* in both ops */

static const char *finish_rule(sb_shaping *call) {
    return check_extents(call, CLASSES);
}

static const char *shard_rule(sb_shaping *call) {
    call->outputs[0].type = SB_INT64;
    return finish_rule(call);
}

#define LAW_OPTIONS                                                                                \
    &temperature, &min_p, SHARD_CUT,                                                               \
        SB_PARAM("entropy", "Whether the entropy is wanted too.", SB_ROLE_FLAG)

SB_DEFINE_OP(.name = "token_logprobs_shard", PHASE_OP,
             .summary = "Computes one shard's partial result for token_logprobs.",
             .params = SB_PARAMS(SHARD_LOGITS("logits"), SHARD_LABELS("tokens"), SHARD_PLACE,
                                 SHARD_PEAKS("peaks", SB_ROLE_TENSOR), LAW_OPTIONS),
             .outputs = SB_OUTPUTS(SB_OUTPUT("out", "1,4", SB_OUTPUT_TYPED)), .needs = CUT_NEED,
             .rule = shard_rule);

SB_DEFINE_OP(
        .name = "token_logprobs_shard_finish", PHASE_OP,
        .summary = "Computes the results of token_logprobs from the partial results of all shards.",
        .params = SB_PARAMS(SHARD_PEAKS("peaks", SB_ROLE_INPUT), SHARD_LABELS("tokens"),
                            SHARD_WORDS("partials", "The partial results of all shards.",
                                        SB_PARAM_REQUIRED, "shards,4", 1, 100, .axes = "3 4"),
                            SHARD_CLASSES, LAW_OPTIONS),
        .outputs = SB_OUTPUTS(SB_OUTPUT("out", NULL, SB_OUTPUT_WIDENED),
                              SB_OUTPUT("entropy_out", NULL, SB_OUTPUT_WIDENED, .when = "entropy"),
                              SB_OUTPUT("row_stats", SB_LAW_STATS_AXES,
                                        SB_OUTPUT_WIDENED | SB_OUTPUT_SAVED)),
        .needs = LOGITS_NEED, .rule = finish_rule, .explain = explain_class);
