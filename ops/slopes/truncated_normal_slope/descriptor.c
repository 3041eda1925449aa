#include <samebits/descriptor.h>

#include "params.h"

#define BOUND(name, low, high)                                                                     \
    SB_PARAM(name, "The value of this parameter that x was drawn with.",                           \
             .flags = SB_PARAM_OPTIONAL, .domain = SB_ANY_NUMBER,                                  \
             SB_EXAMPLE(low, high, .sets = 2))

static const char *check(const sb_value *args) {
    return sb_scalar_of(args[LOW]) > sb_scalar_of(args[HIGH]) ? "low <= high" : NULL;
}

SB_DEFINE_OP(
        .name = "truncated_normal_slope", .version = 1,
        .summary = "Computes the implicit gradient of a draw from truncated_normal. That is how "
                   "fast the draw moves with one parameter while its CDF stays fixed.",
        .form = SB_FORM_ELEMENTS, .types = SB_FLOAT_TYPES, .default_type = SB_FLOAT32,
        .params =
            SB_PARAMS([X] = SB_PARAM(
                          "x", "The draw. A value outside the bounds counts as the nearer bound.",
                          SB_ROLE_INPUT, .flags = SB_PARAM_REQUIRED, SB_EXAMPLE(-2, 2)),
                      [MEAN] = SB_PARAM("mean", "The mean that x was drawn with.",
                                        .domain = SB_FINITE, SB_EXAMPLE(-0.25, 0.25)),
                      [STD] = SB_PARAM("std", "The value of this parameter that x was drawn with.",
                                       .default_value = 1, .domain = SB_POSITIVE,
                                       SB_EXAMPLE(0.25, 2)),
                      [LOW] = BOUND("low", -3, -0.625), [HIGH] = BOUND("high", -0.5, 3),
                      [WRT] = SB_PARAM("wrt", "The parameter to differentiate with respect to.",
                                       SB_ROLE_CHOICE,
                                       .choices = SB_CHOICES("mean", "std", "low", "high"))),
        .outputs = SB_OUTPUTS(SB_OUTPUT("out")), .needs = "low <= high", .check = check);
