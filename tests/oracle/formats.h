/* The four float formats, from their definitions and not from their bit tricks. */
#pragma once

#include <samebits/op.h>

/* The type that an op computes in: float64 for float64, else float32. */
sb_type compute_type(sb_type type);
int significand_bits(sb_type type);
double largest_value(sb_type type);
double smallest_value(sb_type type);

/* The gap from |x| to the next value of `type` away from zero. */
double ulp_at(sb_type type, double x);
/* To nearest, ties to even; infinite past the largest value. */
double round_to(sb_type type, double x);
/* The least value of `type` above x, and the greatest below. They may be infinite. */
double value_above(sb_type type, double x);
double value_below(sb_type type, double x);
double clamp_to(double x, double low, double high);

/* The value of a float16 or bfloat16 bit pattern. */
double decode_half(sb_type type, uint16_t bits);
