/* z = -cot(pi u). Both sides of the ratio are sines, whose errors are relative. */
#include "kernel/kernel.h"

#include "../inversion.h"

#define SB_OP "cauchy"
enum { NORMALS = 0, WORDS = 1 };
#define REACH (1 / (3 * LEAST_TAIL))

SB_INLINE sb_real standard(const sb_element *element) {
    const sb_word word = element->word[0];
    const sb_real tail = signed_tail(word);
    return sb_sin_pi(sb_abs(tail) - sb_const(0.5)) / sb_sin_pi(tail);
}

#include "../location_scale.h"
