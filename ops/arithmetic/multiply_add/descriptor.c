#include "../../backward_params.h"
#include "params.h"

#define PRODUCT(...) SELF_WITH(SB_LEFT_OUT("addend"), __VA_ARGS__)

#define FACTOR(name, summary, call)                                                                \
    SB_PARAM(name, summary, .default_value = 1, SB_EXAMPLE(0.25, 2), .backward = (call))

SB_DEFINE_OP(.name = "multiply_add", .summary = "Computes a * b * c / divisor + addend.",
             ELEMENT_OP(SB_OP_BACKWARD),
             .params = SB_PARAMS([A] = SB_PARAM("a", "The first factor.", SB_ROLE_INPUT,
                                                .flags = SB_PARAM_REQUIRED, SB_EXAMPLE(-4, 4),
                                                .backward = PRODUCT(SB_GRAD("a"))),
                                 [B] = FACTOR("b", "The second factor.", PRODUCT(SB_GRAD("b"))),
                                 [C] = FACTOR("c", "The third factor.", PRODUCT(SB_GRAD("c"))),
                                 [DIVISOR] = FACTOR(
                                     "divisor", "The divisor of the product.",
                                     PRODUCT(SB_GRAD("a"),
                                             SB_RESULT("b", SELF_WITH(SB_LEFT_OUT("addend"))),
                                             SB_NUMBER("c", -1))),
                                 [ADDEND] = SB_PARAM("addend", "The term that is added last.",
                                                     .flags = SB_PARAM_OPTIONAL,
                                                     SB_EXAMPLE(-2, 2, .sets = 2),
                                                     .backward = SB_PASS_GRADIENT)));
