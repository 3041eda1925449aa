#include "../bin_params.h"
#include "params.h"

static const sb_param logits = {
    sizeof(sb_param),
    "logits",
    "One for each bin, along the last axis.",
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
             .summary = "The prediction: the expected bin centre under softmax(logits). Sigma has "
                        "no effect, and is accepted so that one set of keywords serves all three "
                        "HL-Gauss ops.",
             HISTOGRAM_OP,
             .params = SB_PARAMS([LOGITS] = &logits, [BINS] = BIN_PARAMS, GAUSS_PARAMS,
                                 [GRAD] = SB_PARAM(
                                     "grad", "Whether to give the gradient for the logits too.",
                                     SB_ROLE_GRADIENT),
                                 [UPSTREAM] = LOSS_UPSTREAM),
             .outputs = SB_OUTPUTS(SB_OUTPUT("out", NULL, SB_OUTPUT_WIDENED),
                                   SB_OUTPUT("grad_out", "bins", SB_OUTPUT_GRADIENT)),
             .needs = LOGITS_NEED ", with a mean that does not overflow", .check = check);
