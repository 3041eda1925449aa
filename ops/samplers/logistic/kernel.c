/* z = ln(u / (1 - u)). */
#include <samebits/kernel.h>

#include "../inversion.h"

#define SB_OP "logistic"
#define REACH LOG_REACH

SB_INLINE sb_real standard(sb_word word) {
    const sb_real tail = sb_abs(signed_tail(word));
    return sb_flip_sign(sb_log(tail / (1 - tail)), word);
}

#include "../location_scale.h"
