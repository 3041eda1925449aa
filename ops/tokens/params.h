/* The positions of the logits, their filters, and the options that follow those. */
#pragma once

enum {
    LOGITS,
#ifdef SB_TOKENS_ARE_GIVEN
    TOKENS,
#endif
    TEMPERATURE,
    TOP_K,
    TOP_P,
    MIN_P,
    FILTER_PARAM_COUNT
};

/* The option of categorical, and that of token_logprobs. */
enum { LOGPROB = FILTER_PARAM_COUNT, ENTROPY = FILTER_PARAM_COUNT };
