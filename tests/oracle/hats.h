/* What no sample is large enough to show of a transformed rejection: that it judges by the right
 * mass, that its hat is nowhere under it, and that its squeeze settles nothing wrongly. */
#pragma once

#include "counts.h"
#include "ops/samplers/count_hat.h"

static inline double value_of_mass(count_mass mass) {
    return exp(-mass.exponent) / sqrt(mass.spread);
}

/* The count that lies a whole `offset` from the hat's whole part. */
static inline proposal proposal_at(const count_hat *hat, double offset) {
    const int64_t count = (int64_t)hat->whole + (int64_t)offset;
    return (proposal){(uint64_t)count, (double)count, offset - hat->rest};
}

static inline void expect_exact_mass(const count_law *law, proposal at, count_mass mass) {
    const double exact = exact_mass(law, (int64_t)at.count);
    expect_near(SB_FLOAT64, value_of_mass(mass), exact, 1e-10 * exact, "mass", (int64_t)at.count);
}

/* The hat is lowest at the end of a count's interval that is farther from its centre. */
static inline void expect_under_hat(const count_hat *hat, proposal at, count_mass mass) {
    const double x = fabs(at.excess - hat->shift) + 0.5, sum = 2 * hat->a + hat->b / 2 + x;
    const double u = x / (sum + sqrt(sum * sum - 2 * hat->b * x));
    const double height =
        hat->area / sqrt(TWO_PI * hat->variance) / (hat->a / pow(0.5 - u, 2) + hat->b);
    if (!(value_of_mass(mass) <= height)) {
        ck_abort_msg("mean %.17g: the hat is too low at %.17g", hat->whole + hat->rest, at.k);
    }
}

/* A height just below the mass, or just above it. */
static inline proposal beside_mass(const count_hat *hat, proposal at, count_mass mass, bool below) {
    at.slope = hat->b;
    at.height = value_of_mass(mass) * sqrt(TWO_PI * hat->variance) * at.slope *
                (below ? 1 - 1e-9 : 1 + 1e-9);
    return at;
}

/* It must be left to the full test, or settled as that would. */
static inline void expect_verdict(const count_hat *hat, proposal at, count_mass mass, bool below,
                                  squeeze rough) {
    if (mass.exponent < 100 &&
        (is_under(hat, at, mass) != below || (!is_close(rough) && (rough.gap < 0) != below))) {
        ck_abort_msg("mean %.17g: a wrong verdict at %.17g", hat->whole + hat->rest, at.k);
    }
}

/* Visits every count while they are few, and else 64 in each deviation. */
static inline double offset_step(double deviation) {
    return ceil(deviation / 64);
}
