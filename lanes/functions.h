/* The functions of one width. No include guard: arithmetic.h reads this once for each SB_WIDTH, and
 * the
 * `#define name SB_SIZED(name)` above each function gives the copies their own names. */

/* clang-format off */
#if SB_LANES == 1
#include "primitives_scalar.h"
#else
#include "primitives_simd.h"
#endif
#include "basics.h"
#include "exp.h"
#include "log.h"
#include "trig.h"
#include "erfc.h"
#include "quantile.h"
/* clang-format on */
