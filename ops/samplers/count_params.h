/* What the descriptors of all counts share. */
#pragma once

#include <samebits/descriptor.h>

#define COUNT_SAMPLER                                                                              \
    SB_INTEGER_SAMPLER(SB_OP_WIDE | SB_OP_BAD_RESULTS), .needs = "a result that fits the dtype"
