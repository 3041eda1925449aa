#include <samebits/descriptor.h>

#include "params.h"

static const sb_param n = {sizeof(sb_param),
                           "n",
                           "The number of trials in each row. It has no axis for the outcomes.",
                           .precision = SB_PRECISION_INT64,
                           .flags = SB_PARAM_REQUIRED,
                           .domain = {"an integer in [0, 2^62]", 0, 0x1p62},
                           SB_EXAMPLE(0, 127)};

static const sb_param p = {sizeof(sb_param),
                           "p",
                           "The probability of each outcome. Each row is divided by its sum.",
                           .precision = SB_PRECISION_FLOAT64,
                           .flags = SB_PARAM_REQUIRED,
                           .domain = SB_PROBABILITY,
                           .axes = "outcomes?",
                           SB_EXAMPLE(0x1p-10, 1)};

SB_DEFINE_OP(.name = "multinomial", .version = 1,
             .summary = "Draws how often each outcome comes up in n trials. The outcomes lie along "
                        "the last axis.",
             .form = SB_FORM_ELEMENTS,
             .flags = SB_OP_KEYED | SB_OP_WIDE | SB_OP_BAD_RESULTS | SB_OP_CHAINED | SB_OP_JOINT,
             .types = SB_INTEGER_TYPES, .default_type = SB_INT64,
             .outputs = SB_OUTPUTS(SB_OUTPUT("out", "outcomes")),
             .params = SB_PARAMS([N] = &n, [P] = &p),
             .needs = "a p above 0 in each row, and an n that fits the dtype");
