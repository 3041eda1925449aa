#include "measure.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "tests/oracle/formats.h"
#include "tests/oracle/streams.h"

/* The square of a float32 is exact, and from 25 on the series is right to 1e-13. */
static double libm_erfcx(double x) {
    if (x < 25) {
        return exp(x * x) * erfc(x);
    }
    const double t = 0.5 / (x * x);
    return (1 - t * (1 - 3 * t * (1 - 5 * t * (1 - 7 * t)))) * (M_2_SQRTPI / 2) / x;
}

#define DEFINE_SCREEN(name, exact, expression, ...)                                                \
    static double screen_##name(double x) {                                                        \
        return expression;                                                                         \
    }
LANE_FUNCTIONS(DEFINE_SCREEN)

#define DESCRIBE(name, exact, expression, ...) {#name, exact, screen_##name, __VA_ARGS__},
const lane_function lane_functions[FUNCTION_COUNT] = {LANE_FUNCTIONS(DESCRIBE)};

const lane_contract *contract_of(int function, sb_type type) {
    return type == SB_FLOAT32 ? &lane_functions[function].narrow : &lane_functions[function].wide;
}

static bool same_results(const double *a, const double *b) {
    bool same = true;
    for (int i = 0; i < POINTS; i++) {
        same &= (a[i] == b[i] && !signbit(a[i]) == !signbit(b[i])) || (isnan(a[i]) && isnan(b[i]));
    }
    return same;
}

const char *evaluate(int function, sb_type type, const double *x, double *y) {
    double other[POINTS], *results = y;
    const lane_build *build;
    for (int index = 0; (build = lane_build_at(index)); index++) {
        for (const lane_width *width = build->widths; width < build->widths + 2; width++) {
            if (width->type != type) {
                continue;
            }
            width->functions[function](x, results, POINTS);
            if (results == other && !same_results(y, other)) {
                return build->isa;
            }
            results = other;
        }
    }
    return NULL;
}

static double error_in_ulps(const lane_function *function, sb_type type, double x, double y) {
    MPFR_DECL_INIT(value, 80);
    mpfr_set_d(value, x, MPFR_RNDN);
    function->exact(value, value, MPFR_RNDN);
    if (!isfinite(y)) {
        return y == round_to(type, mpfr_get_d(value, MPFR_RNDN)) ? 0 : HUGE_VAL;
    }
    const double magnitude = fmax(fabs(mpfr_get_d(value, MPFR_RNDZ)), function->least_magnitude);
    mpfr_sub_d(value, value, y, MPFR_RNDN);
    mpfr_div_d(value, value, ulp_at(type, magnitude), MPFR_RNDN);
    return fabs(mpfr_get_d(value, MPFR_RNDN));
}

void confirm(int function, sb_type type, double x, double y, finding *worst) {
    const double ulps = error_in_ulps(&lane_functions[function], type, x, y);
    if (ulps > worst->ulps) {
        worst->ulps = ulps;
        worst->x = x;
    }
}

/* In turn: any binade; the binades near 1; close to 1 or -1; and evenly over a span up to 2^10. */
static double seeded_value(sb_type type, uint64_t seed, uint64_t index) {
    const double even = 2 * seeded_fraction(seed, 2 * index) - 1;
    const double place = seeded_fraction(seed, 2 * index + 1);
    const double least = log2(smallest_value(type)), most = log2(largest_value(type));
    switch (index % 4) {
    case 0:
        return even * exp2(least + place * (most - least));
    case 1:
        return even * exp2(-60 * place);
    case 2:
        return copysign(1, place - 0.5) + even * exp2(-60 * fmod(2 * place, 1));
    default:
        return even * exp2(11 * place - 1);
    }
}

/* Where a range ends, a method changes or a result leaves the normal range, with neighbours. */
static int special_values(const lane_contract *contract, sb_type type, double *x) {
    const double least_normal = ldexp(smallest_value(type), significand_bits(type) - 1);
    const double centres[] = {contract->low,
                              contract->high,
                              0,
                              0.25,
                              0.5,
                              1,
                              2,
                              40,
                              M_LN2 / 2,
                              M_SQRT1_2,
                              M_SQRT2,
                              M_SQRT2 - 1,
                              M_SQRT1_2 - 1,
                              least_normal,
                              largest_value(type),
                              log(least_normal),
                              log(largest_value(type)),
                              log(smallest_value(type)) - M_LN2};
    int count = 0;
    for (size_t i = 0; i < 2 * sizeof centres / sizeof *centres; i++) {
        const double centre = round_to(type, i % 2 ? -centres[i / 2] : centres[i / 2]);
        const double around[] = {value_below(type, centre), centre, value_above(type, centre)};
        for (int side = 0; side < 3; side++) {
            x[count++] = clamp_to(around[side], contract->low, contract->high);
        }
    }
    return count;
}

void measure_sample(int function, sb_type type, uint64_t sample, finding *worst) {
    const lane_contract *contract = contract_of(function, type);
    double x[POINTS], y[POINTS] = {0};
    int count = sample == 0 ? special_values(contract, type, x) : 0;
    for (uint64_t index = 0; count < POINTS; index++) {
        x[count] = round_to(type, seeded_value(type, sample, index));
        count += x[count] >= contract->low && x[count] <= contract->high;
    }
    const char *differs_in = evaluate(function, type, x, y);
    worst->differs_in = differs_in ? differs_in : worst->differs_in;
    for (int i = 0; i < POINTS; i++) {
        confirm(function, type, x[i], y[i], worst);
    }
}
