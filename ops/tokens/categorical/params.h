/* The positions of categorical's parameters. */
#pragma once

#include "../filter_order.h"

enum { LOGPROB = FILTER_PARAM_COUNT, PARAMS };
