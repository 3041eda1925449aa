/* The lane functions of one argument. A new one is a new row.
 *
 * A row is: the name after sb_; the function in MPFR; the same in float64, which screens the
 * exhaustive sweep; the least magnitude whose ulp measures the error; and for float32, then
 * float64, the domain and the bound in ulp. */
#pragma once

/* clang-format off */
#define LANE_FUNCTIONS(ROW)                                                                        \
    ROW(exp, mpfr_exp, exp(x), 0, {-HUGE_VAL, HUGE_VAL, 1}, {-HUGE_VAL, HUGE_VAL, 1})              \
    ROW(exp_in_range, mpfr_exp, exp(x), 0, {-80, 80, 1}, {-690, 690, 1})                               \
    ROW(decay, exact_decay, exp(-x), 0, {0, 80, 1}, {0, 690, 1})                                   \
    ROW(expm1, mpfr_expm1, expm1(x), 0, {-HUGE_VAL, HUGE_VAL, 2.5}, {-HUGE_VAL, HUGE_VAL, 2.5})    \
    ROW(log, mpfr_log, log(x), 0, {FLT_MIN, FLT_MAX, 1.5}, {DBL_MIN, DBL_MAX, 1.5})                \
    ROW(log1p, mpfr_log1p, log1p(x), 0, {0x1p-24 - 1, FLT_MAX, 2}, {0x1p-53 - 1, DBL_MAX, 2})      \
    ROW(sin_pi, mpfr_sinpi, sin(M_PI * x), 0, {-0.5, 0.5, 3}, {-0.5, 0.5, 3})                      \
    ROW(cos_pi, mpfr_cospi, cos(M_PI * x), 1, {-0.5, 0.5, 1.25}, {-0.5, 0.5, 1.25})                \
    ROW(normal_quantile, exact_normal_quantile, libm_normal_quantile(x), 1,                        \
        {0x1p-33, 0.5, 4}, {0x1p-33, 0.5, 4})                                                      \
    ROW(two_sigma_quantile, exact_two_sigma_quantile, libm_two_sigma_quantile(x), FLT_MIN,         \
        {-1, 1, 8}, {-1, 1, 8})                                                                    \
    ROW(erfcx, exact_erfcx, libm_erfcx(x), 0, {0, HUGE_VAL, 8}, {0, HUGE_VAL, 8})
/* clang-format on */

#define FUNCTION_NUMBER(name, ...) FUNCTION_##name,
enum { LANE_FUNCTIONS(FUNCTION_NUMBER) FUNCTION_COUNT };
