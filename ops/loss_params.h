/* The parameters and outputs that all losses share. The drivers act on them by their roles. */
#pragma once

#include <samebits/descriptor.h>

/* These three follow the prediction and the target. */
#define LOSS_PARAMS LOSS_PARAMS_FOR(SB_REDUCE_MEAN)
#define LOSS_PARAMS_FOR(default_reduction)                                                         \
    SB_PARAM("weights", "Each loss's weight. A zero hides whatever lies under it.",                \
             SB_ROLE_WEIGHTS, .flags = SB_PARAM_OPTIONAL | SB_PARAM_DIFFERENTIABLE,                \
             .domain = SB_FINITE, SB_EXAMPLE(0.25, 2, .sets = 2)),                                 \
        SB_PARAM("reduction",                                                                      \
                 "Each loss, their sum, that over the sum of the weights, or that over the count " \
                 "of weights that are not zero.",                                                  \
                 SB_ROLE_REDUCTION, .default_value = (default_reduction),                          \
                 .choices = SB_CHOICES("none", "sum", "mean", "mean_nonzero")),                    \
        SB_PARAM("grad", "Whether to give the gradient for the prediction too.", SB_ROLE_GRADIENT)

#define LOSS_UPSTREAM                                                                              \
    SB_PARAM("upstream", "Scales each loss's gradient.", SB_ROLE_UPSTREAM,                         \
             .flags = SB_PARAM_OPTIONAL, .domain = SB_FINITE, SB_EXAMPLE(-2, 2, .sets = 2))

/* `axes` are the prediction's. */
#define LOSS_OUTPUTS(axes)                                                                         \
    SB_OUTPUTS(SB_OUTPUT("out", NULL, SB_OUTPUT_WIDENED | SB_OUTPUT_REDUCED),                      \
               SB_OUTPUT("grad_out", axes, SB_OUTPUT_GRADIENT))
