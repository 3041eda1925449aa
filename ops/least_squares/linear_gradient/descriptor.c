#include "../linear_params.h"
#include "params.h"

#define DIFFERENTIABLE(formula)                                                                    \
    .flags = SB_PARAM_REQUIRED | SB_PARAM_DIFFERENTIABLE, .derivative = formula
#define X_TIMES_GRAD "sum(x * grad[..., None, :])"

SB_DEFINE_OP(.name = "linear_gradient", .version = 1,
             .summary = "The gradient of least squares, x^T (x theta - y) / N, from one read of x. "
                        "Leading axes are independent problems.",
             LINEAR_OP,
             .params =
                 SB_PARAMS([X] = LINEAR_X(
                               DIFFERENTIABLE("r = sum(x * theta[..., None, :]) - y[..., None]; "
                                              "(r * grad[..., None, :] + " X_TIMES_GRAD
                                              " * theta[..., None, :]) / shape(x)[-2]")),
                           [Y] = LINEAR_Y(DIFFERENTIABLE("-" X_TIMES_GRAD
                                                         "[..., 0] / shape(x)[-2]")),
                           [THETA] = LINEAR_THETA("The coefficients [..., D].", 0, SB_ROLE_INPUT,
                                                  DIFFERENTIABLE("self(y=0 * y, theta=grad)"))),
             .outputs = SB_OUTPUTS(SB_OUTPUT("out", "features")),
             .needs = "x, y and theta whose residuals are finite");
