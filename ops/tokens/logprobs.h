/* A given token's log-probability under the law of law.h, and that law's entropy.
 *
 * Let a class's depth be -ln of its odds. The entropy is then the logarithm of the sum of the odds,
 * plus the mean depth. The terms of that mean are rounded to integers, as the weights are, so that
 * it too can be added up in any order. */
#pragma once

#include "law.h"
#include "row_stats.h"

enum { SB_SLOT_ENTROPY = SB_SLOT_OUTPUT + 1, SB_SLOT_ROW_STATS };

/* Sums over the classes that the law keeps. */
typedef struct {
    uint64_t weight;
    uint64_t depth; /* of weight times depth, in units of SB_DEPTH_UNIT */
} sb_moments;

/* No class this deep has any weight in float32, so a GPU can limit depths by saturating at 1. */
#define SB_DEPTH_UNIT SB_BY_WIDTH(64.0F, 1.0)

/* The term of sb_moments.depth, before it is made a weight. */
SB_INLINE sb_real sb_odds_times_depth(const sb_law *law, sb_real value, sb_real odds) {
    const sb_real depth = sb_min((law->peak - value) * law->row.coldness, sb_splat(SB_DECAY_LIMIT));
    return odds * depth * (1 / SB_DEPTH_UNIT);
}

/* The terms of one class. */
SB_INLINE sb_moments sb_moments_of(const sb_law *law, sb_scalar value, int32_t column) {
    const sb_real odds = sb_kept_odds(law, sb_odds_at(law, sb_splat(value)),
                                      sb_splat_mask(sb_is_within(law->cut, value, column)));
    const sb_moments terms = {
        sb_weight_of(law, sb_first_lane(odds)),
        sb_weight_of(law, sb_first_lane(sb_odds_times_depth(law, sb_splat(value), odds)))};
    return terms;
}

typedef struct {
    sb_scalar logprob, entropy;
    sb_scalar saved[SB_LAW_STATS];
} sb_token_score;

SB_INLINE sb_token_score sb_bad_score(void) {
    sb_token_score score;
    score.logprob = score.entropy = sb_first_lane(sb_nan());
    for (int i = 0; i < SB_LAW_STATS; i++) {
        score.saved[i] = score.logprob;
    }
    return score;
}

/* `value` is the token's logit. Where no entropy is wanted, `total.depth` must be 0. */
SB_INLINE sb_token_score sb_score_token(const sb_law *law, int32_t token, sb_scalar value,
                                        sb_moments total) {
    const sb_real odds = sb_odds_at(law, sb_splat(value));
    const bool kept = sb_is_within(law->cut, value, token) && sb_any(admits(&law->row, odds));
    const bool greedy = sb_first_lane(law->row.temperature) == 0;
    const sb_scalar weight = (sb_scalar)(int64_t)total.weight;
    const sb_scalar mean_depth = (sb_scalar)(int64_t)total.depth * SB_DEPTH_UNIT / weight;
    const int64_t others = (int64_t)(total.weight - sb_weight_of(law, sb_first_lane(odds)));
    const sb_place cut = law->cut;
    const int32_t cut_high = cut.column / SB_LAW_CUT_BASE, cut_low = cut.column % SB_LAW_CUT_BASE;
    /* Backends may give a peak of zero either sign, which adding 0 removes. */
    const sb_token_score score = {
        kept ? sb_logprob_of(law, SB_FILTERED_LOGPROB, value, total.weight) : -SB_INFINITY,
        mean_depth - sb_logprob_of(law, SB_FILTERED_LOGPROB, law->peak, total.weight),
        {law->peak + 0, greedy ? 0 : sb_first_lane(law->row.coldness),
         sb_first_lane(law->row.min_p), cut.value, (sb_scalar)cut_high, (sb_scalar)cut_low,
         sb_share_factor(law, total.weight), mean_depth, kept ? (sb_scalar)others / weight : -1}};
    return score;
}
