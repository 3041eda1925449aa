#include "../linear_params.h"
#include "params.h"

SB_DEFINE_OP(
        .name = "linear_fit", .version = 1,
        .summary =
            "Fits a linear model by full-batch gradient descent, in one call. It minimises |x "
            "theta - y|^2 / 2N + l2 |theta|^2 / 2. Leading axes are independent problems.",
        LINEAR_OP,
        .params = SB_PARAMS(
            [X] = LINEAR_X(.flags = SB_PARAM_REQUIRED), [Y] = LINEAR_Y(.flags = SB_PARAM_REQUIRED),
            [LR] = SB_PARAM("lr", "The learning rate.", .default_value = 0.1,
                            .domain = SB_NON_NEGATIVE, SB_EXAMPLE(0.01, 0.2)),
            [STEPS] = SB_PARAM("steps", "The largest number of steps to take.", SB_ROLE_COUNT,
                               SB_PRECISION_INT64, .default_value = 1000,
                               .domain = {"an integer in [0, 2^48]", 0, (double)SB_MAX_ELEMENTS, 0,
                                          0},
                               SB_EXAMPLE(2, 4)),
            [THETA] = LINEAR_THETA("The coefficients to start from. By default they are zeros.", 2,
                                   SB_ROLE_TENSOR, .flags = SB_PARAM_OPTIONAL),
            [L2] = SB_PARAM("l2", "The weight of the ridge penalty.", .domain = SB_NON_NEGATIVE,
                            SB_EXAMPLE(0, 0.5)),
            [TOL] = SB_PARAM(
                "tol", "A fit stops once every entry of its gradient is below this in magnitude.",
                .domain = SB_NON_NEGATIVE, SB_EXAMPLE(0, 0.25)),
            [HISTORY] = SB_PARAM("history",
                                 "Whether to return the loss before each step too. After a fit "
                                 "stops, its last loss repeats.",
                                 SB_ROLE_FLAG)),
        .outputs = SB_OUTPUTS(SB_OUTPUT("out", "features"),
                              SB_OUTPUT("history_out", "steps", SB_OUTPUT_WIDENED,
                                        .when = "history")),
        .needs = "finite data, an lr small enough that the loss ends finite and not above its "
                 "start, and a dtype that holds the result");
