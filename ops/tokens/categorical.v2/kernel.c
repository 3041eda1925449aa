/* A draw from the filtered law of ../filters.h, by the Gumbel-max of ../gumbel.h. */
#include "kernel/kernel.h"

#define SB_OP "categorical"
#define SB_OP_VERSION 2

#include SB_BY_BACKEND("../cpu/gumbel.h", "../cuda/gumbel.cuh")

#include SB_DRIVER(shaped)
