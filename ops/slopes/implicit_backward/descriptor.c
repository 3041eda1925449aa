#include "../../backward_params.h"
#include "params.h"

#define SHAPE(name, summary, ...)                                                                  \
    SB_PARAM(name, summary, .domain = SB_NON_NEGATIVE, SB_EXAMPLE(0.0625, 4), __VA_ARGS__)

SB_DEFINE_OP(
        .name = "implicit_backward",
        .summary = "Computes the gradient for a shape parameter of gamma or a related sampler, by "
                   "the method of shape_slope. For dirichlet, grad is the gradient with respect to "
                   "a share's logit.",
        ELEMENT_OP(SB_OP_BACKWARD),
        .params = SB_PARAMS(
            [GRAD] = ARRIVING_GRAD,
            [X] = SB_PARAM(
                "x", "The draw of chisquare or student_t, or else its logarithm at a scale of 1.",
                SB_ROLE_INPUT, .flags = SB_PARAM_REQUIRED, SB_EXAMPLE(-4, -0.125)),
            [ALPHA] = SHAPE("alpha", "The first shape, or the degrees of freedom.",
                            .flags = SB_PARAM_REQUIRED),
            [BETA] = SHAPE("beta",
                           "The second shape of beta, or the sum of the other alphas of dirichlet.",
                           .default_value = 1),
            [SCALE] = SB_PARAM("scale", "The scale of gamma.", .default_value = 1,
                               .domain = SB_POSITIVE, SB_EXAMPLE(0.25, 2)),
            [LAW] =
                SB_PARAM("law", "The sampler that made the draws.", SB_ROLE_CHOICE,
                         .choices = SB_CHOICES([LAW_GAMMA] = "gamma", [LAW_CHISQUARE] = "chisquare",
                                               [LAW_STUDENT_T] = "student_t", [LAW_BETA] = "beta",
                                               [LAW_DIRICHLET] = "dirichlet")),
            [LOG] = SB_PARAM("log", "Whether gamma or beta gave the logarithm.", SB_ROLE_FLAG),
            [WRT] = SB_PARAM("wrt", "The shape of beta that changes.", SB_ROLE_CHOICE,
                             .choices = SB_CHOICES("alpha", "beta"))));
