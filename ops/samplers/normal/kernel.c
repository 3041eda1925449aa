/* mean + std z, in one rounding. */
#include "kernel/kernel.h"

#define SB_OP "normal"
enum { NORMALS = 1, WORDS = 0 };
#define REACH SB_NORMAL_REACH

SB_INLINE sb_real standard(const sb_element *element) {
    return element->normal[0];
}

#include "../location_scale.h"
