#include "../histogram_loss_params.h"
#include "params.h"

static const char *check(const sb_value *args) {
    return check_bins(args + BINS);
}

#define LOSS "two_hot_loss"

DEFINE_LOSS(
        .summary = "Computes the cross entropy of the logits against two_hot_probs(targets). Those "
                   "probabilities are never stored.",
        HISTOGRAM_LOSS_OP,
        .params =
            SB_PARAMS([LOGITS] = LOSS_LOGITS, [TARGETS] = LOSS_TARGETS("two_hot_probs"),
                      [WEIGHTS] = ROW_LOSS_PARAMS, [BINS] = BIN_PARAMS, [UPSTREAM] = LOSS_UPSTREAM),
        .needs = LOGITS_NEED, .check = check);
