/* Assertions on a sampler that maps u = (word + 1/2) / 2^bits to a standard draw z. */
#pragma once

#include "exact.h"
#include "expect.h"

typedef struct {
    const char *op;
    void (*variate)(mpfr_ptr u); /* turns u into z */
    void (*cdf)(mpfr_ptr z);     /* turns z into the probability of a draw up to it */
    double relative, absolute;   /* z may be off by (relative |z| + absolute) epsilon */
    bool by_rate;                /* the result is z / rate and above 0, not loc + scale z */
} inverted_law;

/* Each draw is the exact image of its word, out to the last word of each tail, with ordinary and
 * extreme parameters; draws are independent and have the law; bad parameters are flagged. */
void expect_inverted_law(const inverted_law *law, sb_type type);
