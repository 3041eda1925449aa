#include "../bin_params.h"
#include "params.h"

static const sb_param normalize = {sizeof(sb_param), "normalize",
                                   "Whether to scale each row so that it sums to 1.", SB_ROLE_FLAG,
                                   .default_value = 1};

static const char *check(const sb_value *args) {
    return check_counted_bins(args + BINS);
}

SB_DEFINE_OP(
        .name = "hl_gauss_probs", .version = 1,
        .summary = "Spreads each value over the bins as a Gaussian with the standard deviation "
                   "sigma. The bins' probabilities lie along a new last axis.",
        HISTOGRAM_OP,
        .params =
            SB_PARAMS([VALUES] = HISTOGRAM_VALUES, [NORMALIZE] = &normalize, [BINS] = BIN_PARAMS,
                      GAUSS_PARAMS, [SLOPE] = HISTOGRAM_SLOPE),
        .outputs = SB_OUTPUTS(SB_OUTPUT("out", "bins")), .needs = BINS_NEED SIGMA_NEED,
        .check = check);
