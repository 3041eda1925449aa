/* z = ln(u / (1 - u)). */
#include "kernel/kernel.h"

#include "../inversion.h"

#define SB_OP "logistic"
enum { NORMALS = 0, WORDS = 1 };
#define REACH LOG_REACH

SB_INLINE sb_real standard(const sb_element *element) {
    const sb_word word = element->word[0];
    const sb_real tail = sb_abs(signed_tail(word));
    return sb_flip_sign(sb_log(tail / (1 - tail)), word);
}

#include "../location_scale.h"
