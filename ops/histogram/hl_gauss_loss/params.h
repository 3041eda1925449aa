/* The positions of hl_gauss_loss's parameters. */
#pragma once

#include "../bin_order.h"

enum {
    LOGITS,
    TARGETS,
    WEIGHTS,
    REDUCTION,
    GRAD,
    BINS,
    UPSTREAM = BINS + GAUSS_PARAM_COUNT,
    PARAMS
};
