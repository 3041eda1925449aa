/* choice_table: the alias table, and the weights for draws that
 * need them. */
#define SB_OP "choice_table"
#include "../alias_job.h"

#include SB_BY_BACKEND("../cpu/alias.h", "../cuda/alias.cuh")

static size_t size_selection(const sb_job *job) {
    return sb_weight_sums_size(sb_weight_count(job, SB_SLOT_ARGS), SUMS_SCRATCH);
}

static int run_selection(const sb_job *job, sb_runner runner) {
    const sb_weights weights = sb_weights_in(job, SB_SLOT_ARGS);
    const sb_table_job table = {weights, sb_weight_sums_at(job->workspace, weights.n),
                                sb_plane_of(job, SB_SLOT_OUTPUT, SB_COLUMN_PLANE),
                                sb_plane_of(job, SB_SLOT_OUTPUT, SB_WEIGHT_PLANE)};
    const int error = sb_sum_weights(job, &weights, &table.sums, runner);
    return error ? error : sb_write_table(job, &table, runner);
}

#include "../schedule.h"
