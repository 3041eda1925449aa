#include "elementwise.h"

#include "ops/elementwise/functions.h"

static int sigmoid(mpfr_ptr y, mpfr_srcptr x, mpfr_rnd_t rounding) {
    exact_decay(y, x, rounding);
    mpfr_add_ui(y, y, 1, rounding);
    return mpfr_ui_div(y, 1, y, rounding);
}

static int reciprocal(mpfr_ptr y, mpfr_srcptr x, mpfr_rnd_t rounding) {
    return mpfr_ui_div(y, 1, x, rounding);
}

/* MPFR's own gives +inf for -0. */
static int reciprocal_root(mpfr_ptr y, mpfr_srcptr x, mpfr_rnd_t rounding) {
    mpfr_sqrt(y, x, rounding);
    return reciprocal(y, y, rounding);
}

/* ln(1 + e^x) = max(x, 0) + ln(1 + e^-|x|) */
static int softplus(mpfr_ptr y, mpfr_srcptr x, mpfr_rnd_t rounding) {
    mpfr_abs(y, x, rounding);
    exact_decay(y, y, rounding);
    mpfr_log1p(y, y, rounding);
    return mpfr_sgn(x) > 0 ? mpfr_add(y, y, x, rounding) : 0;
}

/* Newton's method rises to the root from 0, since erf is concave there. */
static int inverse_erf(mpfr_ptr z, mpfr_srcptr y, mpfr_rnd_t rounding) {
    if (!mpfr_regular_p(y) || mpfr_cmpabs_ui(y, 1) >= 0) {
        return mpfr_atanh(z, y, rounding); /* which has the same ends */
    }
    EXACT(step);
    EXACT(slope);
    mpfr_set_zero(z, 1);
    do {
        mpfr_const_pi(step, rounding);
        mpfr_sqrt(step, step, rounding);
        mpfr_sqr(slope, z, rounding);
        exact_decay(slope, slope, rounding);
        mpfr_div(slope, slope, step, rounding);
        mpfr_erf(step, z, rounding);
        mpfr_sub(step, y, step, rounding);
        mpfr_div(step, step, slope, rounding);
        mpfr_div_2ui(step, step, 1, rounding);
        mpfr_add(z, z, step, rounding);
    } while (!mpfr_zero_p(step) && mpfr_get_exp(step) > mpfr_get_exp(z) - 100);
    return 0;
}

static int normal_share(mpfr_ptr y, mpfr_srcptr x, mpfr_rnd_t rounding) {
    mpfr_sqrt_ui(y, 2, rounding);
    mpfr_div(y, x, y, rounding);
    mpfr_neg(y, y, rounding);
    mpfr_erfc(y, y, rounding);
    return mpfr_div_2ui(y, y, 1, rounding);
}

/* (1 + tanh(sqrt(2 / pi) (x + 0.044715 x^3))) / 2 */
static int tanh_share(mpfr_ptr y, mpfr_srcptr x, mpfr_rnd_t rounding) {
    EXACT(root);
    mpfr_const_pi(root, rounding);
    mpfr_ui_div(root, 2, root, rounding);
    mpfr_sqrt(root, root, rounding);
    mpfr_pow_ui(y, x, 3, rounding);
    mpfr_mul_ui(y, y, 44715, rounding);
    mpfr_div_ui(y, y, 1000000, rounding);
    mpfr_add(y, y, x, rounding);
    mpfr_mul(y, y, root, rounding);
    mpfr_tanh(y, y, rounding);
    mpfr_add_ui(y, y, 1, rounding);
    return mpfr_div_2ui(y, y, 1, rounding);
}

void exact_function(mpfr_ptr y, int function, mpfr_srcptr x, double exponent) {
    /* From silu on, these are the shares of x that pass. */
    static int (*const functions[])(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t) = {
        [EXP] = mpfr_exp,      [EXPM1] = mpfr_expm1,      [LOG] = mpfr_log,
        [LOG1P] = mpfr_log1p,  [LOG2] = mpfr_log2,        [LOG10] = mpfr_log10,
        [SQRT] = mpfr_sqrt,    [RSQRT] = reciprocal_root, [RECIPROCAL] = reciprocal,
        [SIN] = mpfr_sin,      [COS] = mpfr_cos,          [TANH] = mpfr_tanh,
        [ERF] = mpfr_erf,      [ERFC] = mpfr_erfc,        [ERFINV] = inverse_erf,
        [SIGMOID] = sigmoid,   [SOFTPLUS] = softplus,     [SILU] = sigmoid,
        [GELU] = normal_share, [GELU_TANH] = tanh_share};
    if (function == POWER) {
        mpfr_set_d(y, exponent, MPFR_RNDN);
        mpfr_pow(y, x, y, MPFR_RNDN);
        return;
    }
    functions[function](y, x, MPFR_RNDN);
    if (function >= SILU) {
        mpfr_mul(y, y, x, MPFR_RNDN);
    }
}

double *function_arguments(sb_type type, int count) {
    const double *sizes = seeded_values(SB_FLOAT64, 1, count);
    const double lowest = log2(smallest_value(type)), span = log2(largest_value(type)) - lowest;
    double *x = seeded_values(SB_FLOAT64, 2, count);
    for (int i = 0; i < count; i++) {
        const double share = (sizes[i] + 4) / 8;
        const double kinds[] = {x[i], x[i] / 4, x[i] * 30 * share,
                                copysign(1, x[i]) +
                                    sizes[i] * exp2(-significand_bits(type) * fabs(x[i]) / 4),
                                copysign(exp2(lowest + span * share), x[i])};
        x[i] = round_to(type, kinds[i % SB_COUNT(kinds)]);
    }
    return x;
}

void expect_within_ulps(sb_type type, double found, mpfr_srcptr exact, double ulps, double least,
                        const char *what, double at) {
    const double near = mpfr_get_d(exact, MPFR_RNDN), rounded = round_to(type, near);
    bool holds = isnan(found) ? isnan(near) : found == rounded;
    if (!holds && isfinite(found) && isfinite(near)) {
        EXACT(error);
        mpfr_sub_d(error, exact, found, MPFR_RNDN);
        mpfr_div_d(error, error, ulp_at(compute_type(type), fmax(fabs(near), fabs(least))),
                   MPFR_RNDN);
        const double narrowing =
            type == compute_type(type)
                ? 0
                : ulp_at(type, near) / 2 / ulp_at(SB_FLOAT32, fmax(fabs(near), fabs(least)));
        holds = fabs(mpfr_get_d(error, MPFR_RNDN)) <= ulps + narrowing;
    }
    if (!holds || (found == 0 && near == 0 && !signbit(found) != !signbit(near))) {
        ck_abort_msg("%s of %a in %s is %a, not %a", what, at, sb_describe_type(type)->name, found,
                     near);
    }
}
