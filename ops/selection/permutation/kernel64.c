/* permutation: the order itself. */
#define SB_OP "permutation"
#include "../order.h"

#include SB_BY_BACKEND("../cpu/order.h", "../cuda/order.cuh")

static size_t size_selection(const sb_job *job) {
    return sb_order_size(job);
}

static int run_selection(const sb_job *job, sb_runner runner) {
    return sb_run_order(job, runner);
}

#include "../schedule.h"
