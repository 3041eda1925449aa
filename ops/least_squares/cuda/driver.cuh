/* The linear driver on CUDA. Every call is one launch, of whichever kernel suits its problems. */
#pragma once

#include "job.cuh"

#include "row_tiles.cuh"

#include "steps.cuh"

#include "resident.cuh"
#include "streamed.cuh"

namespace {

/* All that the shapes decide. Returns whether a block can hold a problem. */
bool lay_out(const sb_job *job, linear_job &described) {
    const sb_linear &plan = described.plan = sb_linear_of(job);
    const int64_t members = plan.bands * plan.strands * plan.team;
    const int64_t links = sb_divide_up(plan.rows, plan.strands);
    described.depth = static_cast<int>(links < plan.length ? links : plan.length);
    const int in_slab = static_cast<int>(plan.columns < SLAB ? plan.columns : SLAB);
    described.split = {plan.team, static_cast<int>(sb_divide_up(in_slab, 4 * plan.team))};
    described.blocks = sb_divide_up(members, SB_THREADS);
    described.slabs = plan.columns > SLAB ? sb_divide_up(plan.columns, SLAB) : 1;
    described.parts = parts_for(job, plan);
    described.problem_size = problem_state::size_for(described);
    for (described.crew = 1; described.crew < members && described.crew < SB_THREADS;) {
        described.crew *= 2;
    }
    /* A wider theta and its sums would not fit the shared memory of every chip. */
    return described.blocks == 1 && plan.team <= SB_MAX_TEAM / 4;
}

size_t workspace_size(const sb_job *job) {
    linear_job described;
    return lay_out(job, described) || job->loop->count == 0
               ? 0
               : sizeof(int64_t) + job->loop->count * described.problem_size;
}

int launch(const sb_job *job) {
    if (job->loop->count == 0) {
        return cudaSuccess;
    }
    linear_job described;
    const bool resident = lay_out(job, described);
    described.reading = reading_for(job, described.plan);
    described.status = sb_status::of(job);
    described.grid.set(job);
    return resident ? launch_resident(job, described) : launch_streamed(job, described);
}

} // namespace
