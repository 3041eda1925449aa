/* Describes a job for the element kernels, on the host. */
#pragma once

#include "dense.cuh"
#include "job.cuh"

namespace {

/* With fewer blocks than this, a thread takes fewer steps, to keep a large GPU busy. */
constexpr uint64_t ENOUGH_BLOCKS = 1024;

/* Whether every line of the run axis starts on a Philox block. */
bool starts_on_blocks(const sb_job *job) {
    int64_t starts = job->origin;
    for (int axis = 0; axis < job->loop->rank; axis++) {
        starts |= axis == job->loop->run_axis ? 0 : job->loop->axes[axis].stride[SB_SLOT_LOGICAL];
    }
    return !job->shift && starts % SB_PER_BLOCK == 0;
}

/* Here an output of any type has packs, and so has a float32 parameter in either width. */
int pack_size_of(const sb_job *job, int slot, int64_t stride) {
    const auto type = sb_type(job->operands[slot].type);
    const bool has_packs =
        slot == SB_SLOT_OUTPUT || (slot >= SB_SLOT_ARGS + INPUTS && type == SB_FLOAT32);
    return has_packs && stride == sb_type_size(type) ? sb_type_size(type) * SB_PER_BLOCK
                                                     : sb_pack_bytes(job, slot, stride);
}

/* All but the walk. The grid's steps are then Philox blocks. */
void describe(const sb_job *job, element_job &out) {
    const int run_axis = job->loop->run_axis;
    const sb_axis &run = job->loop->axes[run_axis];
    out.ragged = !starts_on_blocks(job);
    out.key = job->key;
    out.tag = job->tag;
    out.origin = job->origin;
    out.type = job->type;
    out.in_place = job->in_place;
    out.run_extent = run.extent;
    out.whole_steps_end = max(run.extent - (SB_PER_BLOCK - 1), int64_t{0});
    out.status = sb_status::of(job);
    out.shift.rank = 0;
    if (job->shift) {
        out.shift = *job->shift;
    }
    out.grid.set(job);
    out.grid.resize(run_axis,
                    sb_divide_up(run.extent + (out.ragged ? SB_PER_BLOCK - 1 : 0), SB_PER_BLOCK));
    for (int slot = 0; slot < SLOTS; slot++) {
        out.run_stride[slot] = slot == SLOT_RUN ? 1 : run.stride[slot];
        out.grid.axes[run_axis].stride[slot] = out.run_stride[slot] * SB_PER_BLOCK;
        out.pack_size[slot] = static_cast<uint8_t>(pack_size_of(job, slot, run.stride[slot]));
    }
}

struct walk {
    int axis;
    uint64_t leap; /* in steps along it */
    uint64_t rounds;
};

/* The fastest axis that is long enough, or else the longest. A leap spans a warp's steps, and is a
 * whole number of Philox blocks in every slot. */
walk choose_walk(const element_job &job, int run_axis, uint64_t rounds) {
    walk best = {run_axis, 1, 1};
    uint64_t faster = 1;
    for (int axis = job.grid.rank - 1; axis >= 0 && best.rounds < rounds; axis--) {
        const auto &along = job.grid.axes[axis];
        const uint64_t unit = axis == run_axis ? 1 : SB_PER_BLOCK;
        const uint64_t leap = sb_divide_up(sb_divide_up(SB_WARP, faster), unit) * unit;
        const uint64_t possible = min(along.steps / leap, rounds);
        if (possible > best.rounds && along.stride[SB_SLOT_KEYS] == 0) {
            best = {axis, leap, possible};
        }
        faster *= along.steps;
    }
    return best;
}

/* Makes the grid one of threads, for all steps but the first `done` of a loop of one axis. Those
 * must be a multiple of a warp's steps at `most_rounds`, which is a power of two. */
void describe_walk(element_job &job, int run_axis, uint64_t done, uint64_t most_rounds) {
    const uint64_t spare = (job.grid.steps - done) / (SB_THREADS * ENOUGH_BLOCKS);
    uint64_t rounds = 1;
    while (rounds <= spare && rounds < most_rounds) {
        rounds *= 2;
    }
    const walk chosen = choose_walk(job, run_axis, rounds);
    auto &along = job.grid.axes[chosen.axis];
    along.stride[SLOT_WALK] = 1;
    job.walk_extent = static_cast<int64_t>(along.steps);
    job.rounds = static_cast<int>(chosen.rounds);
    job.first_thread = done / chosen.rounds;
    for (int slot = 0; slot < SLOTS; slot++) {
        job.leap[slot] = static_cast<int64_t>(chosen.leap) * along.stride[slot];
    }
    if (chosen.rounds > 1) {
        job.grid.split(chosen.axis, chosen.leap * chosen.rounds, chosen.leap);
    }
}

bool is_dense(const sb_job *job, const element_job &described) {
    bool dense = HAS_DENSE && job->loop->rank == 1 && !described.ragged;
    for (int slot = SB_SLOT_OUTPUT; slot < SB_SLOT_ARGS + INPUTS;
         slot = slot == SB_SLOT_OUTPUT ? SB_SLOT_ARGS : slot + 1) {
        const unsigned size =
            WIDE ? described.pack_size[slot] : sb_pack_bytes(job, slot, described.run_stride[slot]);
        dense &= size > 0 && reinterpret_cast<uintptr_t>(job->operands[slot].data) % size == 0 &&
                 job->operands[slot].type == job->type;
    }
    return dense;
}

} // namespace
