#include "../confidence_params.h"
#include "params.h"

/* The slope of the sigmoid y changes with the logit by itself times 1 - 2y. */
#define BENDING                                                                                    \
    SB_BACKWARD("multiply_add", SB_RESULT("a", SB_BACKWARD_WITH("confidence_sigmoid")),            \
                SB_NUMBER("b", -2), SB_NUMBER("addend", 1))
#define AT_LOGIT GRAD_TIMES(SB_RESULT("b", SELF_AGAIN), SB_RESULT("c", BENDING))

SB_DEFINE_OP(.name = "confidence_sigmoid_backward",
             .summary = "Computes the gradient of confidence_sigmoid for its logit.",
             ELEMENT_OP(SB_OP_BACKWARD | SB_OP_BAD_RESULTS),
             .params = SB_PARAMS([GRAD] = ARRIVING_GRAD, [S] = SIGMOID_PARAMS(AT_LOGIT)));
