#include "../filter_params.h"

static const char *shapes(sb_shaping *call) {
    call->outputs[0].rank = 1;
    call->outputs[0].extents[0] = call->inner[0].extents[0];
    return check_classes(call);
}

SB_DEFINE_OP(.name = "categorical_probs", .version = 1,
             .summary = "The law that categorical draws from: softmax(logits / temperature) after "
                        "top-k, top-p and min-p, with 0 for each class that they drop.",
             FILTER_OP, .params = SB_PARAMS(FILTER_PARAMS),
             .outputs = SB_OUTPUTS(SB_OUTPUT("out", SB_EXTENT_ELEMENTS)), .shapes = shapes);
