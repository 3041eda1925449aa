/* The linear driver: passes over a matrix x [N, D], each of which sums x^T r for the residuals
 * r = x theta - y, and then moves theta. The first output is [D]; a second gets each step's loss.
 *
 * Before including this, a kernel defines SB_OP as its name, and:
 *
 *   enum { X, Y, THETA, PARAMS = ..., DESCENDS = 0 or 1 };    a THETA that is left out is zero
 *   typedef struct { int64_t steps; ... } setup;              at most steps + 1 passes are made
 *   sb_mask prepare(sb_args *args, setup *rule);              whether the problem is valid
 *   sb_real gradient_of(const setup *rule, sb_real mean, sb_real theta);    mean is of x^T r
 *   sb_mask is_steep(const setup *rule, sb_real gradient);    the steps end once no column is
 *   sb_real advance(const setup *rule, sb_real theta, sb_real gradient);
 *   sb_real result_of(sb_real theta, sb_real gradient);
 *   bool needs_norm(const setup *rule);
 *   sb_real loss_of(const setup *rule, sb_real mean_square, sb_real norm);  of r, and |theta|^2
 *   sb_mask ends_well(sb_real first_loss, sb_real loss, sb_real mean_square);    of y
 *
 * Without DESCENDS the mean square of r is 0, or NaN if some r is not finite. A loss that is not
 * finite ends the problem as a bad one, whose outputs are all NaN.
 *
 * passes.h gives the order of every sum. */
#pragma once

#include "passes.h"

#include SB_BY_BACKEND("cpu/loops.h", "cuda/driver.cuh")

#include SB_DRIVER(shaped)
