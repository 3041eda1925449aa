/* Conversions and ranges against the definitions of the formats. */
#include <math.h>
#include <string.h>

#include "tested.h"
#include "tests/oracle/exact.h"
#include "tests/oracle/formats.h"
#include "tests/oracle/streams.h"

enum { HALVES = 1 << 16 };

static sb_type half_type(int loop) {
    return loop % 2 ? SB_BFLOAT16 : SB_FLOAT16;
}

static bool identical(double a, double b) {
    return (a == b && !signbit(a) == !signbit(b)) || (isnan(a) && isnan(b));
}

/* Of every length, and in turn: random; a tie between two floats; and one to either side of it. */
static int64_t seeded_integer(sb_type type, uint64_t index) {
    const int width = type == SB_FLOAT32 ? 32 : 64;
    const int64_t random = (int64_t)seeded_bits(1, index) >> (64 - width + index / 4 % width);
    const int64_t ulp = (int64_t)ulp_at(type, (double)random);
    return index % 4 == 0 || ulp < 4 ? random : (random & -ulp) + ulp / 2 + (int)(index % 4) - 2;
}

static void check_integers(const lane_width *width, const int64_t *integers) {
    double found[BATCH];
    mpfr_t expected;
    mpfr_init2(expected, significand_bits(width->type));
    width->real_of_int(integers, found);
    for (int i = 0; i < BATCH; i++) {
        mpfr_set_sj(expected, integers[i], MPFR_RNDN);
        if (!identical(found[i], mpfr_get_d(expected, MPFR_RNDN))) {
            ck_abort_msg("%jd became %a", (intmax_t)integers[i], found[i]);
        }
    }
    mpfr_clear(expected);
}

START_TEST(integers_round_to_nearest) {
    const lane_width *width = &tested_build(_i / 2)->widths[_i % 2];
    const int64_t most = width->type == SB_FLOAT32 ? INT32_MAX : INT64_MAX;
    int64_t integers[BATCH] = {0, 1, -1, most, -most, -most - 1};
    for (uint64_t index = 0; index < 1 << 16;) {
        check_integers(width, integers);
        for (int i = 0; i < BATCH; i++) {
            integers[i] = seeded_integer(width->type, index++);
        }
    }
}
END_TEST

START_TEST(every_half_is_read_exactly) {
    const lane_build *build = tested_build(_i / 2);
    for (int first = 0; first < HALVES; first += BATCH) {
        uint16_t halves[BATCH];
        float x[BATCH];
        for (int i = 0; i < BATCH; i++) {
            halves[i] = (uint16_t)(first + i);
        }
        build->from_halves(half_type(_i), halves, x);
        for (int i = 0; i < BATCH; i++) {
            if (!identical((double)x[i], decode_half(half_type(_i), halves[i]))) {
                ck_abort_msg("%#x became %a", halves[i], (double)x[i]);
            }
        }
    }
}
END_TEST

/* Each value, each midpoint, the floats next to both, and some far away. */
START_TEST(halves_round_to_nearest_even) {
    const lane_build *build = tested_build(_i / 2);
    const sb_type type = half_type(_i);
    for (int bits = 0; bits < HALVES; bits++) {
        const double value = decode_half(type, (uint16_t)bits);
        if (isnan(value)) {
            continue;
        }
        const float own = (float)value;
        const float tie = (float)(value + copysign(ulp_at(type, value) / 2, value));
        const float x[BATCH] = {own,
                                nextafterf(own, INFINITY),
                                nextafterf(own, -INFINITY),
                                tie,
                                nextafterf(tie, INFINITY),
                                nextafterf(tie, -INFINITY),
                                own * 0x1.8p20F,
                                own * 0x1.8p-20F};
        uint16_t halves[BATCH];
        build->to_halves(type, x, halves);
        for (int i = 0; i < 8; i++) {
            if (!identical(decode_half(type, halves[i]), round_to(type, (double)x[i]))) {
                ck_abort_msg("%a became %#x", (double)x[i], halves[i]);
            }
        }
    }
}
END_TEST

