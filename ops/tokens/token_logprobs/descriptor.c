#include "params.h"

#include <inttypes.h>
#include <samebits/inquiry.h>

#include "../filter_params.h"
#include "../row_stats.h"

static bool explain(sb_inquiry *inquiry) {
    const int64_t classes = inquiry->job->inner[SB_SLOT_ARGS + LOGITS].extents[0];
    const double token = inquiry->read(inquiry, SB_SLOT_ARGS + TOKENS, 0);
    return (token < 0 || token >= (double)classes) &&
           inquiry->blame(inquiry, SB_SLOT_ARGS + TOKENS, 0, "a class in [0, %" PRId64 ")",
                          classes);
}

#define BACKWARD                                                                                   \
    SB_BACKWARD("token_logprobs_backward", SB_GRAD("grad"),                                        \
                SB_GRAD_AT("entropy_grad", "entropy_out"))

SB_DEFINE_OP(.name = "token_logprobs", .version = 1,
             .summary = "Returns the log-probability of each row's token in the distribution that "
                        "categorical draws from. It is -inf if a filter drops the token.",
             FILTER_OP,
             .params = SB_PARAMS([LOGITS] = LOGITS_WITH(BACKWARD),
                                 [TOKENS] = SB_PARAM(
                                     "tokens",
                                     "The index of the class that is to be scored in each row.",
                                     .precision = SB_PRECISION_INT64, .flags = SB_PARAM_REQUIRED,
                                     SB_EXAMPLE(.kind = SB_EXAMPLE_LABEL)),
                                 FILTERS,
                                 [ENTROPY] = SB_PARAM(
                                     "entropy",
                                     "Whether to return the entropy of that distribution too.",
                                     SB_ROLE_FLAG)),
             .outputs = SB_OUTPUTS(
                 SB_OUTPUT("out", NULL, SB_OUTPUT_WIDENED),
                 SB_OUTPUT("entropy_out", NULL, SB_OUTPUT_WIDENED, .when = "entropy"),
                 SB_OUTPUT("row_stats", SB_LAW_STATS_AXES, SB_OUTPUT_WIDENED | SB_OUTPUT_SAVED)),
             .rule = check_classes, .explain = explain);
