/* The positions of two_hot_probs's parameters. */
#pragma once

#include "../bin_order.h"

enum { VALUES, BINS, SLOPE = BINS + BIN_PARAM_COUNT, PARAMS };
