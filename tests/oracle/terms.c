#include "terms.h"

#include <stdio.h>

enum { POINTS = 301 };

typedef struct {
    double value, size; /* the latter is the largest of it and its addends */
} exact_sum;

static void evaluate(const term_loss *loss, const double point[2], int moved, double by,
                     double setting, mpfr_t addends[MAX_ADDENDS]) {
    EXACT(p);
    EXACT(y);
    mpfr_set_d(p, point[0], MPFR_RNDN);
    mpfr_set_d(y, point[1], MPFR_RNDN);
    mpfr_add_d(moved ? y : p, moved ? y : p, by, MPFR_RNDN);
    for (int i = 0; i < MAX_ADDENDS; i++) {
        mpfr_init2(addends[i], mpfr_get_prec(p));
        mpfr_set_zero(addends[i], 1);
    }
    loss->formula(addends, p, y, setting);
}

void set_stirling(mpfr_t addends[3], mpfr_srcptr y) {
    if (mpfr_cmp_ui(y, 1) > 0) {
        mpfr_log(addends[0], y, MPFR_RNDN);
        mpfr_mul(addends[0], addends[0], y, MPFR_RNDN);
        mpfr_neg(addends[1], y, MPFR_RNDN);
        mpfr_const_pi(addends[2], MPFR_RNDN);
        mpfr_mul(addends[2], addends[2], y, MPFR_RNDN);
        mpfr_mul_ui(addends[2], addends[2], 2, MPFR_RNDN);
        mpfr_log(addends[2], addends[2], MPFR_RNDN);
        mpfr_div_ui(addends[2], addends[2], 2, MPFR_RNDN);
    }
}

/* Clears the addends. */
static exact_sum add_up(mpfr_t addends[MAX_ADDENDS]) {
    EXACT(sum);
    double size = 0;
    mpfr_set_zero(sum, 1);
    for (int i = 0; i < MAX_ADDENDS; i++) {
        mpfr_add(sum, sum, addends[i], MPFR_RNDN);
        size = fmax(size, fabs(mpfr_get_d(addends[i], MPFR_RNDN)));
        mpfr_clear(addends[i]);
    }
    const double value = mpfr_get_d(sum, MPFR_RNDN);
    return (exact_sum){value, fmax(size, fabs(value))};
}

/* A central difference, so narrow that float64 cannot tell it from the derivative. */
static exact_sum exact_slope(const term_loss *loss, const double point[2], int by, double setting) {
    mpfr_t above[MAX_ADDENDS], below[MAX_ADDENDS];
    evaluate(loss, point, by, 0x1p-81, setting, above);
    evaluate(loss, point, by, -0x1p-81, setting, below);
    for (int i = 0; i < MAX_ADDENDS; i++) {
        mpfr_sub(above[i], above[i], below[i], MPFR_RNDN);
        mpfr_mul_2si(above[i], above[i], 80, MPFR_RNDN);
        mpfr_clear(below[i]);
    }
    return add_up(above);
}

static outcome run(const term_loss *loss, sb_type type, double setting, int count,
                   const double *preds, const double *targets, int by) {
    request asked = {loss->op,
                     {ARG("pred", tensor_of_doubles(type, SHAPE(count), preds)),
                      ARG("target", tensor_of_doubles(type, SHAPE(count), targets)),
                      ARG("reduction", "none"), ARG("grad", true), ARG("wrt", by), loss->other}};
    if (loss->setting) {
        /* A flag takes only an integer. */
        const sb_value value = setting == 0 || setting == 1 ? VALUE((int)setting) : VALUE(setting);
        asked = with_argument(asked, (argument){loss->setting, value});
    }
    return run_with_backward(&asked);
}

/* Evenly spread by an irrational stride; every third is shrunk, by up to 2^-15. */
static double *spread(sb_type type, double low, double high, double stride) {
    double *points = new_doubles(POINTS);
    for (int i = 0; i < POINTS; i++) {
        const double point = low + (high - low) * fmod((i + 1) * stride, 1);
        points[i] = round_to(type, ldexp(point, i % 3 ? 0 : -(i % 16)));
    }
    return points;
}

