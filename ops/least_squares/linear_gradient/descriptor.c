#include "../../backward_params.h"
#include "../linear_params.h"
#include "params.h"

#define REQUIRED(rule) .flags = SB_PARAM_REQUIRED, .backward = (rule)

/* A vector as a matrix with one row, or with one column. */
#define AS_ROW(vector) SB_BACKWARD("sum_backward", SB_RESULT("grad", vector), SB_NUMBER("axis", -2))
#define AS_COLUMN(vector)                                                                          \
    SB_BACKWARD("sum_backward", SB_RESULT("grad", vector), SB_NUMBER("axis", -1))
#define X_TIMES(row)                                                                               \
    ROW_SUM(SB_BACKWARD("multiply_add", SB_SAVED("a", "x"), SB_RESULT("b", row)), 0)
#define OVER_N(...) SB_BACKWARD("multiply_add", SB_LAST_EXTENT("divisor", "y"), __VA_ARGS__)
#define OUTER(column, row) SB_RESULT("a", AS_COLUMN(column)), SB_RESULT("b", row)

#define Y_TIMES(factor, ...)                                                                       \
    SB_BACKWARD("multiply_add", SB_SAVED("a", "y"), SB_NUMBER("b", factor), __VA_ARGS__)

/* These have names because clang-tidy's time doubles with each level of an initialiser. */
typedef const sb_backward *const call;
static call g = SB_PASS_GRADIENT, theta = SB_BACKWARD("multiply_add", SB_SAVED("a", "theta"));
static call g_row = AS_ROW(g), theta_row = AS_ROW(theta);
static call x_g = X_TIMES(g_row), x_theta = X_TIMES(theta_row);
static call residuals = Y_TIMES(-1, SB_RESULT("addend", x_theta));
static call x_g_theta = OVER_N(OUTER(x_g, theta_row));

/* With the arriving gradient g and the residuals r, these are (r g^T + x g theta^T) / N, then
 * -x g / N, and x^T x g / N. */
static call for_x = OVER_N(OUTER(residuals, g_row), SB_RESULT("addend", x_g_theta));
static call for_y = OVER_N(SB_RESULT("a", x_g), SB_NUMBER("b", -1));
static call for_theta =
    SELF_WITH(SB_RESULT("y", Y_TIMES(0, SB_LEFT_OUT("addend"))), SB_GRAD("theta"));

SB_DEFINE_OP(.name = "linear_gradient", .version = 1,
             .summary = "The gradient of least squares, x^T (x theta - y) / N, from one read of x. "
                        "Leading axes are independent problems.",
             LINEAR_OP,
             .params = SB_PARAMS([X] = LINEAR_X(REQUIRED(for_x)), [Y] = LINEAR_Y(REQUIRED(for_y)),
                                 [THETA] = LINEAR_THETA("The coefficients [..., D].", 0,
                                                        SB_ROLE_INPUT, REQUIRED(for_theta))),
             .outputs = SB_OUTPUTS(SB_OUTPUT("out", "features")),
             .needs = "x, y and theta whose residuals are finite");
