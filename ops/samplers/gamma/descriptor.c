#include "../gamma_params.h"

static const sb_param scale = {sizeof(sb_param),
                               "scale",
                               "The factor on each draw: 1 / rate.",
                               .flags = SB_PARAM_DIFFERENTIABLE,
                               .default_value = 1,
                               .domain = SB_POSITIVE,
                               SB_EXAMPLE(0.25, 2)};

SB_DEFINE_OP(.name = "gamma", .version = 1,
             .summary = "Gamma draws of mean alpha * scale, always finite and above 0.",
             SB_FLOAT_SAMPLER,
             .params = SB_PARAMS(GAMMA_SHAPE("alpha", "The shape."), &scale, GAMMA_LOG));
