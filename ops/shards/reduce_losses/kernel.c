/* totals.h has the maths. */
#include "kernel/kernel.h"

#include SB_BY_BACKEND("cpu.h", "cuda.cuh")
