#include "../layer_params.h"
#include "params.h"

/* Without the weights, the op is a symmetric matrix times grad. */
#define TRANSPOSE                                                                                  \
    SB_BACKWARD("multiply_add", SB_RESULT("a", SELF_WITH(SB_GRAD("grad"), SB_LEFT_OUT("weight"))), \
                SB_SAVED("b", "weight"))

SB_DEFINE_OP(.name = "layer_norm_backward", .summary = "The gradient at a layer norm's x.",
             LAYER_OP(SB_OP_BACKWARD), .outputs = SB_OUTPUTS(ROW_OUTPUT),
             .params = SB_PARAMS([GRAD] = LAYER_INPUT("grad", "The gradient at the result.",
                                                      "columns", SB_EXAMPLE(-4, 4),
                                                      .backward = TRANSPOSE),
                                 [X] = LAYER_INPUT("x", "The rows.", "columns", SB_EXAMPLE(-3, 5)),
                                 [MEAN] = NORM_MEAN(NULL, 0), [RSTD] = NORM_RSTD(NULL, 0),
                                 [WEIGHT] = NORM_WEIGHT(), [RMS] = NORM_RMS));
