#include <samebits/descriptor.h>

#include "params.h"

static const sb_param x = {sizeof(sb_param),
                           "x",
                           "The values to round, read as float32.",
                           SB_ROLE_INPUT,
                           .flags = SB_PARAM_REQUIRED,
                           SB_EXAMPLE(-0x1p-11, 0x1p-11),
                           .backward = SB_PASS_GRADIENT};

SB_DEFINE_OP(.name = "stochastic_round", .version = 1,
             .summary =
                 "One of the two values of the dtype around x, so that the mean is exactly x. "
                 "Past the largest finite value, the next one is infinity.",
             .form = SB_FORM_ELEMENTS, .flags = SB_OP_KEYED,
             .types = SB_TYPE_BIT(SB_FLOAT16) | SB_TYPE_BIT(SB_BFLOAT16),
             .default_type = SB_BFLOAT16, .params = SB_PARAMS([X] = &x),
             .outputs = SB_OUTPUTS(SB_OUTPUT("out")));
