/* The positions of ctc_loss's parameters. */
#pragma once

enum {
    LOGITS,
    LABELS,
    LOGIT_LENGTHS,
    LABEL_LENGTHS,
    BLANK,
    WEIGHTS,
    REDUCTION,
    GRAD,
    ZERO_INFINITY,
    UPSTREAM,
    LOG_PROBS,
    PARAMS
};
