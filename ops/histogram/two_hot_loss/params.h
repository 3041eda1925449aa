/* The positions of two_hot_loss's parameters. */
#pragma once

#include "../bin_order.h"

enum { LOGITS, TARGETS, WEIGHTS, REDUCTION, GRAD, BINS, UPSTREAM = BINS + BIN_PARAM_COUNT, PARAMS };
