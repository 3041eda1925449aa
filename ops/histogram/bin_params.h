/* The parameters that describe bins and a Gaussian over them. bins.h and gauss.h read them. */
#pragma once

#include "../backward_params.h"
#include "../loss_params.h"
#include "bin_order.h"

#define BIN_BOUND(name, summary, low, high)                                                        \
    SB_PARAM(name, summary, .precision = SB_PRECISION_FLOAT64, .flags = SB_PARAM_OPTIONAL,         \
             .domain = SB_FINITE, SB_EXAMPLE(low, high, .sets = 1))

#define BIN_PARAMS                                                                                 \
    SB_PARAM("support",                                                                            \
             "The edges of the bins, in increasing order. Pass either this, or low and high.",     \
             SB_ROLE_EDGES, .flags = SB_PARAM_OPTIONAL | SB_PARAM_SHARED, .axes = "bins+1",        \
             SB_EXAMPLE(-4, 4, .sets = 2)),                                                        \
        BIN_BOUND("low", "The lowest edge, for bins of equal width.", -5, -3),                     \
        BIN_BOUND("high", "The highest edge, for bins of equal width.", 3, 5),                     \
        SB_PARAM("bins",                                                                           \
                 "The number of bins. Leave it out where logits or support already give it.",      \
                 SB_ROLE_COUNT, .flags = SB_PARAM_OPTIONAL, SB_EXAMPLE(.sets = 1)),                \
        SB_PARAM("transform",                                                                      \
                 "With \"symlog\", a value y is first mapped to sign(y) * ln(1 + |y|). The bins "  \
                 "and sigma are then in those units.",                                             \
                 SB_ROLE_CHOICE, .choices = SB_CHOICES("none", "symlog"))

#define GAUSS_PARAMS                                                                               \
    SB_PARAM("sigma", "The standard deviation of the Gaussian. By default, sigma_ratio sets it.",  \
             .precision = SB_PRECISION_FLOAT64, .flags = SB_PARAM_OPTIONAL, .domain = SB_POSITIVE, \
             SB_EXAMPLE(0.0625, 4, .sets = 2)),                                                    \
        SB_PARAM("sigma_ratio", "Sigma as a multiple of the mean width of a bin.",                 \
                 .precision = SB_PRECISION_FLOAT64, .default_value = 0.75, .domain = SB_POSITIVE,  \
                 SB_EXAMPLE(0.5, 3))

/* A value's gradient is the sum over its bins of the arriving gradient times the bin's slope. */
#define BY_BIN_SLOPES GRAD_TIMES(SB_RESULT("b", SELF_WITH(SB_NUMBER("slope", 1))))
#define HISTOGRAM_VALUES                                                                           \
    SB_PARAM("values",                                                                             \
             "The true value for each row. A value outside the bins goes to the nearest bin.",     \
             .precision = SB_PRECISION_FLOAT64, .flags = SB_PARAM_REQUIRED, .domain = SB_FINITE,   \
             SB_EXAMPLE(-6, 6),                                                                    \
             .backward = SB_BACKWARD_WITH(                                                         \
                 "sum", SB_BINDINGS(SB_RESULT("x", BY_BIN_SLOPES), SB_NUMBER("axis", -1)),         \
                 .unless = "slope"))

#define HISTOGRAM_SLOPE                                                                            \
    SB_PARAM("slope",                                                                              \
             "Whether to return the derivative of each bin's probability with respect to the "     \
             "value, in place of the probability.",                                                \
             SB_ROLE_FLAG)

#define HISTOGRAM_OP .form = SB_FORM_ROWS, .types = SB_FLOAT_TYPES, .default_type = SB_FLOAT32
#define BINS_NEED "edges that increase"
#define SIGMA_NEED ", and a sigma under 1e38 bin widths"
#define LOGITS_NEED "logits without NaN or +inf and not all -inf, and " BINS_NEED

/* `bins` points at the first of BIN_PARAMS. */
static inline const char *check_bins(const sb_value *bins) {
    const bool listed = bins[BIN_SUPPORT].kind != SB_NONE;
    if ((bins[BIN_LOW].kind != SB_NONE) == listed || (bins[BIN_HIGH].kind != SB_NONE) == listed) {
        return "either support, or low and high";
    }
    return sb_scalar_of(bins[BIN_LOW]) >= sb_scalar_of(bins[BIN_HIGH]) ? "low < high" : NULL;
}

/* Where no logits imply their number. */
static inline const char *check_counted_bins(const sb_value *bins) {
    const char *needs = check_bins(bins);
    const bool counted = bins[BIN_SUPPORT].kind != SB_NONE || bins[BIN_COUNT].kind != SB_NONE;
    return needs || counted ? needs : "bins with low and high";
}
