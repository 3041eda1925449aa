#include "../gamma_params.h"
#include "params.h"

static const sb_param alpha = {
    sizeof(sb_param),
    "alpha",
    "The concentration of each share; where it is 0, so is the share.",
    .flags = SB_PARAM_REQUIRED | SB_PARAM_DIFFERENTIABLE,
    .domain = SB_NON_NEGATIVE,
    .axes = "shares?",
    SB_EXAMPLE(0.0625, 4),
    .derivative =
        GAMMA_SHARE "at_log = grad if log else grad * x; shapes = alpha + 0 * x; "
                    "shape_slope(logit, alpha, sum(shapes) - alpha) * (at_log - x * sum(at_log))"};

SB_DEFINE_OP(.name = "dirichlet", .version = 1,
             .summary = "Dirichlet draws: shares that add up to 1 along the last axis.",
             .form = SB_FORM_ELEMENTS,
             .flags = SB_OP_KEYED | SB_OP_CHAINED | SB_OP_JOINT | SB_OP_BAD_RESULTS,
             .types = SB_FLOAT_TYPES, .default_type = SB_FLOAT32,
             .params = SB_PARAMS([ALPHA] = &alpha, [LOG] = GAMMA_LOG),
             .outputs = SB_OUTPUTS(SB_OUTPUT("out", "shares")),
             .needs = "an alpha above 0 in each row");
