/* Describes a job for the element kernels, on the host. */
#pragma once

#include "dense.cuh"
#include "flat.cuh"
#include "strided.cuh"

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

void describe(const sb_job *job, element_job &out) {
    const sb_axis &run = job->loop->axes[job->loop->run_axis];
    out.key = job->key;
    out.tag = job->tag;
    out.origin = job->origin;
    out.type = job->type;
    out.in_place = job->in_place;
    out.status = sb_status::of(job);
    sb_copy_operands(job, out.operands);
    for (int slot = 0; slot < SLOTS; slot++) {
        out.run_stride[slot] = slot == SLOT_RUN ? 1 : run.stride[slot];
        out.pack_size[slot] = static_cast<uint8_t>(pack_size_of(job, slot, run.stride[slot]));
    }
}

/* A power of two, for a thread of a launch with so many steps. */
uint64_t count_rounds(uint64_t steps, uint64_t most_rounds) {
    uint64_t rounds = 1;
    while (rounds <= steps / (SB_THREADS * ENOUGH_BLOCKS) && rounds < most_rounds) {
        rounds *= 2;
    }
    return rounds;
}

/* The steps that come before a carry into the counter's high limb. */
int64_t steps_before_carry(const sb_job *job) {
    return (INT64_C(1) << 32) - static_cast<uint32_t>(job->origin / SB_PER_BLOCK);
}

/* All but the walk. The grid's steps are then Philox blocks. */
void describe_grid(const sb_job *job, strided_job &out) {
    const int run_axis = job->loop->run_axis;
    const sb_axis &run = job->loop->axes[run_axis];
    out.ragged = !starts_on_blocks(job);
    out.run_extent = run.extent;
    out.whole_steps_end = max(run.extent - (SB_PER_BLOCK - 1), int64_t{0});
    out.shift.rank = 0;
    if (job->shift) {
        out.shift = *job->shift;
    }
    out.grid.set(job);
    out.grid.resize(run_axis,
                    sb_divide_up(run.extent + (out.ragged ? SB_PER_BLOCK - 1 : 0), SB_PER_BLOCK));
    for (int slot = 0; slot < SLOTS; slot++) {
        out.grid.axes[run_axis].stride[slot] = out.run_stride[slot] * SB_PER_BLOCK;
    }
}

struct walk {
    int axis;
    uint64_t leap; /* in steps along it */
    uint64_t rounds;
};

/* The fastest axis that is long enough, or else the longest. A leap spans a warp's steps, and is a
 * whole number of Philox blocks in every slot. */
walk choose_walk(const strided_job &job, int run_axis, uint64_t rounds) {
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
void describe_walk(strided_job &job, int run_axis, uint64_t done, uint64_t most_rounds) {
    const walk chosen =
        choose_walk(job, run_axis, count_rounds(job.grid.steps - done, most_rounds));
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

bool has_aligned_packs(const element_job &job, int slot) {
    const unsigned size = job.pack_size[slot];
    return size > 0 && reinterpret_cast<uintptr_t>(job.operands[slot].data) % size == 0;
}

bool is_dense(const sb_job *job, const element_job &described) {
    bool dense = HAS_DENSE && job->loop->rank == 1 && starts_on_blocks(job);
    for (int slot = SB_SLOT_OUTPUT; slot < SB_SLOT_ARGS + INPUTS;
         slot = slot == SB_SLOT_OUTPUT ? SB_SLOT_ARGS : slot + 1) {
        const unsigned size =
            WIDE ? described.pack_size[slot] : sb_pack_bytes(job, slot, described.run_stride[slot]);
        dense &= size > 0 && reinterpret_cast<uintptr_t>(job->operands[slot].data) % size == 0 &&
                 job->operands[slot].type == job->type;
    }
    return dense;
}

/* Returns whether the slot's offsets fit the flat kernel. */
bool describe_flat_slot(const sb_axis &run, const sb_axis &rows, int slot, flat_job &out) {
    sb_operand &operand = out.operands[slot];
    if (!operand.has_domain) {
        operand.low = operand.low32 = -INFINITY;
        operand.high = operand.high32 = INFINITY;
    }
    if (slot >= SB_SLOT_OUTPUT) {
        out.dense &= !operand.data || has_aligned_packs(out, slot);
        out.own_type &= operand.data ? operand.type == SB_OWN_TYPE : operand.type != SB_UINT64;
    }
    const int unit_bits = operand.data ? __builtin_ctz(sb_type_size(sb_type(operand.type))) : 0;
    const int64_t stride = run.stride[slot] >> unit_bits,
                  row_stride = rows.stride[slot] >> unit_bits;
    const int64_t gap = rows.extent > 1 ? row_stride - stride * run.extent : 0;
    out.slots[slot] = {static_cast<uint32_t>(stride), static_cast<uint32_t>(gap), unit_bits};
    return llabs(stride) * (run.extent - 1) + llabs(row_stride) * (rows.extent - 1) <= INT32_MAX;
}

/* Returns whether the flat kernel can take the job, and is the quicker one. It is for dense
 * tensors, for an output with holes, and for rows that would waste much of their Philox blocks. */
bool describe_flat(const sb_job *job, flat_job &out) {
    static constexpr sb_axis ONE_ROW = {1};
    const sb_loop &loop = *job->loop;
    if (!HAS_FLAT || loop.rank > 2 || job->shift || job->origin % SB_PER_BLOCK != 0 ||
        loop.count > min(steps_before_carry(job) * SB_PER_BLOCK, int64_t{INT32_MAX})) {
        return false;
    }
    const sb_axis &run = loop.axes[loop.run_axis];
    const sb_axis &rows = loop.rank == 1 ? ONE_ROW : loop.axes[1 - loop.run_axis];
    out.dense = loop.rank == 1;
    out.own_type = true;
    for (int slot = 0; slot < SLOTS; slot++) {
        if (!describe_flat_slot(run, rows, slot, out)) {
            return false;
        }
    }
    out.count = static_cast<uint32_t>(loop.count);
    out.rounds = static_cast<uint32_t>(count_rounds(loop.count / SB_PER_BLOCK, FLAT_ROUNDS));
    /* Granlund and Montgomery (1994), "Division by invariant integers using multiplication". */
    out.shift = 63 - __builtin_clzll(2 * run.extent - 1);
    out.reciprocal =
        static_cast<uint32_t>(sb_divide_up(uint64_t{1} << (31 + out.shift), run.extent));
    const bool one_stream = rows.stride[SB_SLOT_KEYS] == 0 && out.slots[SB_SLOT_LOGICAL].gap == 0;
    const bool short_rows = run.extent < 2 * SB_PER_BLOCK && run.extent % SB_PER_BLOCK != 0;
    const bool has_holes = loop.rank == 1 && out.pack_size[SB_SLOT_OUTPUT] == 0;
    return one_stream && (out.dense || short_rows || has_holes);
}

} // namespace
