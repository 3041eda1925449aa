#include "../draw_params.h"

SB_DEFINE_OP(.name = "categorical", .version = 2,
             .summary = "An index for each row of the last axis, drawn by Gumbel-max from "
                        "softmax(logits / temperature) after top-k, top-p and min-p.",
             .flags = SB_OP_KEYED | SB_OP_TAKES_SHAPE | SB_OP_DEFAULT, DRAW_OP);
