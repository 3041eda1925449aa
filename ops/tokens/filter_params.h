/* The parameters that the token ops share. */
#pragma once

#include <samebits/descriptor.h>

#include "params.h"

#define LOGITS_WITH(gradient)                                                                      \
    SB_PARAM("logits", "A row of classes along the last axis; -inf rules a class out.",            \
             SB_ROLE_INPUT, .flags = SB_PARAM_REQUIRED, .axes = "classes", SB_EXAMPLE(-8, 8),      \
             .backward = (gradient))

static const sb_param temperature = {sizeof(sb_param),
                                     "temperature",
                                     "Divides the logits; 0 keeps the first of the largest.",
                                     .default_value = 1,
                                     .domain = SB_NON_NEGATIVE,
                                     SB_EXAMPLE(0.5, 4)};

static const sb_param top_k = {sizeof(sb_param), "top_k",
                               "Keeps so many of the largest logits; 0 or less keeps all.",
                               .precision = SB_PRECISION_INT64, SB_EXAMPLE(0, 60)};

static const sb_param top_p = {sizeof(sb_param),
                               "top_p",
                               "Then keeps the fewest of the largest that have this probability.",
                               .precision = SB_PRECISION_FLOAT64,
                               .default_value = 1,
                               .domain = SB_PROBABILITY,
                               SB_EXAMPLE(0.5, 1)};

static const sb_param min_p = {sizeof(sb_param), "min_p",
                               "Then keeps those at least this times as likely as the likeliest.",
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
