#include "../../backward_params.h"
#include "../linear_params.h"
#include "params.h"

#define REQUIRED(rule) .flags = SB_PARAM_REQUIRED, .backward = &(rule)

/* Each call has a name, because clang-tidy's time doubles with each level of an initialiser. */
#define CALL(name, op, ...)                                                                        \
    static const sb_backward name = {sizeof(sb_backward), op, SB_BINDINGS(__VA_ARGS__)}
#define NAME(...) CALL(__VA_ARGS__)

/* A vector as a matrix with one row, or with one column. */
#define AS_ROW(vector) "sum_backward", SB_RESULT("grad", vector), SB_NUMBER("axis", -2)
#define AS_COLUMN(vector)                                                                          \
    SB_BACKWARD("sum_backward", SB_RESULT("grad", vector), SB_NUMBER("axis", -1))
#define X_TIMES(row)                                                                               \
    "sum", SB_RESULT("x", SB_BACKWARD("multiply_add", SB_SAVED("a", "x"), SB_RESULT("b", row))),   \
        SB_NUMBER("axis", -1), SB_NUMBER("keepdims", 0)
#define Y_TIMES(factor) "multiply_add", SB_SAVED("a", "y"), SB_NUMBER("b", factor)
#define OVER_N "multiply_add", SB_LAST_EXTENT("divisor", "y")
#define OUTER(column, row) SB_RESULT("a", AS_COLUMN(column)), SB_RESULT("b", row)

NAME(g_row, AS_ROW(SB_PASS_GRADIENT));
NAME(theta_row, AS_ROW(SB_BACKWARD("multiply_add", SB_SAVED("a", "theta"))));
NAME(x_g, X_TIMES(&g_row));
NAME(x_theta, X_TIMES(&theta_row));
NAME(residuals, Y_TIMES(-1), SB_RESULT("addend", &x_theta));
NAME(x_g_theta, OVER_N, OUTER(&x_g, &theta_row));
NAME(zeros, Y_TIMES(0), SB_LEFT_OUT("addend"));

/* With the arriving gradient g and the residuals r, these are (r g^T + x g theta^T) / N, then
 * -x g / N, and x^T x g / N. */
NAME(for_x, OVER_N, OUTER(&residuals, &g_row), SB_RESULT("addend", &x_g_theta));
NAME(for_y, OVER_N, SB_RESULT("a", &x_g), SB_NUMBER("b", -1));
NAME(for_theta, SB_SELF, SB_RESULT("y", &zeros), SB_GRAD("theta"));

SB_DEFINE_OP(.name = "linear_gradient", .version = 1,
             .summary = "Computes the gradient of least squares, x^T (x theta - y) / N. Leading "
                        "axes are independent problems.",
             LINEAR_OP,
             .params = SB_PARAMS([X] = LINEAR_X(REQUIRED(for_x)), [Y] = LINEAR_Y(REQUIRED(for_y)),
                                 [THETA] = LINEAR_THETA("The coefficients.", 0, SB_ROLE_INPUT,
                                                        REQUIRED(for_theta))),
             .outputs = SB_OUTPUTS(SB_OUTPUT("out", "features")),
             .needs = "x, y and theta whose residuals are finite");
