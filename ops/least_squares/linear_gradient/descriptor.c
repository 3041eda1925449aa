#include "../../backward_params.h"
#include "../linear_params.h"
#include "params.h"

#define REQUIRED(call) .flags = SB_PARAM_REQUIRED, .backward = (call)

/* A vector as a matrix with one row, or with one column. */
#define AS_ROW(vector) SB_BACKWARD("sum_backward", SB_RESULT("grad", vector), SB_NUMBER("axis", -2))
#define AS_COLUMN(vector)                                                                          \
    SB_BACKWARD("sum_backward", SB_RESULT("grad", vector), SB_NUMBER("axis", -1))
#define X_TIMES(vector)                                                                            \
    ROW_SUM(SB_BACKWARD("multiply_add", SB_SAVED("a", "x"), SB_RESULT("b", AS_ROW(vector))), 0)
#define OVER_N(...) SB_BACKWARD("multiply_add", SB_LAST_EXTENT("divisor", "y"), __VA_ARGS__)
#define OUTER(column, row) SB_RESULT("a", AS_COLUMN(column)), SB_RESULT("b", AS_ROW(row))

#define G SB_PASS_GRADIENT
#define FLOAT_THETA SB_BACKWARD("multiply_add", SB_SAVED("a", "theta"))
#define Y_TIMES(factor, ...)                                                                       \
    SB_BACKWARD("multiply_add", SB_SAVED("a", "y"), SB_NUMBER("b", factor), __VA_ARGS__)
#define RESIDUALS Y_TIMES(-1, SB_RESULT("addend", X_TIMES(FLOAT_THETA)))

/* With the arriving gradient g and the residuals r, these are (r g^T + x g theta^T) / N, then
 * -x g / N, and x^T x g / N. */
#define FOR_X                                                                                      \
    OVER_N(OUTER(RESIDUALS, G), SB_RESULT("addend", OVER_N(OUTER(X_TIMES(G), FLOAT_THETA))))
#define FOR_Y OVER_N(SB_RESULT("a", X_TIMES(G)), SB_NUMBER("b", -1))
#define FOR_THETA SELF_WITH(SB_RESULT("y", Y_TIMES(0, SB_LEFT_OUT("addend"))), SB_GRAD("theta"))

SB_DEFINE_OP(.name = "linear_gradient", .version = 1,
             .summary = "The gradient of least squares, x^T (x theta - y) / N, from one read of x. "
                        "Leading axes are independent problems.",
             LINEAR_OP,
             .params = SB_PARAMS([X] = LINEAR_X(REQUIRED(FOR_X)), [Y] = LINEAR_Y(REQUIRED(FOR_Y)),
                                 [THETA] = LINEAR_THETA("The coefficients [..., D].", 0,
                                                        SB_ROLE_INPUT, REQUIRED(FOR_THETA))),
             .outputs = SB_OUTPUTS(SB_OUTPUT("out", "features")),
             .needs = "x, y and theta whose residuals are finite");
