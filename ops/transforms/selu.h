/* What alpha_dropout shares with its backward op. */
#pragma once

#include "kernel/kernel.h"

/* SELU tends to minus this. */
#define ALPHA 1.7580993408473766

/* 1 / sqrt((1 + alpha^2 p) (1 - p)), the factor that restores a variance of 1. */
SB_INLINE sb_real64 variance_factor(sb_real64 p) {
    /* The bound acts at p = 1 alone, where a finite factor makes every result 0. */
    const sb_real64 kept = sb_max64(1.0 - p, sb_splat64(0x1p-53));
    return 1.0 / sb_sqrt64((1.0 + ALPHA * ALPHA * p) * kept);
}
