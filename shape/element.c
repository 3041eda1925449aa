#include "element.h"

#include <inttypes.h>
#include <math.h>
#include <samebits/types.h>
#include <string.h>

/* Decodes a float that has a sign bit, `bits` bits in all, and `fraction` bits of fraction. */
static double decode_float(uint64_t word, int bits, int fraction) {
    const int top = (1 << (bits - 1 - fraction)) - 1, field = (int)(word >> fraction) & top;
    const uint64_t one = UINT64_C(1) << fraction, rest = word % one;
    const double size = field == top ? (rest ? (double)NAN : HUGE_VAL)
                        : field == 0 ? ldexp((double)rest, 1 - top / 2 - fraction)
                                     : ldexp((double)(one + rest), field - top / 2 - fraction);
    return word >> (bits - 1) && !isnan(size) ? -size : size;
}

sb_value sb_read_element(sb_type type, const void *at) {
    const DLDataType dtype = sb_describe_type(type)->dtype;
    uint64_t word = 0;
    memcpy(&word, at, dtype.bits / 8U);
    if (sb_type_in(type, SB_FLOAT_TYPES)) {
        static const int fractions[] = {10, 7, 23, 52};
        return sb_float_value(decode_float(word, dtype.bits, fractions[type - SB_FLOAT16]));
    }
    const uint64_t sign = dtype.code == kDLInt ? UINT64_C(1) << (dtype.bits - 1) : 0;
    sb_value value = {sign ? SB_INT : SB_UINT};
    value.as.unsigned_integer = (word ^ sign) - sign;
    return value;
}

sb_text sb_format_element(sb_type type, const void *at) {
    const sb_value value = sb_read_element(type, at);
    sb_text out = {""};
    if (value.kind == SB_FLOAT) {
        sb_append_real(&out, value.as.real, type != SB_FLOAT64);
        sb_append(&out, "%s", strpbrk(out.text, ".,en") ? "" : ".0");
    } else if (value.kind == SB_INT) {
        sb_append(&out, "%" PRId64, value.as.integer);
    } else {
        sb_append(&out, "%" PRIu64, value.as.unsigned_integer);
    }
    return out;
}
