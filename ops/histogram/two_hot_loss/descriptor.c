#include "../bin_params.h"

enum { LOGITS, TARGETS, WEIGHTS, REDUCTION, GRAD, BINS };

static const char *check(const sb_value *args) {
    return check_bins(args + BINS);
}

SB_DEFINE_OP(.name = "two_hot_loss", .version = 1,
             .summary = "The cross entropy of logits against two_hot_probs(targets), which are "
                        "never stored.",
             HISTOGRAM_OP,
             .params = SB_PARAMS(HISTOGRAM_LOGITS(NULL), HISTOGRAM_TARGETS("two_hot_probs", ""),
                                 LOSS_PARAMS, BIN_PARAMS, LOSS_UPSTREAM),
             .outputs = LOSS_OUTPUTS, .needs = LOGITS_NEED, .check = check);
