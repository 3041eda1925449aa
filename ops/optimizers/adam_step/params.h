/* The positions of adam_step's parameters. */
#pragma once

enum {
    PARAM,
    EXP_AVG,
    EXP_AVG_SQ,
    GRAD,
    STEP,
    LR,
    BETA1,
    BETA2,
    EPS,
    WEIGHT_DECAY,
    DECOUPLED,
    PARAMS
};
