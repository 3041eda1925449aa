#include "../linear_params.h"

enum { X, Y, LR, STEPS, THETA, L2, TOL, HISTORY };

static const char *shapes(sb_shaping *call) {
    sb_problem_output *losses = &call->outputs[1];
    losses->present = call->options[HISTORY];
    losses->type = call->type == SB_FLOAT64 ? SB_FLOAT64 : SB_FLOAT32;
    losses->rank = 1;
    losses->extents[0] = call->options[STEPS];
    return shape_coefficients(call, THETA);
}

SB_DEFINE_OP(
        .name = "linear_fit", .version = 1,
        .summary = "Batch gradient descent on |x theta - y|^2 / 2N + l2 |theta|^2 / 2, all in one "
                   "call. Leading axes are independent problems.",
        LINEAR_OP,
        .params = SB_PARAMS(
            LINEAR_X(.flags = SB_PARAM_REQUIRED), LINEAR_Y(.flags = SB_PARAM_REQUIRED),
            SB_PARAM("lr", "The learning rate.", .default_value = 0.1, .domain = SB_NON_NEGATIVE,
                     SB_EXAMPLE(0.01, 0.2)),
            SB_PARAM("steps", "The most steps to take.", SB_ROLE_COUNT, SB_PRECISION_INT64,
                     .default_value = 1000,
                     .domain = {"an integer in [0, 2^48]", 0, (double)SB_MAX_ELEMENTS, 0, 0},
                     SB_EXAMPLE(2, 4)),
            LINEAR_THETA("The coefficients [..., D] to start from; zeros by default.",
                         SB_ROLE_TENSOR, .flags = SB_PARAM_OPTIONAL, .example_sets = 2),
            SB_PARAM("l2", "The weight of the ridge penalty.", .domain = SB_NON_NEGATIVE,
                     SB_EXAMPLE(0, 0.5)),
            SB_PARAM("tol",
                     "A problem stops once every entry of its gradient is below this in size.",
                     .domain = SB_NON_NEGATIVE, SB_EXAMPLE(0, 0.25)),
            SB_PARAM("history",
                     "Whether to give the loss before each step too, [..., steps]. After a stop, "
                     "the last loss repeats.",
                     SB_ROLE_FLAG)),
        .outputs = SB_OUTPUTS(SB_OUTPUT("out", SB_EXTENT_ELEMENTS),
                              SB_OUTPUT("history_out", SB_EXTENT_TYPED)),
        .needs = "finite data, and an lr small enough that the loss ends finite and not above its "
                 "start",
        .shapes = shapes);
