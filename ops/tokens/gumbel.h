/* Version 2 of categorical draws by Gumbel-max: the token is the kept class with the largest
 * logit + temperature * noise. docs/tokens.md has the definition in full.
 *
 * A class's noise is -ln E, for a standard exponential E. These are made from the top down
 * (Maddison, Tarlow and Minka, 2014): each group of 16 classes first draws the least of its 16, and
 * which class has it. The others add an exponential of their own to that. So one random word bounds
 * the noise of a whole group, and rules most groups out.
 *
 * The exact functions here define the result. A schedule works with the rough ones, which differ
 * between backends, and calls the exact ones only where two scores are within the draw's slack. */
#pragma once

#include "law.h"

#define SB_OUT_OF_LINE SB_BY_BACKEND(static __attribute__((noinline, cold, unused)), SB_RARE)

enum {
    SB_GROUP = 16,
    /* Sub-draws. The first is under the call's key, and the others under the row's. A uniform has
     * its leading word there, and its trailing word in the next sub-draw. */
    SB_ROW_KEY = 1,
    SB_GROUP_WORDS = 0,
    SB_CLASS_WORDS = 2,
    /* All noise lies between these. */
    SB_LEAST_NOISE = -4,
    SB_MOST_NOISE = 46
};

/* One draw from one row. */
typedef struct {
    sb_key key;
    /* Scores are times `scale`, a power of two that keeps them finite at any temperature. */
    sb_scalar temperature, scale, coldness; /* coldness is 1 / (temperature * scale) */
    sb_scalar slack;                        /* rough scores that differ by more are in order */
} sb_draw;

/* A class that may win, with its rough noise. */
typedef struct {
    sb_scalar value;
    float noise;
    int32_t column;
} sb_candidate;

SB_INLINE sb_candidate sb_no_candidate(void) {
    const sb_candidate none = {-SB_INFINITY, 0, -1};
    return none;
}

SB_INLINE sb_key sb_block_at(sb_key key, int sub_draw, int64_t index) {
    const sb_limb_pair zero = {0};
    const sb_block block =
        sb_philox(sb_splat_key(key.words, 0), zero + sb_counter((uint64_t)index, 0, sub_draw));
    SB_UNROLL
    for (int word = 0; word < 4; word++) {
        memcpy(&key.words[word], &block.limb[word], sizeof key.words[word]);
    }
    return key;
}

/* Without an index, which would move a GPU's registers to memory. */
SB_INLINE uint32_t sb_word_of(sb_key block, int index) {
    const uint32_t even = index & 2 ? block.words[2] : block.words[0];
    const uint32_t odd = index & 2 ? block.words[3] : block.words[1];
    return index & 1 ? odd : even;
}

SB_INLINE uint32_t sb_word_at(sb_key key, int sub_draw, int index) {
    return sb_word_of(sb_block_at(key, sub_draw, index >> 2), index);
}

/* The key has the op's tag already. */
SB_INLINE sb_draw sb_start_draw(sb_key key, int64_t logical, const sb_law *law) {
    const sb_scalar temperature = sb_first_lane(law->row.temperature);
    const bool hot = temperature > 1;
    /* Rough noise is within 2e-4. At a temperature of 0, noise must decide nothing. */
    const sb_draw draw = {sb_block_at(key, SB_ROW_KEY, logical), temperature,
                          (sb_scalar)(hot ? 0x1p-8 : 1),
                          sb_first_lane(law->row.coldness) * (sb_scalar)(hot ? 0x1p8 : 1),
                          (sb_scalar)(temperature > 0 ? 0x1p-11 : 64)};
    return draw;
}

SB_INLINE double sb_first_lane64(sb_real64 x) {
    double lane = 0;
    memcpy(&lane, &x, sizeof lane);
    return lane;
}

