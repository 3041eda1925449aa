#include "../filter_params.h"

SB_DEFINE_OP(.name = "categorical_probs", .version = 1,
             .summary = "The law that categorical draws from: softmax(logits / temperature) after "
                        "top-k, top-p and min-p, with 0 for each class that they drop.",
             FILTER_OP, .params = SB_PARAMS(FILTER_PARAMS),
             .outputs = SB_OUTPUTS(SB_OUTPUT("out", "classes")), .rule = check_classes);
