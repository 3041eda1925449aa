#include <samebits/descriptor.h>

#include "params.h"

static const sb_param x = {sizeof(sb_param),
                           "x",
                           "The logarithm of a gamma draw with a scale of 1. If beta is given, it "
                           "is the logit of a beta draw.",
                           SB_ROLE_INPUT,
                           .flags = SB_PARAM_REQUIRED,
                           SB_EXAMPLE(-4, 2)};
static const sb_param alpha = {sizeof(sb_param),
                               "alpha",
                               "The first shape parameter.",
                               .flags = SB_PARAM_REQUIRED,
                               .domain = SB_NON_NEGATIVE,
                               SB_EXAMPLE(0.0625, 4)};
static const sb_param beta = {sizeof(sb_param),
                              "beta",
                              "The second shape parameter, for a beta draw.",
                              .flags = SB_PARAM_OPTIONAL,
                              .domain = SB_NON_NEGATIVE,
                              SB_EXAMPLE(0.0625, 4, .sets = 2)};
static const sb_param wrt = {sizeof(sb_param), "wrt",
                             "The parameter to differentiate with respect to.", SB_ROLE_CHOICE,
                             .choices = SB_CHOICES("alpha", "beta")};

SB_DEFINE_OP(.name = "shape_slope", .version = 1,
             .summary = "Computes the implicit gradient of a gamma or beta draw. That is how fast "
                        "x moves with a shape parameter while its CDF stays fixed. It is 0 where "
                        "that parameter is 0 or left out.",
             .form = SB_FORM_ELEMENTS, .types = SB_FLOAT_TYPES, .default_type = SB_FLOAT32,
             .params = SB_PARAMS([X] = &x, [ALPHA] = &alpha, [BETA] = &beta, [WRT] = &wrt),
             .outputs = SB_OUTPUTS(SB_OUTPUT("out")));
