#include "../draw_params.h"

SB_DEFINE_OP(.name = "categorical", .version = 2,
             .summary = "Draws a class for each row from softmax(logits / temperature), after the "
                        "top-k, top-p and min-p filters. This version uses the Gumbel-max trick.",
             .flags = SB_OP_KEYED | SB_OP_TAKES_SHAPE | SB_OP_DEFAULT, DRAW_OP);
