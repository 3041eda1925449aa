/* The items that go to one row keep their row-major order, and are cut into runs of 256. Each run
 * is added from left to right, starting from +0, and so are the runs' sums. Runs let a GPU share
 * the work of a row that gets many items, and keep the rounding errors small. */
#include "../indexed.h"
#include "params.h"

#define SB_OP "scatter_add"
enum { RUN = 256 };

static void describe(const sb_job *job, sb_indexed *all) {
    sb_describe_indexed(job, SB_SLOT_ARGS + X, SB_SLOT_OUTPUT, SB_SLOT_ARGS + INDICES, all);
}

#include SB_BY_BACKEND("../cpu/scatter_add.h", "../cuda/scatter_add.cuh")
#include SB_DRIVER(shaped)
