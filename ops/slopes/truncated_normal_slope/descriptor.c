#include <samebits/descriptor.h>

enum { X, MEAN, STD, LOW, HIGH };

#define BOUND(name, ...)                                                                           \
    SB_PARAM(name, "Likewise.", .flags = SB_PARAM_OPTIONAL, .domain = SB_ANY_NUMBER,               \
             .example_sets = 2, __VA_ARGS__)

static const char *check(const sb_value *args) {
    return sb_scalar_of(args[LOW]) > sb_scalar_of(args[HIGH]) ? "low <= high" : NULL;
}

SB_DEFINE_OP(.name = "truncated_normal_slope", .version = 1,
             .summary = "How fast a draw of truncated_normal moves with one parameter while its "
                        "distribution function stays fixed.",
             .form = SB_FORM_ELEMENTS, .types = SB_FLOAT_TYPES, .default_type = SB_FLOAT32,
             .params = SB_PARAMS(
                 SB_PARAM("x", "The draw. One beyond the bounds counts as the nearer bound.",
                          SB_ROLE_INPUT, .flags = SB_PARAM_REQUIRED, SB_EXAMPLE(-2, 2)),
                 SB_PARAM("mean", "As it was drawn with.", .domain = SB_FINITE,
                          SB_EXAMPLE(-0.25, 0.25)),
                 SB_PARAM("std", "Likewise.", .default_value = 1, .domain = SB_POSITIVE,
                          SB_EXAMPLE(0.25, 2)),
                 BOUND("low", SB_EXAMPLE(-3, -0.625)), BOUND("high", SB_EXAMPLE(-0.5, 3)),
                 SB_PARAM("wrt", "The parameter that changes.", SB_ROLE_CHOICE,
                          .choices = SB_CHOICES("mean", "std", "low", "high"))),
             .outputs = SB_OUTPUTS(SB_OUTPUT("out", SB_EXTENT_ELEMENTS)), .needs = "low <= high",
             .check = check);
