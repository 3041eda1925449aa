/* For the tests of element-wise losses. */
#pragma once

#include "exact.h"
#include "known_losses.h"

/* A loss by its textbook formula, as a sum of terms. They come as zeros. */
enum { MAX_ADDENDS = 5 };
typedef void loss_formula(mpfr_t addends[MAX_ADDENDS], mpfr_srcptr p, mpfr_srcptr y,
                          double setting);

typedef struct {
    const char *op;
    const char *setting; /* its name, or NULL */
    loss_formula *formula;
    double pred_low, pred_high, target_low, target_high;
    double ulps;    /* the error allowed, in ulps of the largest addend or of the sum */
    argument other; /* optional: one more argument of every call */
} term_loss;

/* Makes three addends Stirling's y ln y - y + ln(2 pi y) / 2, if y > 1. */
void set_stirling(mpfr_t addends[3], mpfr_srcptr y);

/* Values must match the formula, and both gradients its finite differences. */
void expect_formula(const term_loss *loss, sb_type type, double setting);

/* NaN marks a bad element. */
typedef struct {
    double pred, target, value, slope;
} known_term;

/* The results must be these, to within rounding. */
void expect_known(const term_loss *loss, sb_type type, double setting, const known_term *known,
                  int count);

/* These are all bad, but the op's backward op must give their slopes. The setting is a flag, or 0.
 */
void expect_spared_slopes(const term_loss *loss, sb_type type, int setting, const known_term *known,
                          int count);

/* As expect_bad_value, for the setting. */
void expect_bad_setting(const term_loss *loss, double good, double bad);
