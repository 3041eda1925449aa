/* step.h has the maths. The map driver has one output, so this op brings its own loops. */
#include "step.h"

#define SB_OP "adam_step"

#include SB_BY_BACKEND("cpu.h", "cuda.cuh")
#include SB_DRIVER(shaped)
