/* An op from outside the tree: the multiplicative noise of Srivastava et al. (2014). */
#include "kernel/plugin_op.h"

enum { X, STD, PARAMS };

SB_DEFINE_OP(.name = "gaussian_dropout", .version = 1,
             .summary = "x times a normal draw whose mean is 1.", SB_FLOAT_SAMPLER,
             .params =
                 SB_PARAMS([X] = SB_PARAM("x", "The tensor to disturb.", SB_ROLE_INPUT,
                                          .flags = SB_PARAM_REQUIRED | SB_PARAM_DIFFERENTIABLE,
                                          SB_EXAMPLE(-4, 4), .derivative = "self(x=grad)"),
                           [STD] = SB_PARAM("std", "The factor's standard deviation.",
                                            .flags = SB_PARAM_DIFFERENTIABLE, .default_value = 1,
                                            .domain = SB_NON_NEGATIVE, SB_EXAMPLE(0.25, 2),
                                            .derivative = "grad * (self(std=1) - x)")));

#define SB_OP "gaussian_dropout"
enum { INPUTS = 1, NORMALS = 1, WORDS = 0 };

typedef struct {
    sb_real std;
} setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *law) {
    law->std = sb_arg(args, STD);
    return args->valid;
}

SB_INLINE sb_real compute(const setup *law, const sb_element *element) {
    return element->input[X] * sb_fma(law->std, element->normal[0], sb_const(1));
}

#include SB_DRIVER(map)
