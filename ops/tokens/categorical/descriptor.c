#include "../draw_params.h"

SB_DEFINE_OP(.name = "categorical", .version = 1,
             .summary = "Draws a class for each row from softmax(logits / temperature), after the "
                        "top-k, top-p and min-p filters. This version inverts the CDF.",
             .flags = SB_OP_KEYED | SB_OP_TAKES_SHAPE, DRAW_OP);
