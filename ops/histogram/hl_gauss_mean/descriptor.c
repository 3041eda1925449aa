#include "../bin_params.h"
#include "params.h"

static const char *check(const sb_value *args) {
    return check_bins(args + BINS);
}

SB_DEFINE_OP(.name = "hl_gauss_mean", .version = 1,
             .summary = "The prediction: the expected bin centre under softmax(logits). Sigma has "
                        "no effect, and is accepted so that one set of keywords serves all three "
                        "HL-Gauss ops.",
             HISTOGRAM_OP,
             .params = SB_PARAMS([LOGITS] = HISTOGRAM_LOGITS("self(grad=True, upstream=grad)[1]"),
                                 [BINS] = BIN_PARAMS, GAUSS_PARAMS,
                                 [GRAD] = SB_PARAM(
                                     "grad", "Whether to give the gradient for the logits too.",
                                     SB_ROLE_GRADIENT),
                                 [UPSTREAM] = LOSS_UPSTREAM),
             .outputs = SB_OUTPUTS(SB_OUTPUT("out", NULL, SB_OUTPUT_WIDENED),
                                   SB_OUTPUT("grad_out", "bins", SB_OUTPUT_GRADIENT)),
             .needs = LOGITS_NEED ", with a mean that does not overflow", .check = check);
