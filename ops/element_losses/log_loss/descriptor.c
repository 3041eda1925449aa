#include "../term_params.h"

#define LOSS "log_loss"

DEFINE_LOSS(.summary = "Computes the binary cross entropy of a probability, -y ln(p + eps) - (1 - "
                       "y) ln(1 - p + eps). Here 0 ln 0 counts as 0.",
            TERM_OP,
            .params = SB_PARAMS(
                TERM_INPUT("pred", "The probabilities, p.", 0, 1), BINARY_TARGET, LOSS_PARAMS,
                SB_PARAM("eps", "A small number that keeps the logarithms finite.",
                         SB_ROLE_PARAMETER, .default_value = 1e-7,
                         .domain = {"a number in [0, 1]", 0, 1, 0, 0}, SB_EXAMPLE(1e-4, 1e-2)),
                TERM_GRADIENT_PARAMS,
                SB_PARAM("clamp",
                         "Whether to keep each logarithm above -100 and the gradient's denominator "
                         "above 1e-12, as PyTorch's binary_cross_entropy does.",
                         SB_ROLE_FLAG, SB_EXAMPLE(.sets = 4))),
            .needs = "no NaN, pred in [-eps, 1 + eps], and a target in [0, 1]");
