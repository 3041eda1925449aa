#include "../bin_params.h"
#include "params.h"

static const char *check(const sb_value *args) {
    return check_bins(args + BINS);
}

SB_DEFINE_OP(.name = "hl_gauss_loss", .version = 1,
             .summary = "The cross entropy of logits against hl_gauss_probs(targets), which are "
                        "never stored.",
             HISTOGRAM_OP,
             .params = SB_PARAMS([LOGITS] = HISTOGRAM_LOGITS(NULL),
                                 [TARGETS] = HISTOGRAM_TARGETS(
                                     "hl_gauss_probs", "sigma=sigma, sigma_ratio=sigma_ratio, "),
                                 [WEIGHTS] = LOSS_PARAMS, [BINS] = BIN_PARAMS,
                                 GAUSS_PARAMS, [UPSTREAM] = LOSS_UPSTREAM),
             .outputs = LOSS_OUTPUTS("bins"), .needs = LOGITS_NEED SIGMA_NEED, .check = check);
