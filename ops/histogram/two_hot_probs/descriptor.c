#include "../bin_params.h"
#include "params.h"

static const char *check(const sb_value *args) {
    return check_counted_bins(args + BINS);
}

SB_DEFINE_OP(
        .name = "two_hot_probs", .version = 1,
        .summary = "Splits each value between the two nearest bin centres, so that their weighted "
                   "mean is the value. The bins' probabilities lie along a new last axis.",
        HISTOGRAM_OP,
        .params =
            SB_PARAMS([VALUES] = HISTOGRAM_VALUES, [BINS] = BIN_PARAMS, [SLOPE] = HISTOGRAM_SLOPE),
        .outputs = SB_OUTPUTS(SB_OUTPUT("out", "bins")), .needs = BINS_NEED, .check = check);
