/* A draw from the filtered law of ../filters.h, by the inversion of ../inversion.h. */
#include "kernel/kernel.h"

#define SB_OP "categorical"

#include SB_BY_BACKEND("../cpu/inversion.h", "../cuda/inversion.cuh")

#include SB_DRIVER(shaped)
