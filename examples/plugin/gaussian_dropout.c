/* An op from outside the tree: the multiplicative noise of Srivastava et al. (2014). */
#include "kernel/plugin_op.h"

enum { X, STD, PARAMS };

/* The result is x + std x z. It is linear in x, so the same call on the arriving gradient is the
 * backward pass for x. The one for std multiplies the gradient by x z: the result at std = 1, less
 * x. */
#define FOR_X SB_BACKWARD(SB_SELF, SB_GRAD("x"))
#define AT_UNIT_STD SB_BACKWARD(SB_SELF, SB_NUMBER("std", 1))
#define X_Z                                                                                        \
    SB_BACKWARD("multiply_add", SB_SAVED("a", "x"), SB_NUMBER("b", -1),                            \
                SB_RESULT("addend", AT_UNIT_STD))
#define FOR_STD SB_BACKWARD("multiply_add", SB_GRAD("a"), SB_RESULT("b", X_Z))

SB_DEFINE_OP(.name = "gaussian_dropout", .version = 1,
             .summary = "x times a normal draw whose mean is 1.", SB_FLOAT_SAMPLER,
             .params = SB_PARAMS([X] = SB_PARAM("x", "The tensor to disturb.", SB_ROLE_INPUT,
                                                .flags = SB_PARAM_REQUIRED, SB_EXAMPLE(-4, 4),
                                                .backward = FOR_X),
                                 [STD] = SB_PARAM("std", "The factor's standard deviation.",
                                                  .default_value = 1, .domain = SB_NON_NEGATIVE,
                                                  SB_EXAMPLE(0.25, 2), .backward = FOR_STD)));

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