START_TEST(the_nan_keeps_its_pattern) {
    float x[BATCH] = {0};
    uint16_t halves[BATCH];
    memcpy(x, &(uint32_t){0x7FFFFFFF}, sizeof *x);
    tested_build(_i / 2)->to_halves(half_type(_i), x, halves);
    ck_assert_uint_eq(halves[0], 0x7FFF);
}
END_TEST

/* A bound x, with the nearest values of the type that are at least, at most, and below x. Where no
 * finite value is, the bound found must make the range empty. */
static void check_bound(const lane_build *build, sb_type type, double x, const double nearest[3]) {
    const double most = largest_value(type);
    double closed[2], half_open[2];
    build->range(type, false, x, x, closed);
    build->range(type, true, x, x, half_open);
    const bool good = (isfinite(nearest[0]) ? closed[0] == nearest[0] : closed[0] > most) &&
                      (isfinite(nearest[1]) ? closed[1] == nearest[1] : closed[1] < -most) &&
                      (isfinite(nearest[2]) ? half_open[1] == nearest[2] : half_open[1] < -most) &&
                      half_open[0] == closed[0];
    if (!good) {
        ck_abort_msg("%a gave %a, %a and %a in %s", x, closed[0], closed[1], half_open[1],
                     build->isa);
    }
}

static void check_gap(const lane_build *build, sb_type type, double below, double value) {
    const sb_type own = compute_type(type);
    const double inside[] = {value_above(own, below), round_to(own, below / 2 + value / 2),
                             value_below(own, value)};
    if (isfinite(value)) {
        check_bound(build, type, value, (double[]){value, value, below});
    }
    for (int i = 0; i < 3; i++) {
        if (below < inside[i] && inside[i] < value) {
            check_bound(build, type, inside[i], (double[]){value, below, below});
        }
    }
}

/* Walks through all values of the type in order. */
START_TEST(ranges_of_halves_move_inwards) {
    const lane_build *build = tested_build(0);
    const sb_type type = half_type(_i);
    double below = -HUGE_VAL;
    for (int rank = -0x7FFF; rank <= 0x7FFF; rank++) {
        const double value = decode_half(type, (uint16_t)(rank < 0 ? 0x8000 - rank : rank));
        if (value > below) {
            check_gap(build, type, below, value);
            below = value;
        }
    }
}
END_TEST

START_TEST(ranges_of_the_own_type_keep_their_bounds) {
    const lane_build *build = tested_build(_i);
    const sb_type type = build->widths[0].type;
    const double most = largest_value(type);
    const double bounds[] = {0, smallest_value(type), 0.75, 1, most};
    double range[2];
    for (int i = 0; i < 2 * SB_COUNT(bounds); i++) {
        const double x = i % 2 ? -bounds[i / 2] : bounds[i / 2];
        check_gap(build, type, value_below(type, x), x);
    }
    build->range(type, false, -HUGE_VAL, HUGE_VAL, range);
    ck_assert(range[0] == -most && range[1] == most);
}
END_TEST

TEST_SUITE(lane_conversions) {
    tcase_add_loop_test(tests, integers_round_to_nearest, 0, 2 * TESTED_BUILDS);
    tcase_add_loop_test(tests, every_half_is_read_exactly, 0, 2 * TESTED_BUILDS);
    tcase_add_loop_test(tests, halves_round_to_nearest_even, 0, 2 * TESTED_BUILDS);
    tcase_add_loop_test(tests, the_nan_keeps_its_pattern, 0, 2 * TESTED_BUILDS);
    tcase_add_loop_test(tests, ranges_of_halves_move_inwards, 0, 2);
    tcase_add_loop_test(tests, ranges_of_the_own_type_keep_their_bounds, 0, TESTED_BUILDS);
}
