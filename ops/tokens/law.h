/* A row's filtered law, for the schedules of all backends.
 *
 * A class's weight is the integer nearest to 2^F times its odds, where F is 63 less the bit length
 * of the number of classes, and 52 at most. Integers add in any order, so a backend may split a row
 * as it likes. A row is bad if it holds NaN or +inf, or nothing but -inf. */
#pragma once

#include "filters.h"

enum {
    SB_SLOT_VALUES = SB_SLOT_ARGS,
    SB_SLOT_LOGPROB = SB_SLOT_OUTPUT + 1,
    SB_LAST_COLUMN = INT32_MAX
};

/* The choices of the parameter `logprob`. */
enum { SB_NO_LOGPROB, SB_FILTERED_LOGPROB, SB_RAW_LOGPROB };

/* A class's place when a row is sorted by logit. A cut is the last place that is kept. */
typedef struct {
    sb_scalar value;
    int32_t column;
} sb_place;

/* What the best classes must add up to: a weight for top_p, or a count for top_k. */
typedef struct {
    bool weighted;
    uint64_t need;
} sb_goal;

/* The shortest prefix that reaches a goal. Its weight is right only if sb_weighs() holds. */
typedef struct {
    sb_place cut;
    uint64_t weight;
} sb_prefix;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): few are alive at once. */
typedef struct {
    setup row;
    sb_scalar peak, scale; /* the largest value, and 2^F */
    sb_place cut;
    /* These are top_k and top_p. A count of 0 keeps all classes. */
    int32_t count;
    double share;
    sb_scalar reach;
} sb_law;

SB_INLINE sb_scalar sb_weight_scale(int64_t columns) {
    int bits = 52;
    while (columns >> (63 - bits)) {
        bits--;
    }
    return (sb_scalar)(INT64_C(1) << bits);
}

SB_INLINE sb_place sb_cut_under(sb_scalar value) {
    const sb_place cut = {value, SB_LAST_COLUMN};
    return cut;
}

/* Fills in all but the peak, with a cut that keeps every finite value. False for bad arguments. */
SB_INLINE bool sb_start_law(sb_args *args, sb_scalar scale, sb_law *law) {
    sb_quota quota;
    double count = 0;
    const sb_mask valid = prepare(args, &law->row, &quota);
    memcpy(&count, &quota.count, sizeof count);
    memcpy(&law->share, &quota.share, sizeof law->share);
    law->count = count >= 1 && count < (double)args->columns ? (int32_t)count : 0;
    law->reach = sb_first_lane(quota.reach);
    law->scale = scale;
    law->cut = sb_cut_under(-SB_LARGEST);
    return sb_any(valid);
}

/* The drivers count NaN as +inf when they look for the largest logit. */
SB_INLINE bool sb_is_good_peak(sb_scalar peak) {
    return peak >= -SB_LARGEST && peak <= SB_LARGEST;
}

SB_INLINE bool sb_weighs(const sb_law *law) {
    return law->share < 1;
}

SB_INLINE bool sb_has_quota(const sb_law *law) {
    return law->count > 0 || sb_weighs(law);
}

SB_INLINE bool sb_is_within(sb_place cut, sb_scalar value, int32_t column) {
    return (value > cut.value) | ((value == cut.value) & (column <= cut.column));
}

SB_INLINE sb_real sb_odds_at(const sb_law *law, sb_real value) {
    return odds_of(&law->row, law->peak - value);
}

SB_INLINE sb_real sb_kept_odds(const sb_law *law, sb_real odds, sb_mask within) {
    return sb_select(within & admits(&law->row, odds), odds, sb_const(0));
}

/* Adding 2^52 rounds to an integer, and leaves it in the low bits. */
SB_INLINE uint64_t sb_weight_of(const sb_law *law, sb_scalar odds) {
    const double rounded = (double)(odds * law->scale) + 0x1p52;
    uint64_t bits = 0;
    memcpy(&bits, &rounded, sizeof bits);
    return bits - UINT64_C(0x4330000000000000);
}

SB_INLINE sb_goal sb_share_goal(const sb_law *law, uint64_t weight) {
    const double exact = law->share * (double)(int64_t)weight;
    const uint64_t need = (uint64_t)(int64_t)exact + ((double)(int64_t)exact < exact);
    const sb_goal goal = {true, need < 1 ? 1 : need < weight ? need : weight};
    return goal;
}

SB_INLINE sb_scalar sb_share_factor(const sb_law *law, uint64_t total) {
    return law->scale / (sb_scalar)(int64_t)total;
}

/* The softmax of the row's logits as they were given. */
SB_INLINE sb_law sb_raw_law(const sb_law *law) {
    const setup plain = {sb_const(1), sb_const(1), sb_const(0)};
    sb_law raw = *law;
    raw.row = plain;
    raw.cut = sb_cut_under(-SB_LARGEST);
    return raw;
}

/* `total` is the weight of the law that `choice` names. */
SB_INLINE sb_scalar sb_logprob_of(const sb_law *law, int choice, sb_scalar value, uint64_t total) {
    const sb_real coldness = choice == SB_RAW_LOGPROB ? sb_const(1) : law->row.coldness;
    const sb_scalar excess = (sb_scalar)((int64_t)total - (int64_t)law->scale) / law->scale;
    return sb_first_lane(0 -
                         sb_fma(sb_splat(law->peak - value), coldness, sb_log1p(sb_splat(excess))));
}
