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
                 "Rounds x up or down to a 16-bit dtype at random, so that the expected result "
                 "is exactly x. Past the largest finite value, rounding up gives infinity.",
             .form = SB_FORM_ELEMENTS, .flags = SB_OP_KEYED,
             .types = SB_TYPE_BIT(SB_FLOAT16) | SB_TYPE_BIT(SB_BFLOAT16),
             .default_type = SB_BFLOAT16, .params = SB_PARAMS([X] = &x),
             .outputs = SB_OUTPUTS(SB_OUTPUT("out")));
