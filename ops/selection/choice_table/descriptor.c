#include "ops/selection/explain_weights.h"
#include "ops/selection/selection_params.h"

static const sb_param weights = {sizeof(sb_param),
                                 "weights",
                                 "One for each item; they need not sum to 1.",
                                 .role = SB_ROLE_TENSOR,
                                 .flags = SB_PARAM_REQUIRED,
                                 .example_axes = "n",
                                 WEIGHTS_FIELDS};

static const char *shapes(sb_shaping *call) {
    const sb_inner *given = &call->inner[0];
    if (given->rank != 1 || given->extents[0] == 0 || given->extents[0] > MOST_ITEMS) {
        return "one axis of 1 to 2^32 - 1 weights";
    }
    take_axes(&call->outputs[0], &(sb_inner){3, {2, given->extents[0], 2}}, 0);
    return NULL;
}

static bool explain(sb_inquiry *inquiry) {
    return explain_weights(inquiry, SB_SLOT_ARGS, true);
}

SB_DEFINE_OP(.name = "choice_table", .version = 1,
             .summary =
                 "Prepares weights for reuse: choice takes the result, of shape [2, n, 2], in "
                 "their place and makes the same draws.",
             .form = SB_FORM_SHAPED, .shapes = shapes, .flags = SB_OP_WIDE,
             .types = SB_TYPE_BIT(SB_INT32), .default_type = SB_INT32, .outputs = ONE_OUTPUT,
             .params = SB_PARAMS(&weights), .needs = "a weight above 0", .explain = explain);