static void expect_sum(const term_loss *loss, sb_type type, double found, exact_sum exact,
                       const char *what, int index) {
    expect_near(type, found, exact.value, loss->ulps * ulp_at(compute_type(type), exact.size), what,
                index);
}

void expect_formula(const term_loss *loss, sb_type type, double setting) {
    const double *preds = spread(type, loss->pred_low, loss->pred_high, sqrt(2));
    double *targets = spread(type, loss->target_low, loss->target_high, sqrt(3));
    for (int i = 0; i < POINTS; i += 5) {
        targets[i] = i % 2 ? loss->target_low : loss->target_high;
    }
    setting = round_to(compute_type(type), setting);
    for (int by = 0; by < 2; by++) {
        const outcome result = run(loss, type, setting, POINTS, preds, targets, by);
        ck_assert(result.bad_count == 0 && result.outputs[0]->type == compute_type(type));
        const double *values = download_doubles(result.outputs[0]);
        const double *slopes = download_doubles(result.outputs[1]);
        for (int i = 0; i < POINTS; i++) {
            const double point[] = {preds[i], targets[i]};
            mpfr_t addends[MAX_ADDENDS];
            evaluate(loss, point, 0, 0, setting, addends);
            expect_sum(loss, compute_type(type), values[i], add_up(addends), "loss", i);
            expect_sum(loss, type, slopes[i], exact_slope(loss, point, by, setting),
                       by ? "gradient for target" : "gradient for pred", i);
        }
    }
}

static void expect_rounded(sb_type type, double found, double exact, const char *what, int index) {
    if (isfinite(exact)) {
        expect_near(type, found, exact, 2 * ulp_at(compute_type(type), exact) * (exact != 0), what,
                    index);
    } else {
        expect_same(found, exact, index);
    }
}

void expect_known(const term_loss *loss, sb_type type, double setting, const known_term *known,
                  int count) {
    double *preds = new_doubles(count), *targets = new_doubles(count);
    int64_t bad_count = 0;
    for (int i = 0; i < count; i++) {
        preds[i] = known[i].pred;
        targets[i] = known[i].target;
        bad_count += isnan(known[i].value) != 0;
    }
    const outcome result = run(loss, type, setting, count, preds, targets, 0);
    const double *values = download_doubles(result.outputs[0]);
    const double *slopes = download_doubles(result.outputs[1]);
    for (int i = 0; i < count; i++) {
        expect_rounded(compute_type(type), values[i], known[i].value, "loss", i);
        expect_rounded(type, slopes[i], known[i].slope, "gradient", i);
    }
    ck_assert_int_eq(result.bad_count, bad_count);
}

void expect_spared_slopes(const term_loss *loss, sb_type type, int setting, const known_term *known,
                          int count) {
    char backward[64];
    (void)snprintf(backward, sizeof backward, "%s_backward", loss->op);
    for (int i = 0; i < count; i++) {
        const argument pred = ARG("pred", TENSOR(type, SHAPE(1), known[i].pred));
        const argument truth = ARG("target", TENSOR(type, SHAPE(1), known[i].target));
        const outcome fused =
            RUN_ALL(loss->op, {pred, truth, ARG(loss->setting, setting), ARG("grad", true)});
        ck_assert_int_eq(fused.bad_count, 1);
        expect_same(download_doubles(fused.outputs[0])[0], known[i].value, i);
        expect_same(download_doubles(fused.outputs[1])[0], NAN, i);
        const outcome alone = RUN_ALL(backward, {pred, truth, ARG(loss->setting, setting)});
        expect_rounded(type, download_doubles(alone.outputs[0])[0], known[i].slope, "gradient", i);
    }
}

void expect_bad_setting(const term_loss *loss, double good, double bad) {
    const tensor *zeros =
        tensor_of_doubles(SB_FLOAT32, SHAPE(BAD_VALUE_ELEMENTS), new_doubles(BAD_VALUE_ELEMENTS));
    const request asked = {loss->op,
                           {ARG("pred", zeros), ARG("target", zeros), ARG("reduction", "none")}};
    expect_bad_value(asked, loss->setting, good, bad);
}
