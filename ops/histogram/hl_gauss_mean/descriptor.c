#include "../bin_params.h"

enum { LOGITS, BINS };

static const char *check(const sb_value *args) {
    return check_bins(args + BINS);
}

SB_DEFINE_OP(.name = "hl_gauss_mean", .version = 1,
             .summary = "The prediction: the expected bin centre under softmax(logits). Sigma has "
                        "no effect, and is accepted so that one set of keywords serves all three "
                        "HL-Gauss ops.",
             HISTOGRAM_OP, .params = SB_PARAMS(HISTOGRAM_LOGITS, BIN_PARAMS, GAUSS_PARAMS),
             .outputs = SB_OUTPUTS(SB_OUTPUT("out", SB_EXTENT_ROWS)), .needs = LOGITS_NEED,
             .check = check);
