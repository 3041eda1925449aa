/* Compiled once for each instruction set and width. */
#include "build.h"

#include <samebits/plugin.h>

#include "lanes/shuffle.h"

#define EACH_LANE for (int lane = 0; lane < SB_LANES; lane++)

/* Applies `function` to `count` values, a register at a time. */
#define MAP(function, From, from_lanes, To, to_lanes, x, y, count)                                 \
    for (int at = 0; at < (count); at += SB_LANES) {                                               \
        union {                                                                                    \
            From each[SB_LANES];                                                                   \
            from_lanes all;                                                                        \
        } in;                                                                                      \
        union {                                                                                    \
            To each[SB_LANES];                                                                     \
            to_lanes all;                                                                          \
        } out;                                                                                     \
        EACH_LANE in.each[lane] = (From)(x)[at + lane];                                            \
        out.all = function(in.all);                                                                \
        EACH_LANE(y)[at + lane] = (double)out.each[lane];                                          \
    }

#define DEFINE_BOTH_WIDTHS(name, ...)                                                              \
    static void own_##name(const double *x, double *y, int count) {                                \
        MAP(sb_##name, sb_scalar, sb_real, sb_scalar, sb_real, x, y, count)                        \
    }                                                                                              \
    static void wide_##name(const double *x, double *y, int count) {                               \
        MAP(sb_##name##64, double, sb_real64, double, sb_real64, x, y, count)                      \
    }
LANE_FUNCTIONS(DEFINE_BOTH_WIDTHS)

static void own_real_of_int(const int64_t *integers, double *y) {
    MAP(sb_real_of_int, sb_scalar_word, sb_int, sb_scalar, sb_real, integers, y, BATCH)
}

static void wide_real_of_int(const int64_t *integers, double *y) {
    MAP(sb_real_of_int64, int64_t, sb_int64, double, sb_real64, integers, y, BATCH)
}

static void from_halves(sb_type type, const uint16_t *halves, float *x) {
    for (int at = 0; at < BATCH;) {
#if SB_BITS == 32 && SB_LANES > 1
        sb_store(x + at, sb_load_halves(type, (const char *)(halves + at)));
        at += SB_LANES;
#else
        x[at] = (float)sb_read_double(type, (const char *)(halves + at));
        at++;
#endif
    }
}

static void to_halves(sb_type type, const float *x, uint16_t *halves) {
    for (int at = 0; at < BATCH;) {
#if SB_BITS == 32 && SB_LANES > 1
        sb_store_halves(type, (char *)(halves + at), sb_load(x + at));
        at += SB_LANES;
#else
        const uint32_t pair = sb_to_half_pair(type, x[at], x[at + 1]);
        halves[at++] = (uint16_t)pair;
        halves[at++] = (uint16_t)(pair >> 16);
#endif
    }
}

static double last_lane(sb_real x) {
    sb_scalar lanes[SB_LANES];
    sb_store(lanes, x);
    return (double)lanes[SB_LANES - 1];
}

static sb_word word_lanes(uint64_t word) {
    return sb_splat_word((sb_scalar_word)word);
}

static void range(sb_type type, bool half_open, double low, double high, double ends[2]) {
    const sb_range found = half_open ? sb_half_open_range(type, sb_const(low), sb_const(high))
                                     : sb_closed_range(type, sb_const(low), sb_const(high));
    ends[0] = last_lane(found.low);
    ends[1] = last_lane(found.high);
}

static void philox(sb_key key, const uint64_t *counters, sb_key *blocks) {
    for (int at = 0; at < BATCH; at += SB_LIMBS) {
        const sb_limb_pair counter = sb_load_in_block_order(counters + at);
        sb_store_blocks((char *)(blocks + at), sb_philox(sb_splat_key(key.words, 0), counter));
    }
}

static void normal_pair(uint64_t radius_word, uint64_t angle_word, double pair[2]) {
    sb_real normals[2];
    sb_normal_pair(word_lanes(radius_word), word_lanes(angle_word), normals);
    pair[0] = last_lane(normals[0]);
    pair[1] = last_lane(normals[1]);
}

static bool chance(double p, uint64_t word, uint64_t tie_word) {
    const sb_chance event = sb_chance_of(sb_splat64(p));
    sb_mask happens;
    const bool settled = sb_any(sb_try_chance(event, word_lanes(word), &happens));
    return sb_any(settled ? happens : sb_break_tie(event, word_lanes(tie_word)));
}

#define OWN(name, ...) own_##name,
#define WIDE(name, ...) wide_##name,
static const lane_build build = {
    SB_QUOTE(SB_ISA),
    SB_BITS,
    {{SB_BY_WIDTH(SB_FLOAT32, SB_FLOAT64), {LANE_FUNCTIONS(OWN)}, own_real_of_int},
     {SB_FLOAT64, {LANE_FUNCTIONS(WIDE)}, wide_real_of_int}},
    from_halves,
    to_halves,
    range,
    philox,
    normal_pair,
    chance};
SB_LIST_ENTRY(lane_builds, lane_build, build);
