/* The positions of cross_entropy's parameters. */
#pragma once

enum {
    LOGITS,
    LABELS,
    WEIGHTS,
    REDUCTION,
    GRAD,
    IGNORE_INDEX,
    SMOOTHING,
    CLASS_WEIGHTS,
    Z_LOSS,
    SOFTCAP,
    UPSTREAM,
    PARAMS
};
