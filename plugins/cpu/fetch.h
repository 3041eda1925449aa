/* How a CPU kernel reads a tensor argument: the driver has staged it densely, in its precision. */
#pragma once

#include <samebits/job.h>

#include "lanes/lanes.h"

typedef struct {
    const void *const *staged; /* for each parameter; NULL for a scalar */
    int position;
} sb_source;

SB_INLINE bool sb_can_fetch(sb_source source, const sb_operand *operand, int param) {
    (void)operand;
    return source.staged && source.staged[param];
}

SB_INLINE sb_real sb_fetch(sb_source source, const sb_operand *operand, int param) {
    (void)operand;
    return sb_load((const sb_scalar *)source.staged[param] + source.position);
}

SB_INLINE sb_real64 sb_fetch64(sb_source source, const sb_operand *operand, int param) {
    (void)operand;
    sb_real64 x;
    memcpy(&x, (const double *)source.staged[param] + source.position, sizeof x);
    return x;
}

SB_INLINE sb_word64 sb_fetch_integer(sb_source source, const sb_operand *operand, int param) {
    return sb_as_word64(sb_fetch64(source, operand, param));
}
