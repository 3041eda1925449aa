#include "../confidence_params.h"
#include "params.h"

SB_DEFINE_OP(.name = "confidence_exp",
             .summary = "Turns a score into a confidence in [0, 1], as 1 - e^-s. It stays accurate "
                        "for a tiny s.",
             CONFIDENCE_OP,
             .params = SB_PARAMS([S] = CONFIDENCE_INPUT(SB_BACKWARD("multiply_exp", SB_GRAD("a"),
                                                                    SB_SAVED("x", "s"),
                                                                    SB_NUMBER("rate", -1)))));
