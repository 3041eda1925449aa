/* ctc_loss has run both passes over its lattice already, so its slopes only need their scale. */
#include "kernel/kernel.h"

#define SB_OP "ctc_loss_backward"

#include SB_BY_BACKEND("cpu.h", "cuda.cuh")

#include SB_DRIVER(shaped)
