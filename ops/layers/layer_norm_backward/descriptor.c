#include "../layer_params.h"
#include "params.h"

/* Without the weights, the op is a symmetric matrix times grad. */
#define TRANSPOSE                                                                                  \
    SB_BACKWARD("multiply_add", SB_RESULT("a", SELF_WITH(SB_GRAD("grad"), SB_LEFT_OUT("weight"))), \
                SB_SAVED("b", "weight"))

#define PER_ROW .flags = SB_PARAM_REQUIRED, SB_EXAMPLE(0.25, 2)

SB_DEFINE_OP(.name = "layer_norm_backward", .summary = "Computes the gradient of layer_norm for x.",
             LAYER_OP(SB_OP_BACKWARD), .outputs = SB_OUTPUTS(ROW_OUTPUT),
             .params = SB_PARAMS([GRAD] = ROW_INPUT("grad",
                                                    "The gradient with respect to the result.",
                                                    SB_EXAMPLE(-4, 4), .backward = TRANSPOSE),
                                 [X] = ROW_INPUT("x", "The input, as rows.", SB_EXAMPLE(-3, 5)),
                                 [MEAN] = NORM_MEAN(PER_ROW), [RSTD] = NORM_RSTD(PER_ROW),
                                 [WEIGHT] = NORM_WEIGHT(), [RMS] = NORM_RMS));
