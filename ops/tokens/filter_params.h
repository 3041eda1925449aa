/* The parameters that the token ops share. */
#pragma once

#include <samebits/descriptor.h>

#include "params.h"

#define LOGITS_WITH(gradient)                                                                      \
    SB_PARAM("logits", "The logits, with the classes last. A -inf rules its class out.",           \
             SB_ROLE_INPUT, .flags = SB_PARAM_REQUIRED, .axes = "classes", SB_EXAMPLE(-8, 8),      \
             .backward = (gradient))

static const sb_param temperature = {
    sizeof(sb_param),
    "temperature",
    "The logits are divided by this. At 0, only the first of the largest logits is kept.",
    .default_value = 1,
    .domain = SB_NON_NEGATIVE,
    SB_EXAMPLE(0.5, 4)};

static const sb_param top_k = {
    sizeof(sb_param), "top_k",
    "How many of the largest logits to keep. With 0 or less, all are kept.",
    .precision = SB_PRECISION_INT64, SB_EXAMPLE(0, 60)};

static const sb_param top_p = {
    sizeof(sb_param),
    "top_p",
    "After top_k, keeps the fewest of the likeliest classes whose probabilities add up to this.",
    .precision = SB_PRECISION_FLOAT64,
    .default_value = 1,
    .domain = SB_PROBABILITY,
    SB_EXAMPLE(0.5, 1)};

static const sb_param min_p = {
    sizeof(sb_param), "min_p",
    "After top_p, drops each class whose probability is under min_p times the largest.",
    .domain = SB_PROBABILITY, SB_EXAMPLE(0, 0.25)};

#define FILTERS [TEMPERATURE] = &temperature, [TOP_K] = &top_k, [TOP_P] = &top_p, [MIN_P] = &min_p
#define FILTER_PARAMS [LOGITS] = LOGITS_WITH(NULL), FILTERS

#define LOGITS_NEED "a finite logit in each row, and none that is NaN or +inf"

#define FILTER_OP                                                                                  \
    .form = SB_FORM_SHAPED, .types = SB_FLOAT_TYPES, .default_type = SB_FLOAT32,                   \
    .needs = LOGITS_NEED

/* Weights keep 32 bits at this limit. */
static inline const char *check_classes(sb_shaping *call) {
    const int64_t classes = call->inner[LOGITS].extents[0];
    return classes >= 1 && classes <= 1 << 30 ? NULL : "logits with 1 to 2^30 classes";
}