/* -ln(1 - u), where u has 60 bits. It keeps its digits near both ends, which decide rare wins. */
SB_OUT_OF_LINE double sb_exact_exponential(sb_key key, int sub_draw, int index) {
    const uint64_t bits = (uint64_t)(sb_word_at(key, sub_draw, index) / SB_GROUP) << 32 |
                          sb_word_at(key, sub_draw + 1, index);
    const int64_t odd = (int64_t)(2 * bits + 1), one = INT64_C(1) << 61;
    const bool small = odd < one / 2;
    const sb_real64 distance = sb_splat64((double)(small ? odd : one - odd) * 0x1p-61);
    return -sb_first_lane64(small ? sb_log1p64(-distance) : sb_log64(distance));
}

/* A score as the exact sum of two numbers, so that a huge logit does not round the noise away. */
typedef struct {
    double high, low;
} sb_score;

SB_OUT_OF_LINE sb_score sb_exact_score(sb_draw draw, sb_scalar value, int column) {
    const double logit = (double)value * (double)draw.scale;
    sb_score score = {logit, 0};
    if (draw.temperature > 0) {
        const int group = column / SB_GROUP;
        double exponential = sb_exact_exponential(draw.key, SB_GROUP_WORDS, group) / SB_GROUP;
        if ((sb_word_at(draw.key, SB_GROUP_WORDS, group) ^ (uint32_t)column) % SB_GROUP != 0) {
            exponential += sb_exact_exponential(draw.key, SB_CLASS_WORDS, column);
        }
        /* The law's coldness is finite, so its temperature is no less than this. */
        const double coldest = SB_BY_WIDTH(0x1p-128, 0x1p-1024), given = (double)draw.temperature;
        const double heat = (given > coldest ? given : coldest) * (double)draw.scale;
        const double noise = heat * -sb_first_lane64(sb_log64(sb_splat64(exponential)));
        /* Knuth's two-sum. */
        score.high = logit + noise;
        const double part = score.high - logit;
        score.low = (logit - (score.high - part)) + (noise - part);
    }
    return score;
}

/* Equal scores go to the lower index. */
SB_INLINE bool sb_beats(sb_score a, int a_column, sb_score b, int b_column) {
    if (a.high != b.high) {
        return a.high > b.high;
    }
    return a.low != b.low ? a.low > b.low : a_column < b_column;
}

SB_INLINE sb_real sb_rough_log(sb_real x) {
#ifdef __CUDA_ARCH__
    float log2;
    asm("lg2.approx.ftz.f32 %0, %1;" : "=f"(log2) : "f"((float)x));
    return log2 * 0.69314718F;
#else
    return sb_log(x);
#endif
}

/* Whether a leading word lies so near an end of its range that it says too little. */
SB_INLINE sb_mask sb_is_extreme(sb_int32 words) {
    return sb_abs(SB_CONVERT(words, sb_real)) < sb_const(0x1p17);
}

/* From leading words alone; within a factor of 1 + 1.5e-4, unless they are extreme. */
SB_INLINE sb_real sb_rough_exponential(sb_int32 words) {
    /* A word is read as signed, which gives u below one half, and u - 1 above. */
    const sb_real u = SB_CONVERT(words, sb_real) * sb_const(0x1p-32);
    const sb_real rest = sb_select(u < 0, sb_const(0), sb_const(1)) - u;
    const sb_real series = sb_fma(sb_fma(u, sb_const(1.0 / 3), sb_const(0.5)), u * u, u);
    return sb_select(rest > sb_const(31.0 / 32), series, -sb_rough_log(rest));
}

SB_INLINE sb_scalar sb_exponential_at(sb_key key, int sub_draw, int index, uint32_t word) {
    const sb_int32 zero = {0}, words = zero + (int32_t)word;
    return sb_any(sb_is_extreme(words)) ? (sb_scalar)sb_exact_exponential(key, sub_draw, index)
                                        : sb_first_lane(sb_rough_exponential(words));
}

