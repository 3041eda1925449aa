#include "../two_hot.h"
#include "params.h"

#define SB_OP "two_hot_loss"

typedef two_hot setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *row) {
    *row = read_two_hot(args, TARGETS, BINS, false);
    return args->valid;
}

#include "../histogram_loss.h"

#include SB_DRIVER(rows)
