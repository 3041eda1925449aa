/* z = -ln(-ln u). */
#include <samebits/kernel.h>

#include "../inversion.h"

#define SB_OP "gumbel"
#define REACH LOG_REACH

SB_INLINE sb_real standard(sb_word word) {
    return -sb_log(-log_of_uniform(word));
}

#include "../location_scale.h"
