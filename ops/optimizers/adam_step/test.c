#include "tests/oracle/chances.h"
#include "tests/oracle/exact.h"

enum { COUNT = 203 };
#define LR 0.25
#define EPS 1e-3
#define DECAY 0.125

typedef struct {
    double step, beta1, beta2;
    bool decoupled;
} settings;

/* The new running mean of `term`. Returns it, and leaves it in `term` over 1 - beta^step. */
static double corrected_mean(mpfr_ptr term, double old, double beta, double step) {
    EXACT(factor);
    mpfr_set_d(factor, beta, MPFR_RNDN);
    mpfr_sub_d(term, term, old, MPFR_RNDN);
    mpfr_fms(term, term, factor, term, MPFR_RNDN);
    mpfr_d_sub(term, old, term, MPFR_RNDN);
    const double mean = mpfr_get_d(term, MPFR_RNDN);
    mpfr_pow_ui(factor, factor, (unsigned long)step, MPFR_RNDN);
    mpfr_ui_sub(factor, 1, factor, MPFR_RNDN);
    mpfr_div(term, term, factor, MPFR_RNDN);
    return mean;
}

static void expect_step(sb_type type, settings with) {
    const char *names[] = {"param", "exp_avg", "exp_avg_sq", "grad"};
    request asked = {"adam_step",
                     {ARG("step", with.step), ARG("lr", LR), ARG("beta1", with.beta1),
                      ARG("beta2", with.beta2), ARG("eps", EPS), ARG("weight_decay", DECAY),
                      ARG("decoupled", with.decoupled)}};
    double *old[SB_COUNT(names)];
    for (int i = 0; i < SB_COUNT(names); i++) {
        old[i] = seeded_values(type, (uint64_t)i, COUNT);
        for (int at = 0; at < COUNT; at++) {
            old[i][at] = fabs(old[i][at]); /* so that only the last subtraction cancels */
        }
        asked = with_argument(
            asked, (argument)ARG(names[i], tensor_of_doubles(type, SHAPE(COUNT), old[i])));
    }
    const outcome made = run_accepted(&asked);
    const double *found[] = {download_doubles(made.outputs[0]), download_doubles(made.outputs[1]),
                             download_doubles(made.outputs[2])};
    const double epsilon = epsilon_of(type);
    for (int at = 0; at < COUNT; at++) {
        EXACT(mean);
        EXACT(square);
        mpfr_set_d(mean, with.decoupled ? 0 : DECAY * old[0][at], MPFR_RNDN);
        mpfr_add_d(mean, mean, old[3][at], MPFR_RNDN);
        mpfr_sqr(square, mean, MPFR_RNDN);
        const double first = corrected_mean(mean, old[1][at], with.beta1, with.step);
        const double second = corrected_mean(square, old[2][at], with.beta2, with.step);
        mpfr_sqrt(square, square, MPFR_RNDN);
        mpfr_add_d(square, square, EPS, MPFR_RNDN);
        mpfr_div(mean, mean, square, MPFR_RNDN);
        const double move = LR * mpfr_get_d(mean, MPFR_RNDN),
                     kept = old[0][at] * (with.decoupled ? 1 - LR * DECAY : 1);
        expect_near(type, found[0][at], kept - move, epsilon * (2 * kept + 6 * move), "param", at);
        expect_near(type, found[1][at], first, 2 * epsilon * first, "exp_avg", at);
        expect_near(type, found[2][at], second, 3 * epsilon * second, "exp_avg_sq", at);
    }
}

START_TEST(is_accurate) {
    const settings cases[] = {{1, 0.9, 0.999, true},
                              {7, 0.9, 0.999999, false},
                              {1234, 0, 0.999, true},
                              {1e9, 0.3, 0, false}};
    for (int i = 0; i < SB_COUNT(cases); i++) {
        expect_step(FLOAT_TYPE, cases[i]);
    }
}
END_TEST

START_TEST(a_bad_setting_is_refused_or_in_a_tensor_gives_nan) {
    const tensor *one = filled(SB_FLOAT32, 1, 1);
    const request asked = {"adam_step",
                           {ARG("param", one), ARG("exp_avg", one), ARG("exp_avg_sq", one),
                            ARG("grad", one), ARG("step", 1)}};
    const argument bad[] = {ARG("step", 0),  ARG("lr", -1),
                            ARG("beta1", 1), ARG("beta2", (double)NAN),
                            ARG("eps", -1),  ARG("weight_decay", HUGE_VAL)};
    for (int i = 0; i < SB_COUNT(bad); i++) {
        expect_refused(with_argument(asked, bad[i]), bad[i].name);
    }
    const request unstarted = with_argument(asked, (argument)ARG("step", filled(SB_FLOAT32, 1, 0)));
    ck_assert(isnan(download_doubles(run_clean(&unstarted))[0]));
}
END_TEST

TEST_SUITE(adam_step) {
    add_float_test(tests, is_accurate);
    tcase_add_test(tests, a_bad_setting_is_refused_or_in_a_tensor_gives_nan);
}
