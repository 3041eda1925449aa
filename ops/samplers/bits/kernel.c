#include "kernel/kernel.h"

#define SB_OP "bits"
enum { PARAMS = 0 };
enum { INPUTS = 0, NORMALS = 0, WORDS = 1 };

typedef struct {
    char nothing;
} setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *law) {
    (void)law;
    return args->valid;
}

SB_INLINE sb_real compute(const setup *law, const sb_element *element) {
    (void)law;
    return sb_integer_result(element->word[0]);
}

#include SB_DRIVER(map)
