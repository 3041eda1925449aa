/* -ln(u) / rate. */
#include "kernel/kernel.h"

#include "../inversion.h"
#include "params.h"

#define SB_OP "exponential"
enum { INPUTS = 0, NORMALS = 0, WORDS = 1 };

typedef struct {
    /* -1 / rate is their product. `boost` is 1 but for a subnormal rate, where that
     * may overflow. */
    sb_real factor, boost;
    sb_range range;
} setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *law) {
    const sb_real rate = sb_arg(args, RATE);
    law->boost = sb_select(rate < SB_SMALLEST_NORMAL, sb_const(0x1p64), sb_const(1));
    law->factor = sb_const(-1) / (rate * law->boost);
    law->range = sb_positive_range(args->type);
    const sb_real mean = -law->factor * law->boost;
    args->fast_path = (mean * LEAST_TAIL > law->range.low) & (mean * LOG_REACH < law->range.high);
    return args->valid;
}

SB_INLINE sb_real compute(const setup *law, const sb_element *element) {
    const sb_real x = log_of_uniform(element->word[0]) * law->factor;
    return element->fast_path ? x : sb_clamp(x * law->boost, law->range);
}

#include SB_DRIVER(map)
