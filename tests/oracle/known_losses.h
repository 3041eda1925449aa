/* For the cases whose loss is known from libnd4j. */
#pragma once

#include "expect.h"

/* The tensors of libnd4j's tests: 1 to 24 times a factor, and its labels, in shape [2, 3, 4]. */
tensor *case_multiples(sb_type type, double factor);
tensor *case_labels(sb_type type);

/* The call's only loss must be this one, which is known to 8 digits. */
void expect_loss(request asked, double expected);
