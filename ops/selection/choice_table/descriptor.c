#include "ops/selection/explain_weights.h"
#include "ops/selection/selection_params.h"

static const sb_param weights = {sizeof(sb_param),
                                 "weights",
                                 "A weight for each item. They need not sum to 1.",
                                 .flags = SB_PARAM_REQUIRED | SB_PARAM_SHARED,
                                 .axes = "items",
                                 SB_EXAMPLE(0.01, 4),
                                 WEIGHTS_FIELDS};

static const char *rule(sb_shaping *call) {
    const int64_t items = call->inner[0].extents[0];
    return items == 0 || items > MOST_ITEMS ? "one axis of 1 to 2^32 - 1 weights" : NULL;
}

static bool explain(sb_inquiry *inquiry) {
    return explain_weights(inquiry, SB_SLOT_ARGS, true);
}

SB_DEFINE_OP(.name = "choice_table", .version = 1,
             .summary = "Builds an alias table, for weights that you draw from many times. Pass "
                        "the table to choice in place of the weights, and it makes the same draws.",
             .form = SB_FORM_SHAPED, .rule = rule, .flags = SB_OP_WIDE,
             .types = SB_TYPE_BIT(SB_INT32), .default_type = SB_INT32,
             .outputs = SB_OUTPUTS(SB_OUTPUT("out", "2,items,2")), .params = SB_PARAMS(&weights),
             .needs = "a weight above 0", .explain = explain);
