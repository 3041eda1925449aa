/* z = -ln(-ln u). */
#include "kernel/kernel.h"

#include "../inversion.h"

#define SB_OP "gumbel"
enum { NORMALS = 0, WORDS = 1 };
#define REACH LOG_REACH

SB_INLINE sb_real standard(const sb_element *element) {
    const sb_word word = element->word[0];
    return -sb_log(-log_of_uniform(word));
}

#include "../location_scale.h"
