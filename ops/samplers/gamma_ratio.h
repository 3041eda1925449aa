/* The ratio of two gamma variates, both of which may underflow. Its numerator is the one that fades
 * more, or else the smaller, which keeps it finite. */
#pragma once

#include "standard_gamma.h"

typedef struct {
    sb_mask a_on_top;
    gamma_draw top; /* with the fade that it has beyond the other's */
    sb_real bottom, value;
} gamma_ratio;

SB_INLINE gamma_ratio ratio_of(gamma_draw a, gamma_draw b) {
    gamma_ratio ratio;
    ratio.a_on_top = (a.fade > b.fade) | ((a.fade == b.fade) & (a.body < b.body));
    ratio.top.body = sb_select(ratio.a_on_top, a.body, b.body);
    ratio.top.fade = sb_abs(a.fade - b.fade);
    ratio.top.fades = a.fades | b.fades;
    ratio.bottom = sb_select(ratio.a_on_top, b.body, a.body);
    const sb_real unfaded = ratio.top.body / ratio.bottom, half = half_fade(ratio.top, unfaded);
    ratio.value = faded_product(ratio.top, unfaded * half, half);
    return ratio;
}
