#include "../confidence_params.h"
#include "params.h"

#define AT_LOGIT SB_BACKWARD("confidence_sigmoid_backward", SB_GRAD("grad"))

SB_DEFINE_OP(.name = "confidence_sigmoid",
             .summary = "Turns a score into a confidence in [0, 1], as sigmoid(scale * s + bias).",
             CONFIDENCE_OP, .params = SB_PARAMS([S] = SIGMOID_PARAMS(AT_LOGIT)));
