/* The gradient of ../token_logprobs, as gradient.h defines it. */
#include "kernel/kernel.h"

#define SB_OP "token_logprobs_backward"

#include SB_BY_BACKEND("cpu.h", "cuda.cuh")

#include SB_DRIVER(shaped)
