/* z = ln(2u) below the median, and its mirror image above. */
#include "kernel/kernel.h"

#include "../inversion.h"

#define SB_OP "laplace"
enum { NORMALS = 0, WORDS = 1 };
#define REACH LOG_REACH

SB_INLINE sb_real standard(const sb_element *element) {
    const sb_word word = element->word[0];
    return sb_flip_sign(sb_log(sb_abs(signed_tail(word)) * 2), word);
}

#include "../location_scale.h"
