#include "bytes.h"

#include <float.h>
#include <math.h>

#include "command/calls/element.h"

uint64_t take_bytes(byte_source *in, int count) {
    uint64_t word = 0;
    for (int i = 0; i < count && in->left > 0; i++, in->left--) {
        word |= (uint64_t)*in->next++ << 8 * i;
    }
    return word;
}

int64_t take_below(byte_source *in, int64_t count) {
    const int bytes = count <= 1 << 8 ? 1 : count <= 1 << 16 ? 2 : 8;
    return count > 1 ? (int64_t)(take_bytes(in, bytes) % (uint64_t)count) : 0;
}

bool one_in(byte_source *in, int odds) {
    return take_below(in, odds) == odds - 1;
}

int64_t take_integer(byte_source *in) {
    static const int limits[] = {7, 8, 15, 16, 24, 31, 32, 48, 53, 62, 63};
    const int64_t kind = take_below(in, 8);
    if (kind < 4) {
        return kind < 3 ? take_below(in, 10) - 2 : take_below(in, 1 << 9);
    }
    if (kind == 7) {
        return (int64_t)take_bytes(in, 8);
    }
    const uint64_t power = UINT64_C(1) << (kind == 4 ? take_below(in, 64) : TAKE_FROM(in, limits));
    const uint64_t beside = power + (uint64_t)take_below(in, 3) - 1;
    return (int64_t)(one_in(in, 4) ? -beside : beside);
}

double take_real(byte_source *in) {
    static const double edges[] = {0,       1,       0.5,          1 - 0x1p-24, 1 - 0x1p-53,
                                   0x1p-24, 65504,   0x1p-149,     0x1p-126,    0x1.fffffep127,
                                   DBL_MIN, DBL_MAX, DBL_TRUE_MIN, HUGE_VAL,    (double)NAN};
    const int64_t kind = take_below(in, 6);
    if (kind == 4) {
        return (double)take_integer(in);
    }
    if (kind == 5) {
        return decode_element(SB_FLOAT64, take_bytes(in, 8));
    }
    const double size = kind < 2    ? TAKE_FROM(in, edges)
                        : kind == 2 ? (double)take_below(in, 256) / 64
                                    : ldexp(1.25, (int)take_below(in, 256) - 128);
    return one_in(in, 4) ? -size : size;
}

uint64_t take_element(byte_source *in, sb_type type) {
    if (!sb_type_in(type, SB_FLOAT_TYPES)) {
        return (uint64_t)take_integer(in);
    }
    return one_in(in, 8) ? take_bytes(in, sb_type_size(type)) : encode_element(type, take_real(in));
}
