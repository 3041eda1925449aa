#include "../token_shard_params.h"

enum { CLASSES = 2, STEP = 4, CUT = 9, PARTIALS };

static const char *rule(sb_shaping *call) {
    call->outputs[0].type = call->outputs[1].type = SB_INT64;
    const bool has_state =
        call->args[CUT].kind == SB_TENSOR && call->args[PARTIALS].kind == SB_TENSOR;
    return call->options[STEP] > 0 && !has_state ? "the cut and the partials of the step before"
                                                 : check_extents(call, CLASSES);
}

SB_DEFINE_OP(
        .name = "shard_cut", PHASE_OP,
        .summary =
            "Takes one step in the search over all shards for the last class that top_k or top_p "
            "keeps. It returns the state of the search, and this shard's partial result.",
        .params = SB_PARAMS(
            SHARD_LOGITS("logits"), SHARD_PLACE, SHARD_PEAKS("peaks", SB_ROLE_TENSOR),
            SB_PARAM("step", "The number of this step, counted from 0.", SB_ROLE_COUNT,
                     SB_EXAMPLE(0, 3)),
            SB_PARAM("by_weight", "Whether the search is for top_p. By default it is for top_k.",
                     SB_ROLE_FLAG),
            &temperature, &top_k, &top_p, SHARD_CUT,
            SHARD_WORDS("partials", "The partial results of the step before, from all shards.",
                        SB_PARAM_OPTIONAL, "shards,16", 0, 20, .axes = "3 16")),
        .outputs = SB_OUTPUTS(SB_OUTPUT("out", "5", SB_OUTPUT_TYPED),
                              SB_OUTPUT("partial_out", "1,16", SB_OUTPUT_TYPED)),
        .needs = CUT_NEED, .rule = rule);
