/* permutation: the order itself. */
#define SB_OP "permutation"
#include "../random_order.h"

static size_t size_selection(const sb_job *job) {
    return sb_order_size(job);
}

static int run_selection(const sb_job *job, sb_runner runner) {
    return sb_run_order(job, runner);
}

#include "../schedule.h"
