/* e^(mean + std z). */
#include "kernel/kernel.h"
#include "params.h"

#define SB_OP "lognormal"
enum { INPUTS = 0, NORMALS = 1, WORDS = 0 };

typedef struct {
    sb_real mean, std;
    sb_range range;
} setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *law) {
    law->mean = sb_arg(args, MEAN);
    law->std = sb_arg(args, STD);
    law->range = sb_positive_range(args->type);
    /* e^-16 and e^11 are inside float16's range, and e^80 either way inside the others'. */
    const sb_real reach = law->std * SB_NORMAL_REACH, limit = sb_splat(SB_DECAY_LIMIT);
    const bool half = args->type == SB_FLOAT16;
    args->fast_path = (law->mean - reach > (half ? sb_const(-16) : -limit)) &
                      (law->mean + reach < (half ? sb_const(11) : limit));
    return args->valid;
}

SB_INLINE sb_real compute(const setup *law, const sb_element *element) {
    const sb_real x = sb_fma(element->normal[0], law->std, law->mean);
    return element->fast_path ? sb_exp_in_range(x) : sb_clamp(sb_exp(x), law->range);
}

#include SB_DRIVER(map)
