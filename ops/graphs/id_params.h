/* The parameters of a draw by id. */
#pragma once

#include <samebits/descriptor.h>

#define ID_SEED_PARAMS                                                                             \
    SB_PARAM("seed", "The seed, an integer of 64 bits.", SB_ROLE_PARAMETER, SB_PRECISION_INT64,    \
             SB_PARAM_REQUIRED, SB_EXAMPLE(0, 63)),                                                \
        SB_PARAM("seed2", "A second seed, to blend with the first.", SB_ROLE_PARAMETER,            \
                 SB_PRECISION_INT64, SB_PARAM_OPTIONAL, SB_EXAMPLE(64, 127, .sets = 2)),           \
        SB_PARAM("r", "How far to blend: 0 gives the draws of seed, and 1 gives those of seed2.",  \
                 SB_ROLE_PARAMETER, .domain = {"a number in [0, 1]", 0, 1, 0, 0},                  \
                 SB_EXAMPLE(0, 1))
