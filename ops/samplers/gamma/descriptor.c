#include "../gamma_params.h"
#include "params.h"

static const sb_param scale = {sizeof(sb_param),
                               "scale",
                               "The factor on each draw: 1 / rate.",
                               .flags = SB_PARAM_DIFFERENTIABLE,
                               .default_value = 1,
                               .domain = SB_POSITIVE,
                               SB_EXAMPLE(0.25, 2),
                               .derivative = "(grad if log else grad * out) / scale"};

SB_DEFINE_OP(
        .name = "gamma", .version = 1,
        .summary = "Gamma draws of mean alpha * scale, always finite and above 0.",
        SB_FLOAT_SAMPLER,
        .params =
            SB_PARAMS([ALPHA] = GAMMA_SHAPE(
                          "alpha", "The shape.",
                          "log_x = self(scale=1, log=True); "
                          "shape_slope(log_x, alpha) * (1 if log else scale * exp(log_x)) * grad"),
                      [SCALE] = &scale, [LOG] = GAMMA_LOG));
