/* What token_logprobs saves of each row for its backward op. Two backends may save different cuts,
 * but those keep the same classes. */
#pragma once

#define SB_LAW_STATS_AXES "9"

enum {
    SB_LAW_PEAK,     /* NaN for a bad row, as are all the others */
    SB_LAW_COLDNESS, /* 0 at a temperature of 0, where the law does not move with the logits */
    SB_LAW_MIN_P,
    SB_LAW_CUT_VALUE,
    SB_LAW_CUT_HIGH, /* the cut's column, in two digits of base SB_LAW_CUT_BASE */
    SB_LAW_CUT_LOW,
    SB_LAW_FACTOR,     /* from odds to probabilities */
    SB_LAW_MEAN_DEPTH, /* under the law; a class's depth is -ln of its odds */
    SB_LAW_OTHERS,     /* 1 less the token's probability; -1 if the law drops the token */
    SB_LAW_STATS
};

enum { SB_LAW_CUT_BASE = 1 << 16 };
