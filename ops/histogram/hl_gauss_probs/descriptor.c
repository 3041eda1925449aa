#include "../bin_params.h"

static const sb_param normalize = {sizeof(sb_param), "normalize",
                                   "Whether to divide by the mass in all bins.", SB_ROLE_FLAG,
                                   .default_value = 1};

enum { VALUES, NORMALIZE, BINS };

static const char *check(const sb_value *args) {
    return check_counted_bins(args + BINS);
}

SB_DEFINE_OP(.name = "hl_gauss_probs", .version = 1,
             .summary = "The mass of Normal(value, sigma) in each bin, along a new last axis.",
             HISTOGRAM_OP,
             .params = SB_PARAMS(HISTOGRAM_VALUES, &normalize, BIN_PARAMS, GAUSS_PARAMS,
                                 HISTOGRAM_SLOPE),
             .outputs = SB_OUTPUTS(SB_OUTPUT("out", SB_EXTENT_ELEMENTS)),
             .needs = BINS_NEED SIGMA_NEED, .check = check);
