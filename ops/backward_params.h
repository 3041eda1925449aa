/* What the descriptors of backward ops share, and the calls that many backward passes make. */
#pragma once

#include <samebits/descriptor.h>

/* An element-wise op of floats. Like all backward ops, it takes NaN and infinite gradients. */
#define ELEMENT_OP(op_flags)                                                                       \
    .version = 1, .form = SB_FORM_ELEMENTS, .flags = (op_flags), .types = SB_FLOAT_TYPES,          \
    .default_type = SB_FLOAT32, .outputs = SB_OUTPUTS(SB_OUTPUT("out"))

/* A backward op is linear in this, so the op is its own backward pass. */
#define ARRIVING_GRAD                                                                              \
    SB_PARAM("grad", "The gradient with respect to the forward op's result.", SB_ROLE_INPUT,       \
             .flags = SB_PARAM_REQUIRED, SB_EXAMPLE(-4, 4),                                        \
             .backward = SB_BACKWARD(SB_SELF, SB_GRAD("grad")))

/* The gradient times the factors b and c, over the divisor. */
#define GRAD_TIMES(...) SB_BACKWARD("multiply_add", SB_GRAD("a"), __VA_ARGS__)

/* The sum of a call's result along its last axis. */
#define ROW_SUM(call, keepdims)                                                                    \
    SB_BACKWARD("sum", SB_RESULT("x", call), SB_NUMBER("axis", -1), SB_NUMBER("keepdims", keepdims))

/* The forward call again, with other arguments. */
#define SELF_WITH(...) SB_BACKWARD(SB_SELF, __VA_ARGS__)
#define STANDARD_DRAW(zero, one) SELF_WITH(SB_NUMBER(zero, 0), SB_NUMBER(one, 1))
#define SELF_AGAIN SB_BACKWARD_WITH(SB_SELF)
