#include <samebits/descriptor.h>

static const sb_param x = {sizeof(sb_param),
                           "x",
                           "The tensor to thin out.",
                           SB_ROLE_INPUT,
                           .flags = SB_PARAM_REQUIRED | SB_PARAM_DIFFERENTIABLE,
                           SB_EXAMPLE(-4, 4)};

static const sb_param p = {sizeof(sb_param),
                           "p",
                           "The probability of a zero.",
                           .precision = SB_PRECISION_FLOAT64,
                           .flags = SB_PARAM_REQUIRED,
                           .domain = SB_PROBABILITY,
                           SB_EXAMPLE(0.0625, 0.75)};

static const sb_param scale = {sizeof(sb_param), "scale", "Whether to divide the rest by 1 - p.",
                               SB_ROLE_FLAG, .default_value = 1};

SB_DEFINE_OP(.name = "dropout", .version = 1,
             .summary =
                 "Zero with probability p, else x / (1 - p). The mask depends on the key and "
                 "the index alone, so the same call on a gradient is the backward pass.",
             SB_FLOAT_SAMPLER, .params = SB_PARAMS(&x, &p, &scale));
