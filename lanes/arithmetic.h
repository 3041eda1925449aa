/* The lane types and their functions, in both widths. */
#pragma once

#include "coefficients.h"
#include "philox.h"
#include "target.h"
#include "types.h"

#if SB_BITS == 32
#define SB_WIDTH 32
#include "functions.h"
#undef SB_WIDTH
#endif

#define SB_WIDTH 64
#include "functions.h"
#undef SB_WIDTH

#define SB_WIDTH SB_BITS
