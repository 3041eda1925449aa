/* permutation, an op with SB_OP_WIDE: the order itself. */
#define SB_OP "permutation"
#include "ops/selection/random_order.h"

static size_t size_selection(const sb_job *job) {
    return sb_order_size(job);
}

static int run_selection(const sb_job *job, sb_runner runner) {
    return sb_run_order(job, runner);
}

#include <samebits/drivers/selection.h>
