/* mean + std z, in one rounding. */
#include <samebits/kernel.h>

#define SB_OP "normal"
enum { MEAN, STD, PARAMS };
enum { INPUTS = 0, NORMALS = 1, WORDS = 0 };

typedef struct {
    sb_real mean, std;
    sb_range range;
} setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *law) {
    law->mean = sb_arg(args, MEAN);
    law->std = sb_arg(args, STD);
    law->range = sb_finite_range(args->type);
    args->tame = sb_abs(law->mean) + law->std * SB_NORMAL_REACH < law->range.high;
    return args->valid;
}

SB_INLINE sb_real compute(const setup *law, const sb_element *element) {
    const sb_real x = sb_fma(element->normal[0], law->std, law->mean);
    return element->tame ? x : sb_clamp(x, law->range);
}

#include <samebits/drivers/map.h>
