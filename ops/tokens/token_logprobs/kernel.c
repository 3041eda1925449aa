/* A given token's log-probability and the entropy, as ../logprobs.h defines them. */
#include "kernel/kernel.h"
#include "params.h"

#define SB_OP "token_logprobs"

#include SB_BY_BACKEND("cpu.h", "cuda.cuh")

#include SB_DRIVER(shaped)
