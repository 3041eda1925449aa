#include "../layer_params.h"
#include "params.h"

/* The op is linear in grad, and `tangent` transposes it. */
#define TRANSPOSE(tangent) SB_SELF, SB_BINDINGS(SB_GRAD("grad"), SB_NUMBER("tangent", tangent))

SB_DEFINE_OP(
        .name = "softmax_backward",
        .summary = "Computes the gradient of softmax for x, from the softmax's result.",
        LAYER_OP(SB_OP_BACKWARD), .outputs = SB_OUTPUTS(ROW_OUTPUT),
        .params =
            SB_PARAMS([GRAD] = ROW_INPUT("grad", "The gradient with respect to the result.",
                                         SB_EXAMPLE(-4, 4),
                                         .backward = SB_BACKWARD_WITH(
                                             TRANSPOSE(1), .unless = "tangent",
                                             .otherwise = SB_BACKWARD_WITH(TRANSPOSE(0)))),
                      [RESULT] = ROW_INPUT("result", "The result of softmax.", SB_EXAMPLE(-2, 1)),
                      [SCALE] = SOFTMAX_SCALE, [LOG] = SOFTMAX_LOG,
                      [TANGENT] = SB_PARAM(
                          "tangent",
                          "Whether grad is a tangent of x, to be carried forward to the result.",
                          SB_ROLE_FLAG)));
