/* ../gradient.h has the maths. */
#include "kernel/kernel.h"

#define SB_OP "row_reduction_backward"

#include "../schedule.h"
