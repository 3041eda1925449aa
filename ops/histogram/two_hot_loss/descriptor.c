#include "../bin_params.h"
#include "params.h"

static const char *check(const sb_value *args) {
    return check_bins(args + BINS);
}

SB_DEFINE_OP(
        .name = "two_hot_loss", .version = 1,
        .summary = "The cross entropy of logits against two_hot_probs(targets), which are "
                   "never stored.",
        HISTOGRAM_OP,
        .params = SB_PARAMS(
            [LOGITS] = HISTOGRAM_LOGITS(NULL), [TARGETS] = HISTOGRAM_TARGETS("two_hot_probs", ""),
            [WEIGHTS] = LOSS_PARAMS, [BINS] = BIN_PARAMS, [UPSTREAM] = LOSS_UPSTREAM),
        .outputs = LOSS_OUTPUTS("bins"), .needs = LOGITS_NEED, .check = check);
