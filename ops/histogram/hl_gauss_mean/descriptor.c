#include "../bin_params.h"
#include "params.h"

static const sb_param logits = {
    sizeof(sb_param),
    "logits",
    "A logit for each bin, along the last axis.",
    SB_ROLE_INPUT,
    .flags = SB_PARAM_REQUIRED,
    .axes = "bins",
    SB_EXAMPLE(-8, 8),
    .backward = SB_BACKWARD_WITH(SB_SELF, SB_BINDINGS(SB_NUMBER("grad", 1), SB_GRAD("upstream")),
                                 .output = 1)};

static const char *check(const sb_value *args) {
    return check_bins(args + BINS);
}

SB_DEFINE_OP(.name = "hl_gauss_mean", .version = 1,
             .summary = "Turns logits into a prediction, which is the expected bin centre under "
                        "softmax(logits). It accepts sigma and ignores it, so that all three "
                        "HL-Gauss ops can take the same keywords.",
             HISTOGRAM_OP,
             .params =
                 SB_PARAMS([LOGITS] = &logits, [BINS] = BIN_PARAMS, GAUSS_PARAMS,
                           [GRAD] = SB_PARAM(
                               "grad",
                               "Whether to return the gradient with respect to the logits too.",
                               SB_ROLE_GRADIENT),
                           [UPSTREAM] = LOSS_UPSTREAM),
             .outputs = SB_OUTPUTS(SB_OUTPUT("out", NULL, SB_OUTPUT_WIDENED),
                                   SB_OUTPUT("grad_out", "bins", SB_OUTPUT_GRADIENT)),
             .needs = LOGITS_NEED ", with a mean that does not overflow", .check = check);
