#include "../shard_params.h"

static const char *rule(sb_shaping *call) {
    return check_extents(call, 2);
}

SB_DEFINE_OP(.name = "shard_peak", PHASE_OP,
             .summary = "Finds the largest logit of each row within one shard of the classes. NaN "
                        "counts as +inf.",
             .params = SB_PARAMS(SHARD_LOGITS("logits"), SHARD_PLACE),
             .outputs = SB_OUTPUTS(SB_OUTPUT("out", "1", SB_OUTPUT_WIDENED)), .rule = rule);
