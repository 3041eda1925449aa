/* The positions of hl_gauss_probs's parameters. */
#pragma once

#include "../bin_order.h"

enum { VALUES, NORMALIZE, BINS, SLOPE = BINS + GAUSS_PARAM_COUNT, PARAMS };
