/* What the descriptors of the token ops' phases share. */
#pragma once

#include "../tokens/filter_params.h"
#include "shard_params.h"

#define SHARD_WORDS(name, summary, param_flags, core_axes, ...)                                    \
    SB_PARAM(name, summary, SB_ROLE_TENSOR, SB_PRECISION_INT64, param_flags, .axes = (core_axes),  \
             SB_EXAMPLE(__VA_ARGS__))

#define SHARD_CUT                                                                                  \
    SHARD_WORDS("cut", "The last result of shard_cut, which applies top_k and top_p.",             \
                SB_PARAM_OPTIONAL, "5", 0, 15)
#define CUT_NEED "a cut that shard_cut has made from valid arguments"
