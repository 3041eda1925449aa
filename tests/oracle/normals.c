#include "normals.h"

#include "exact.h"
#include "expect.h"

double normal_cdf(long double x, const void *law) {
    const normal_law *normal = law;
    const long double points[] = {(long double)normal->low, x, (long double)normal->high};
    if (x <= points[0] || x >= points[2]) {
        return x >= points[2];
    }
    double shares[2];
    EXACT(mean);
    mpfr_set_d(mean, normal->mean, MPFR_RNDN);
    exact_normal_masses(mean, normal->std, points, 2, 1, shares);
    return shares[0];
}

/* An even element and the next share a pair: one gives the radius and the other the angle. */
normal_draw reference_normal(sb_key op_key, int bits, uint64_t element) {
    const uint64_t even = element - element % 2;
    double pair[2];
    exact_normal_pair(bits, reference_word(op_key, bits, even),
                      reference_word(op_key, bits, even + 1), pair);
    return (normal_draw){pair[element % 2], normal_pair_tolerance(bits, pair)};
}

void expect_bad_mean_and_std(const char *op, sb_type type) {
    const request asked = {op, .dtype = DTYPE(type)};
    const double means[] = {NAN, HUGE_VAL, -HUGE_VAL}, stds[] = {NAN, HUGE_VAL, -1e-30};
    for (int i = 0; i < SB_COUNT(means); i++) {
        expect_bad_value(asked, "mean", 0, means[i]);
        expect_bad_value(asked, "std", 1, stds[i]);
    }
}