/* The least exponential of a group, and the place of the class that has it. */
typedef struct {
    sb_scalar least, leader;
} sb_group;

SB_INLINE sb_group sb_group_of(sb_key key, int group, uint32_t word) {
    const sb_group result = {sb_exponential_at(key, SB_GROUP_WORDS, group, word) / SB_GROUP,
                             (sb_scalar)(word % SB_GROUP)};
    return result;
}

/* For the classes from `first` on, whose own exponentials these are. */
SB_INLINE sb_real sb_rough_noise(sb_group group, int first, sb_real own) {
    const sb_mask leads = sb_count_from((sb_scalar)(first & (SB_GROUP - 1))) == group.leader;
    return -sb_rough_log(sb_select(leads, sb_const(0), own) + group.least);
}

/* One class by itself, whatever its words. */
SB_INLINE sb_candidate sb_candidate_at(sb_key key, sb_scalar value, int column) {
    const int index = column / SB_GROUP;
    const sb_group group = sb_group_of(key, index, sb_word_at(key, SB_GROUP_WORDS, index));
    const sb_scalar own =
        sb_exponential_at(key, SB_CLASS_WORDS, column, sb_word_at(key, SB_CLASS_WORDS, column));
    const sb_real noise = sb_rough_noise(group, column, sb_splat(own));
    const sb_candidate candidate = {value, (float)sb_first_lane(noise), column};
    return candidate;
}

/* No class of a group with this leading word has more noise, by a margin of 0.01. An exponential is
 * at least its uniform, and a float's bits are at most its logarithm. */
SB_INLINE sb_real sb_noise_bound(sb_word32 words) {
    const sb_real32 leading = SB_CONVERT((sb_int32)(words / SB_GROUP), sb_real32);
    sb_int32 bits;
    memcpy(&bits, &leading, sizeof bits);
    const double ln2 = 0x1.62e42fefa39efp-1;
    return sb_fma(SB_CONVERT(bits, sb_real), sb_const(-ln2 * 0x1p-23),
                  sb_const(ln2 * (127 + 32) + 0.01));
}

/* (value - reference) / temperature + noise. Where `reference` is a logit that the law keeps, or
 * one under such a logit, the winner's is at least SB_LEAST_NOISE. */
SB_INLINE sb_real sb_rough_score(const sb_draw *draw, sb_scalar reference, sb_real value,
                                 sb_real noise) {
    const sb_real gap = sb_fma(value, sb_splat(draw->scale), sb_splat(-reference * draw->scale));
    return sb_fma(gap, sb_splat(draw->coldness), noise);
}

/* `rival` must be a class; `best` may be none. */
SB_INLINE sb_candidate sb_better(const sb_draw *draw, sb_candidate best, sb_candidate rival) {
    const sb_scalar lead = sb_first_lane(sb_rough_score(draw, best.value, sb_splat(rival.value),
                                                        sb_const(rival.noise - best.noise)));
    if (lead > draw->slack || lead < -draw->slack) {
        return lead > 0 ? rival : best;
    }
    return sb_beats(sb_exact_score(*draw, rival.value, rival.column), rival.column,
                    sb_exact_score(*draw, best.value, best.column), best.column)
               ? rival
               : best;
}

SB_INLINE bool sb_has_min_p(const sb_law *law) {
    return sb_first_lane(law->row.min_p) > 0;
}

/* The law's cut, raised past most of what min_p drops, and past nothing that it keeps. */
SB_INLINE sb_place sb_tight_cut(const sb_law *law) {
    if (!sb_has_min_p(law)) {
        return law->cut;
    }
    const sb_real depth =
        sb_const(0.01) - sb_log(sb_max(law->row.min_p, sb_splat(SB_SMALLEST_NORMAL)));
    const sb_scalar low = law->peak - sb_first_lane(depth / law->row.coldness);
    return low > law->cut.value ? sb_cut_under(low) : law->cut;
}
