#include "../gamma_params.h"
#include "params.h"

/* A call's result times the shares, or with a rate of 0 just broadcast to their shape. */
#define BY_SHARES(a, rate)                                                                         \
    SB_BACKWARD("multiply_exp", a, SB_RESULT("x", LOG_DRAWS), SB_NUMBER("rate", rate))

/* The gradient at a share's logarithm, and from that the one at its logit: when a share grows, the
 * others shrink in proportion. */
#define AT_LOG BY_SHARES(SB_GRAD("a"), 1)
#define AT_LOGIT(at_log)                                                                           \
    SB_BACKWARD("multiply_add", SB_RESULT("a", BY_SHARES(SB_RESULT("a", ROW_SUM(at_log, 1)), 1)),  \
                SB_NUMBER("b", -1), SB_RESULT("addend", at_log))

/* A share moves as a beta draw does, whose second shape is the sum of the other alphas. */
#define OTHER_ALPHAS                                                                               \
    SB_BACKWARD("multiply_add", SB_SAVED("a", "alpha"), SB_NUMBER("b", -1),                        \
                SB_RESULT("addend", ROW_SUM(BY_SHARES(SB_SAVED("a", "alpha"), 0), 1)))
#define MARGINAL(at_log)                                                                           \
    SB_BINDINGS(SB_CHOICE("law", "dirichlet"), SB_RESULT("x", LOG_DRAWS),                          \
                SB_RESULT("grad", AT_LOGIT(at_log)), SB_RESULT("beta", OTHER_ALPHAS))

static const sb_param alpha = {
    sizeof(sb_param),
    "alpha",
    "The concentration of each share. Where it is 0, the share is 0.",
    .flags = SB_PARAM_REQUIRED,
    .domain = SB_NON_NEGATIVE,
    .axes = "shares?",
    SB_EXAMPLE(0.0625, 4),
    .backward = SB_BACKWARD_WITH(
        "implicit_backward", MARGINAL(AT_LOG), .unless = "log",
        .otherwise = SB_BACKWARD_WITH("implicit_backward", MARGINAL(SB_PASS_GRADIENT)))};

SB_DEFINE_OP(.name = "dirichlet", .version = 1,
             .summary = "Draws from a Dirichlet distribution. A draw is a vector of shares along "
                        "the last axis, which add up to 1.",
             .form = SB_FORM_ELEMENTS,
             .flags = SB_OP_KEYED | SB_OP_CHAINED | SB_OP_JOINT | SB_OP_BAD_RESULTS,
             .types = SB_FLOAT_TYPES, .default_type = SB_FLOAT32,
             .params = SB_PARAMS([ALPHA] = &alpha, [LOG] = GAMMA_LOG),
             .outputs = SB_OUTPUTS(SB_OUTPUT("out", "shares")),
             .needs = "an alpha above 0 in each row");
