#include "../draw_params.h"

SB_DEFINE_OP(.name = "categorical", .version = 1,
             .summary = "An index for each row of the last axis, drawn by inversion from "
                        "softmax(logits / temperature) after top-k, top-p and min-p.",
             .flags = SB_OP_KEYED | SB_OP_TAKES_SHAPE, DRAW_OP);
