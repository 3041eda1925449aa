/* What the descriptors of both versions of categorical share. */
#pragma once

#include "filter_params.h"

static const sb_param logprob = {
    sizeof(sb_param), "logprob",
    "Whether to return each draw's log-probability too. With True it comes from the filtered "
    "distribution, and with \"raw\" from the softmax of the logits as given.",
    .role = SB_ROLE_CHOICE, .choices = SB_CHOICES("False", "True", "raw")};

static const char *rule(sb_shaping *call) {
    call->outputs[0].type = SB_INT64;
    return check_classes(call);
}

#define DRAW_OP                                                                                    \
    FILTER_OP,                                                                                     \
        .params = SB_PARAMS(FILTER_PARAMS, [LOGPROB] = &logprob),                                  \
        .outputs =                                                                                 \
            SB_OUTPUTS(SB_OUTPUT("out", NULL, SB_OUTPUT_TYPED),                                    \
                       SB_OUTPUT("logprob_out", NULL, SB_OUTPUT_WIDENED, .when = "logprob")),      \
        .rule = rule
