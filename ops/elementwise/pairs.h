/* Numbers with twice the precision, each the sum of two floats, after Dekker (1971). */
#pragma once

#include "lanes/lanes.h"

typedef struct {
    sb_real high, low;
} pair;

SB_INLINE pair pair_of(sb_real high, sb_real low) {
    const pair made = {high, low};
    return made;
}

/* The constant high + low, in this build's width. */
SB_INLINE pair constant_pair(double high, double low) {
    return pair_of(sb_const(high), sb_const(high - (double)(sb_scalar)high + low));
}

SB_INLINE pair exact_sum(sb_real a, sb_real b) {
    const sb_real sum = a + b, of_b = sum - a;
    return pair_of(sum, (a - (sum - of_b)) + (b - of_b));
}

/* The same in fewer steps, where a is 0 or at least as large as b. */
SB_INLINE pair ordered_sum(sb_real a, sb_real b) {
    const sb_real sum = a + b;
    return pair_of(sum, b - (sum - a));
}

SB_INLINE pair exact_product(sb_real a, sb_real b) {
    const sb_real product = a * b;
    return pair_of(product, sb_fma(a, b, -product));
}

SB_INLINE pair scaled_pair(pair a, sb_real b) {
    const pair product = exact_product(a.high, b);
    return pair_of(product.high, sb_fma(a.low, b, product.low));
}

SB_INLINE pair pair_product(pair a, pair b) {
    const pair product = scaled_pair(a, b.high);
    return pair_of(product.high, sb_fma(a.high, b.low, product.low));
}

SB_INLINE sb_real rounded(pair a) {
    return a.high + a.low;
}
