/* A logit of -inf costs nothing where the target has no mass. */
#pragma once

#include "kernel/row.h"

SB_INLINE sb_real weighed(sb_real mass, sb_real cost) {
    return sb_select(mass != 0, mass * cost, sb_const(0));
}
