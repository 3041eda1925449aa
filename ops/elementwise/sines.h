/* Sine and cosine of any float. */
#pragma once

#include "powers.h"

/* x = quarters pi/2 + rest, where |rest| is about pi/4 at most. Only two bits of `quarters` count.
 */
typedef struct {
    sb_scalar high, low;
    sb_scalar_word quarters;
} lane_angle;

#define HALF_PI 0x1.921fb54442d18p0
#define HALF_PI_LOW 0x1.1a62633145c07p-54

__extension__ typedef unsigned __int128 double_word;

/* Payne and Hanek's reduction, for finite x >= 2^16. Earlier bits of 2/pi than the 192 in `window`
 * would only add whole turns. */
OUT_OF_LINE lane_angle reduce_large(double x) {
    static const uint64_t words[] = {SB_TWO_OVER_PI_WORDS};
    uint64_t bits, window[3];
    memcpy(&bits, &x, sizeof bits);
    const uint64_t one = UINT64_C(1) << 52, mantissa = (bits & (one - 1)) | one;
    const int first = (int)(bits >> 52) - 1075 + 62;
    SB_UNROLL
    for (int i = 0; i < 3; i++) {
        const uint64_t *both = words + first / 64 + i;
        window[i] = both[0] << first % 64 | both[1] >> 1 >> (63 - first % 64);
    }
    const double_word turns = ((double_word)(mantissa * window[0]) << 64) +
                              (double_word)mantissa * window[1] +
                              ((double_word)mantissa * window[2] >> 64);
    /* The signed fraction of a quarter, in three pieces that a float64 holds. */
    const double_word fraction = turns << 2;
    const uint64_t piece = (UINT64_C(1) << 43) - 1;
    const double top = (double)((int64_t)(uint64_t)(fraction >> 64) >> 22) * 0x1p-42;
    const double middle = (double)((uint64_t)(fraction >> 43) & piece) * 0x1p-85;
    const double high = top + middle, product = high * HALF_PI;
    const double low = (middle - (high - top)) + (double)((uint64_t)fraction & piece) * 0x1p-128;
    const double rest = fma(low, HALF_PI, fma(high, HALF_PI_LOW, fma(high, HALF_PI, -product)));
    lane_angle angle;
    angle.high = (sb_scalar)(product + rest);
    angle.low = (sb_scalar)((product - (double)angle.high) + rest);
    angle.quarters = (sb_scalar_word)((turns + ((double_word)1 << 125)) >> 126);
    return angle;
}

/* For x >= 0. Cody and Waite's reduction takes pi/2 in three parts. */
SB_INLINE pair reduce(sb_real x, sb_word *quarters) {
    const sb_scalar limit = SB_BY_WIDTH(0x1p16F, 0x1p30),
                    rounder = SB_BY_WIDTH(0x1.8p23F, 0x1.8p52);
    const pair half_pi = constant_pair(HALF_PI, HALF_PI_LOW);
    const sb_real third_part = sb_splat(SB_BY_WIDTH(-0x1.ee59dap-50F, -0x1.f1976b7ed8fbcp-110));
    const sb_real count = sb_fma(x, sb_const(1 / HALF_PI), sb_splat(rounder)),
                  back = rounder - count;
    const pair second = exact_product(back, half_pi.low);
    const pair sum = exact_sum(sb_fma(back, half_pi.high, x), second.high);
    const pair rest = exact_sum(sum.high, sum.low + sb_fma(back, third_part, second.low));
    *quarters = sb_as_word(count);
    if (!sb_any(x >= limit)) {
        return rest;
    }
    sb_scalar lanes[SB_LANES], highs[SB_LANES], lows[SB_LANES];
    sb_scalar_word counts[SB_LANES];
    sb_store(lanes, x);
    sb_store(highs, rest.high);
    sb_store(lows, rest.low);
    sb_store(counts, count);
    for (int lane = 0; lane < SB_LANES; lane++) {
        if (lanes[lane] >= limit && lanes[lane] <= SB_LARGEST) {
            const lane_angle angle = reduce_large((double)lanes[lane]);
            highs[lane] = angle.high;
            lows[lane] = angle.low;
            counts[lane] = angle.quarters;
        }
    }
    *quarters = sb_as_word(sb_load(counts));
    return pair_of(sb_load(highs), sb_load(lows));
}

/* sin(|x| + shift pi/2). An infinity gives NaN. */
OUT_OF_LINE sb_real shifted_sine(sb_real x, sb_scalar_word shift) {
    sb_word quarters;
    const pair rest = reduce(sb_abs(x), &quarters), square = exact_product(rest.high, rest.high);
    POLYNOMIAL(odd, square.high, SB_SIN_FIT);
    POLYNOMIAL(even, square.high, SB_COS_FIT);
    const pair head = ordered_sum(sb_const(1), sb_const(-0.5) * square.high);
    const sb_real lost = sb_fma(-rest.high, rest.low, sb_fma(square.low, sb_const(-0.5), head.low));
    const sb_real cos = head.high + sb_fma(square.high * square.high, even, lost);
    const sb_real sin = rest.high + sb_fma(rest.high * square.high, odd, rest.low * head.high);
    quarters += shift;
    return sb_flip_sign(sb_select((quarters & 1) != 0, cos, sin), quarters << (SB_BITS - 2));
}

SB_INLINE sb_real sine(sb_real x) {
    return sb_flip_sign(shifted_sine(x, 0), sb_as_word(x));
}

SB_INLINE sb_real cosine(sb_real x) {
    return shifted_sine(x, 1);
}
