/* Layer-neighbour sampling (Balin and Catalyurek, 2023). An edge's draw u belongs to its neighbour,
 * so rows tend to agree on whom they keep. */
#include "../id_draw.h"

#include "kernel/problem.h"
#include "params.h"

#define SB_OP "labor_sample"

typedef struct {
    uint64_t seed, seed2;
    float r;
} setup;

SB_INLINE bool prepare(sb_problem problem, setup *seeds) {
    const float r = (float)sb_problem_real(problem, R);
    seeds->seed = sb_problem_integer(problem, SEED);
    seeds->seed2 =
        sb_problem_has(problem, SEED2) ? sb_problem_integer(problem, SEED2) : seeds->seed;
    seeds->r = sb_first_lane(
        effective_r(sb_splat_word64(seeds->seed), sb_splat_word64(seeds->seed2), sb_splat(r)));
    return r >= 0 && r <= 1;
}

SB_INLINE sb_real draw(const setup *seeds, sb_word64 neighbour) {
    return uniform_of_id(neighbour, sb_splat_word64(seeds->seed), sb_splat_word64(seeds->seed2),
                         sb_splat(seeds->r));
}

/* -ln(1 - u) rises with u, so u can be ranked directly. Ranks are linear in u above 2^-8 and
 * logarithmic below, so that their top bits tell a row's edges apart at any degree. */
SB_INLINE sb_word rank_of(sb_real u) {
    const sb_word by_binade = (sb_as_word(u) - sb_as_word(sb_const(0x1p-67))) << 2;
    const sb_real steps = sb_fma(u, sb_const(0x1p31), sb_const(-0x1p23));
    const sb_word by_value = (sb_word)SB_CONVERT(steps, sb_int) + (59U << (SB_FRACTION_BITS + 2));
    return sb_as_word(sb_select(steps < 0, sb_as_real(by_binade), sb_as_real(by_value)));
}

/* -ln(1 - u) / w as a float with no sign and 9 bits of exponent, which no weight can overflow. */
SB_INLINE sb_word weighted_rank_of(sb_real u, sb_real weight) {
    const uint32_t binade = 1U << SB_FRACTION_BITS;
    const sb_mask subnormal = weight < SB_SMALLEST_NORMAL;
    const sb_word bits = sb_as_word(sb_select(subnormal, weight * sb_const(0x1p24), weight));
    const sb_real mantissa = sb_as_real((bits & (binade - 1)) | sb_as_word(sb_const(1)));
    const sb_real bias = sb_select(subnormal, sb_as_real(sb_splat_word((200 + 24) * binade)),
                                   sb_as_real(sb_splat_word(200 * binade)));
    const sb_word rank =
        sb_as_word(-sb_log1p(-u) / mantissa) + sb_as_word(bias) - (bits & ~(binade - 1));
    return sb_as_word(sb_select(u == 1, sb_as_real(sb_splat_word(500 * binade)), sb_as_real(rank)));
}

/* `scale` is the fanout over the row's total weight. */
SB_INLINE sb_real chance_of(sb_real weight, double scale) {
    return sb_narrow(sb_min64(sb_widen(weight) * scale, sb_splat64(1)));
}

#include "../schedule.h"
