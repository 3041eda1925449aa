/* Picks a kernel for long rows. */
#pragma once

#include "backward.cuh"
#include "forward.cuh"
#include "resident.cuh"
#include "streamed.cuh"

namespace {

int launch_clusters(const sb_cluster_launch<row_job> &launch, uint64_t rows_each, const sb_job *job,
                    row_job &described) {
    described.parts = launch.blocks;
    described.rows_per_block = static_cast<int>(rows_each);
    described.totals.count = job->loop->count;
    const int error =
        described.checks_table ? sb_launch(table_kernel, TABLE_BLOCKS, job, described) : 0;
    return error ? error : launch.run(sb_divide_up(job->loop->count, rows_each), job, described);
}

size_t long_notes_size(const sb_job *job) {
    const bool has_table = job->rows.shared != SB_NO_SLOT && job->columns > BLOCK_COLUMNS;
    return max(streamed_notes_size(job), size_t{has_table ? TABLE_BLOCKS : 0U});
}

int launch_long_rows(const sb_job *job, row_job &described) {
    const bool fast_path = described.one_sum || is_fast_path(job);
    if constexpr (SB_HAS_BACKWARD) {
        if (fast_path && suits_backward(job, described)) {
            return launch_backward_rows(job, described);
        }
    }
    if (described.backward || job->columns > MOST_TILES * WARP_COLUMNS) {
        return launch_streamed_rows(job, described);
    }
    const uint64_t rows = job->loop->count;
    const auto pipeline = pipeline_for(job, described);
    const auto resident = fast_path ? resident_launch_for<FAST_PATH_ROW>(job, described)
                                    : resident_launch_for<ANY_ROW>(job, described);
    /* A pipeline starts slowly, so there are only as many as run at once, or a multiple. */
    if (const uint64_t wave = fast_path && pipeline.kernel ? pipeline.at_once(job) : 0) {
        const uint64_t clusters = wave * sb_divide_up(rows, wave * PIPELINED_ROWS);
        return launch_clusters(pipeline, sb_divide_up(rows, clusters), job, described);
    }
    /* A resident one takes several rows, to prefetch the next, while the last wave stays short. */
    constexpr uint64_t ENOUGH_BLOCKS = 4096;
    const uint64_t each =
        min(max(rows * resident.blocks / ENOUGH_BLOCKS, uint64_t{1}), uint64_t{CLUSTER_ROWS});
    /* A block that is alone on its multiprocessor cannot hide the latency of rows that are not
     * on the fast path. */
    constexpr size_t HALF_OF_SHARED_MEMORY = 96 << 10;
    return (fast_path || resident.bytes <= HALF_OF_SHARED_MEMORY) && resident.at_once(job) > 0
               ? launch_clusters(resident, each, job, described)
               : launch_streamed_rows(job, described);
}

} // namespace
