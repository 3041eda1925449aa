#include "../bin_params.h"
#include "params.h"

static const sb_param normalize = {sizeof(sb_param), "normalize",
                                   "Whether to divide by the mass in all bins.", SB_ROLE_FLAG,
                                   .default_value = 1};

static const char *check(const sb_value *args) {
    return check_counted_bins(args + BINS);
}

SB_DEFINE_OP(
        .name = "hl_gauss_probs", .version = 1,
        .summary = "The mass of Normal(value, sigma) in each bin, along a new last axis.",
        HISTOGRAM_OP,
        .params =
            SB_PARAMS([VALUES] = HISTOGRAM_VALUES, [NORMALIZE] = &normalize, [BINS] = BIN_PARAMS,
                      GAUSS_PARAMS, [SLOPE] = HISTOGRAM_SLOPE),
        .outputs = SB_OUTPUTS(SB_OUTPUT("out", "bins")), .needs = BINS_NEED SIGMA_NEED,
        .check = check);
