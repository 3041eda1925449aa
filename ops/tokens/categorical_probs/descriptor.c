#include "../filter_params.h"

SB_DEFINE_OP(.name = "categorical_probs", .version = 1,
             .summary = "Returns the probabilities that categorical draws with. They are "
                        "softmax(logits / temperature) after the top-k, top-p and min-p filters, "
                        "and 0 for each class that a filter drops.",
             FILTER_OP, .params = SB_PARAMS(FILTER_PARAMS),
             .outputs = SB_OUTPUTS(SB_OUTPUT("out", "classes")), .rule = check_classes);
