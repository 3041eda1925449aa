/* The start and the end of a kernel whose clusters each take a few rows in turn. */
#pragma once

#include "cuda/clusters.cuh"
#include "table.cuh"

namespace {

struct cluster_rows {
    uint64_t first;
    unsigned count;
    int warp; /* in the cluster */
};

/* Every block has prepared the rows, and opened its boards, before any goes on. */
template <class OpenBoards>
SB_DEVICE cluster_rows open_cluster(const row_job &job, row_place *rows, OpenBoards open_boards) {
    const unsigned cluster = blockIdx.x / job.parts, part = blockIdx.x % job.parts;
    const uint64_t first = uint64_t{cluster} * job.rows_per_block;
    const unsigned count = min(job.grid.steps - first, static_cast<uint64_t>(job.rows_per_block));
    if (threadIdx.x < count) {
        prepare_row(job, first + threadIdx.x, rows[threadIdx.x]);
        spoil_if(notes_flawed_table(job), rows[threadIdx.x]);
    }
    open_boards();
    sb_cluster_sync(job.parts);
    /* The shuffle tells the compiler that a warp stays together. */
    const int warp = __shfl_sync(SB_ALL_LANES, part * SB_WARPS + threadIdx.x / SB_WARP, 0);
    return {first, count, warp};
}

/* Each row leaves a sum of its own, so a cluster may have any number of them. */
SB_DEVICE void close_cluster(const row_job &job, cluster_rows own, const row_place *rows,
                             const sb_real *values) {
    __syncthreads();
    sb_tally bad;
    if (own.warp < SB_WARPS && threadIdx.x < own.count) {
        const uint64_t index = own.first + threadIdx.x;
        double terms[SB_TOTALS];
        close_row(job, index, rows[threadIdx.x], values[threadIdx.x], bad, terms);
        if (job.totals.are_wanted()) {
            job.totals.leave(index, terms);
        }
    }
    sb_report(job.status, bad);
    job.totals.close();
}

} // namespace
