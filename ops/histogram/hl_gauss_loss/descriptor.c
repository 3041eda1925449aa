#include "../bin_params.h"

enum { LOGITS, TARGETS, WEIGHTS, REDUCTION, GRAD, BINS };

static const char *check(const sb_value *args) {
    return check_bins(args + BINS);
}

SB_DEFINE_OP(.name = "hl_gauss_loss", .version = 1,
             .summary = "The cross entropy of logits against hl_gauss_probs(targets), which are "
                        "never stored.",
             HISTOGRAM_OP,
             .params = SB_PARAMS(HISTOGRAM_LOGITS(NULL),
                                 HISTOGRAM_TARGETS("hl_gauss_probs",
                                                   "sigma=sigma, sigma_ratio=sigma_ratio, "),
                                 LOSS_PARAMS, BIN_PARAMS, GAUSS_PARAMS, LOSS_UPSTREAM),
             .outputs = LOSS_OUTPUTS, .needs = LOGITS_NEED SIGMA_NEED, .check = check);
