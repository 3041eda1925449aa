/* The positions of hl_gauss_mean's parameters. */
#pragma once

#include "../bin_order.h"

enum { LOGITS, BINS, GRAD = BINS + GAUSS_PARAM_COUNT, UPSTREAM, PARAMS };
