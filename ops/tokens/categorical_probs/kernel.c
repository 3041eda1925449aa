/* The filtered law of ../filters.h itself. A class's probability is its odds times 2^F / W, where W
 * is the weight that the law keeps; see ../law.h. */
#include "kernel/kernel.h"

#define SB_OP "categorical_probs"

#include SB_BY_BACKEND("../cpu/probs.h", "../cuda/probs.cuh")

#include SB_DRIVER(shaped)
