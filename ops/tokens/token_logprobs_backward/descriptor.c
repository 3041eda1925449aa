#include "../../backward_params.h"
#include "../row_stats.h"
#include "params.h"

/* The op is linear in both gradients. So each one's own is a sum along the row, of the arriving
 * gradient times the result for 1 in that gradient alone. */
#define TRANSPOSE(own, other)                                                                      \
    ROW_SUM(GRAD_TIMES(SB_RESULT("b", SELF_WITH(SB_NUMBER(own, 1), SB_LEFT_OUT(other)))), 0)

static const char *rule(sb_shaping *call) {
    return call->inner[LOGITS].extents[0] <= 1 << 30 ? NULL : "logits with at most 2^30 classes";
}

SB_DEFINE_OP(.name = "token_logprobs_backward", .version = 1,
             .summary = "Computes the gradient of token_logprobs for the logits.",
             .form = SB_FORM_SHAPED, .flags = SB_OP_BACKWARD, .types = SB_FLOAT_TYPES,
             .default_type = SB_FLOAT32,
             .params = SB_PARAMS(
                 [LOGITS] = SB_PARAM("logits", "The logits, or a range of their classes.",
                                     SB_ROLE_INPUT, .flags = SB_PARAM_REQUIRED, .axes = "classes",
                                     .types = SB_FLOAT_TYPES, SB_EXAMPLE(-2, 3)),
                 [ROW_STATS] = SB_PARAM("row_stats", "What token_logprobs saved of each row.",
                                        SB_ROLE_TENSOR, .flags = SB_PARAM_REQUIRED,
                                        .axes = SB_LAW_STATS_AXES, .types = SB_FLOAT_TYPES,
                                        SB_EXAMPLE(-0.25, 1)),
                 [TOKENS] = SB_PARAM("tokens",
                                     "The index of the class that is to be scored in each row.",
                                     .precision = SB_PRECISION_INT64, .flags = SB_PARAM_REQUIRED,
                                     SB_EXAMPLE(.kind = SB_EXAMPLE_LABEL)),
                 [GRAD] = SB_PARAM("grad", "The gradient at the log-probability.",
                                   SB_EXAMPLE(-4, 4),
                                   .backward = TRANSPOSE("grad", "entropy_grad")),
                 [ENTROPY_GRAD] = SB_PARAM("entropy_grad", "The gradient at the entropy.",
                                           SB_EXAMPLE(-4, 4),
                                           .backward = TRANSPOSE("entropy_grad", "grad")),
                 [FIRST_CLASS] = SB_PARAM("first_class", "The class at which these logits start.",
                                          .precision = SB_PRECISION_INT64, SB_EXAMPLE(0, 2))),
             .outputs = SB_OUTPUTS(SB_OUTPUT("out", "classes")),
             .needs = "row_stats of a row that was not bad", .rule = rule);
