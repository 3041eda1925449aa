#include "element.h"

#include <math.h>
#include <string.h>

typedef struct {
    int fraction_bits, bias;
    uint64_t sign, infinity;
} float_format;

static float_format format_of(sb_type type) {
    const int bits = 8 * sb_type_size(type);
    const int fraction = type == SB_FLOAT16 ? 10 : type == SB_BFLOAT16 ? 7 : 23;
    const uint64_t sign = UINT64_C(1) << (bits - 1);
    return (float_format){fraction, (1 << (bits - fraction - 2)) - 1, sign,
                          sign - (UINT64_C(1) << fraction)};
}

static uint64_t encode_narrow(float_format format, double value) {
    const uint64_t sign = signbit(value) ? format.sign : 0;
    if (!isfinite(value)) {
        return sign | format.infinity | (uint64_t)(isnan(value) != 0) << (format.fraction_bits - 1);
    }
    const int lowest = 1 - format.bias;
    const int exponent = value != 0 && ilogb(value) > lowest ? ilogb(value) : lowest;
    /* The leading bit, and a carry out of rounding, each add one to the exponent field. */
    const uint64_t bits = ((uint64_t)(exponent - lowest) << format.fraction_bits) +
                          (uint64_t)rint(ldexp(fabs(value), format.fraction_bits - exponent));
    return sign | (bits < format.infinity ? bits : format.infinity);
}

static double decode_narrow(float_format format, uint64_t bits) {
    const uint64_t magnitude = bits & (format.sign - 1);
    const int field = (int)(magnitude >> format.fraction_bits), steps = field ? field - 1 : 0;
    double value = magnitude == format.infinity ? (double)INFINITY : (double)NAN;
    if (magnitude < format.infinity) {
        value = ldexp((double)(magnitude - ((uint64_t)steps << format.fraction_bits)),
                      steps + 1 - format.bias - format.fraction_bits);
    }
    return bits & format.sign ? -value : value;
}

uint64_t encode_element(sb_type type, double value) {
    uint64_t bits = 0;
    if (type == SB_FLOAT64) {
        memcpy(&bits, &value, sizeof bits);
    } else if (sb_type_in(type, SB_FLOAT_TYPES)) {
        bits = encode_narrow(format_of(type), value);
    } else if (type == SB_BOOL) {
        bits = value != 0;
    } else {
        bits = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    }
    return bits & UINT64_MAX >> (64 - 8 * sb_type_size(type));
}

double decode_element(sb_type type, uint64_t bits) {
    if (type == SB_FLOAT64) {
        double value = 0;
        memcpy(&value, &bits, sizeof value);
        return value;
    }
    if (sb_type_in(type, SB_FLOAT_TYPES)) {
        return decode_narrow(format_of(type), bits);
    }
    const int unused = 64 - 8 * sb_type_size(type);
    const bool is_signed = sb_describe_type(type)->dtype.code == kDLInt;
    return is_signed ? (double)((int64_t)(bits << unused) >> unused) : (double)bits;
}

uint64_t load_element(sb_type type, const void *array, int64_t index) {
    switch (sb_type_size(type)) {
    case 1:
        return ((const uint8_t *)array)[index];
    case 2:
        return ((const uint16_t *)array)[index];
    case 4:
        return ((const uint32_t *)array)[index];
    default:
        return ((const uint64_t *)array)[index];
    }
}

void store_element(sb_type type, void *array, int64_t index, uint64_t bits) {
    switch (sb_type_size(type)) {
    case 1:
        ((uint8_t *)array)[index] = (uint8_t)bits;
        break;
    case 2:
        ((uint16_t *)array)[index] = (uint16_t)bits;
        break;
    case 4:
        ((uint32_t *)array)[index] = (uint32_t)bits;
        break;
    default:
        ((uint64_t *)array)[index] = bits;
    }
}
