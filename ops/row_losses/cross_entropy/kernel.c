/* The maths has a header of its own, as the phases in ops/shards share it. */
#include "maths.h"

#define SB_OP "cross_entropy"

#include SB_DRIVER(rows)
