/* Gradient descent on |x theta - y|^2 / 2N + l2 |theta|^2 / 2, for drivers/linear.h. */
#pragma once

#include "kernel/kernel.h"

typedef struct {
    int64_t steps;
    sb_real rate, l2, tolerance;
} setup;

SB_INLINE sb_real gradient_of(const setup *rule, sb_real mean, sb_real theta) {
    return sb_fma(rule->l2, theta, mean);
}

SB_INLINE sb_mask is_steep(const setup *rule, sb_real gradient) {
    return sb_not(sb_abs(gradient) < rule->tolerance);
}

/* A weight that decays to 0 would stay subnormal for ever, and on Intel's CPUs slow every later
 * step many times over. So it becomes 0. */
SB_INLINE sb_real advance(const setup *rule, sb_real theta, sb_real gradient) {
    const sb_real next = sb_fma(-rule->rate, gradient, theta);
    return sb_select(sb_abs(next) < SB_SMALLEST_NORMAL, sb_const(0), next);
}

SB_INLINE bool needs_norm(const setup *rule) {
    return sb_any(rule->l2 > 0);
}

SB_INLINE sb_real loss_of(const setup *rule, sb_real mean_square, sb_real norm) {
    return sb_const(0.5) * sb_fma(rule->l2, norm, mean_square);
}

/* A stable rate never raises the loss, but rounding can. The last term allows for a start at an
 * exact fit, where the loss is nothing but rounding. */
SB_INLINE sb_mask ends_well(sb_real first_loss, sb_real loss, sb_real mean_square) {
    const sb_real noise = sb_const(SB_BY_WIDTH(FLT_EPSILON, DBL_EPSILON)) * mean_square;
    return loss <= sb_fma(first_loss, sb_const(1 + 1.0 / 64), noise);
}
