#include "../histogram_loss_params.h"
#include "params.h"

static const char *check(const sb_value *args) {
    return check_bins(args + BINS);
}

#define LOSS "hl_gauss_loss"

DEFINE_LOSS(.summary = "Computes the HL-Gauss loss, which is the cross entropy of the logits "
                       "against hl_gauss_probs(targets). Those probabilities are never stored.",
            HISTOGRAM_LOSS_OP,
            .params = SB_PARAMS([LOGITS] = LOSS_LOGITS, [TARGETS] = LOSS_TARGETS("hl_gauss_probs"),
                                [WEIGHTS] = ROW_LOSS_PARAMS, [BINS] = BIN_PARAMS,
                                GAUSS_PARAMS, [UPSTREAM] = LOSS_UPSTREAM),
            .needs = LOGITS_NEED SIGMA_NEED, .check = check);
