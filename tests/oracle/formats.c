#include "formats.h"

#include <math.h>

static int largest_exponent(sb_type type) {
    return type == SB_FLOAT16 ? 15 : type == SB_FLOAT64 ? 1023 : 127;
}

sb_type compute_type(sb_type type) {
    return type == SB_FLOAT64 ? SB_FLOAT64 : SB_FLOAT32;
}

int significand_bits(sb_type type) {
    return type == SB_FLOAT16 ? 11 : type == SB_BFLOAT16 ? 8 : type == SB_FLOAT32 ? 24 : 53;
}

double largest_value(sb_type type) {
    return ldexp(2 - ldexp(2, -significand_bits(type)), largest_exponent(type));
}

double smallest_value(sb_type type) {
    return ulp_at(type, 0);
}

double ulp_at(sb_type type, double x) {
    const int top = largest_exponent(type);
    return ldexp(2, (int)clamp_to(logb(x), 1 - top, top) - significand_bits(type));
}

double round_to(sb_type type, double x) {
    const double ulp = ulp_at(type, x), rounded = nearbyint(x / ulp) * ulp;
    return fabs(rounded) > largest_value(type) ? copysign(HUGE_VAL, x) : rounded;
}

double value_above(sb_type type, double x) {
    const double next = fmax(nextafter(x, HUGE_VAL), -largest_value(type));
    const double ulp = ulp_at(type, next);
    return round_to(type, ceil(next / ulp) * ulp);
}

double value_below(sb_type type, double x) {
    return -value_above(type, -x);
}

double clamp_to(double x, double low, double high) {
    return x < low ? low : x < high ? x : high;
}

double decode_half(sb_type type, uint16_t bits) {
    const int fraction_bits = type == SB_FLOAT16 ? 10 : 7, bias = largest_exponent(type);
    const int exponent = (bits & 0x7FFF) >> fraction_bits;
    const double fraction = ldexp(bits & ((1 << fraction_bits) - 1), -fraction_bits);
    double magnitude = ldexp(1 + fraction, exponent - bias);
    if (exponent == 0) {
        magnitude = ldexp(fraction, 1 - bias);
    } else if (exponent == 2 * bias + 1) {
        magnitude = fraction == 0 ? HUGE_VAL : (double)NAN;
    }
    return bits & 0x8000 ? -magnitude : magnitude;
}
