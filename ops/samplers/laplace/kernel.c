/* z = ln(2u) below the median, and its mirror image above. */
#include <samebits/kernel.h>

#include "../inversion.h"

#define SB_OP "laplace"
#define REACH LOG_REACH

SB_INLINE sb_real standard(sb_word word) {
    return sb_flip_sign(sb_log(sb_abs(signed_tail(word)) * 2), word);
}

#include "../location_scale.h"
