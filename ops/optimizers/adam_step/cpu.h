/* adam_step on the CPU, in tiles along the last axis. */
#pragma once

#include "plugins/cpu/arrays/lines.h"
#include "plugins/cpu/walk.h"
#include "step.h"

enum { TILE = 2048 / sizeof(sb_scalar) };

SB_INLINE void step_register(const factors *by, const sb_scalar *const *from, sb_scalar *const *to,
                             const char *const *next, const int64_t *strides, int at, int lanes) {
    sb_real values[INPUTS];
    SB_UNROLL
    for (int i = 0; i < INPUTS; i++) {
        values[i] = sb_load_first(from[i] + at, lanes);
        __builtin_prefetch(next[i] + at * strides[i]);
    }
    take_step(by, values);
    SB_UNROLL
    for (int i = 0; i < OUTPUTS; i++) {
        sb_store_some(to[i] + at, lanes, values[i]);
    }
}

static void step_tile(const sb_job *job, const int64_t *offsets, int count, factors by) {
    const int64_t *strides = job->loop->axes[job->loop->run_axis].stride;
    SB_CACHE_ALIGNED sb_scalar staged[INPUTS][TILE];
    const sb_scalar *from[INPUTS];
    sb_scalar *to[OUTPUTS];
    const char *next[INPUTS]; /* tile, which is fetched meanwhile */
    int64_t steps[INPUTS];
    for (int i = 0, slot = SB_SLOT_ARGS; i < INPUTS; i++, slot++) {
        const sb_operand *input = &job->operands[slot];
        from[i] =
            sb_line_at(input->type, input->data + offsets[slot], strides[slot], count, staged[i]);
        steps[i] = strides[slot];
        next[i] = input->data + offsets[slot] + count * steps[i];
    }
    for (int i = 0, slot = SB_SLOT_OUTPUT; i < OUTPUTS; i++, slot++) {
        const sb_operand *output = &job->operands[slot];
        const bool direct = sb_is_plain_line(output->type, strides[slot]);
        to[i] = direct ? (sb_scalar *)(output->data + offsets[slot]) : staged[i];
    }
    SB_EACH_REGISTER(count, step_register, &by, from, to, next, steps);
    for (int i = 0, slot = SB_SLOT_OUTPUT; i < OUTPUTS; i++, slot++) {
        if (to[i] == staged[i]) {
            sb_stage_out(&job->operands[slot], offsets[slot], strides[slot], count, to[i]);
        }
    }
}

static int tile_length(const sb_job *job) {
    return shares_factors(&job->loop->axes[job->loop->run_axis]) ? TILE : 1;
}

static void step_tiles(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const sb_job *job = data;
    const int axis = job->loop->run_axis, length = tile_length(job);
    bool varies = false;
    for (int i = 0; i < job->loop->rank; i++) {
        varies |= !shares_factors(&job->loop->axes[i]);
    }
    sb_walk walk;
    (void)task, (void)bad;
    sb_walk_start(&walk, job, length, begin);
    factors by = factors_at(job->operands, walk.offset);
    for (; begin < end; begin++, sb_walk_next(&walk)) {
        by = varies ? factors_at(job->operands, walk.offset) : by;
        step_tile(job, walk.offset,
                  sb_fewer(job->loop->axes[axis].extent - walk.position[axis], length), by);
    }
}

static size_t workspace_size(const sb_job *job) {
    (void)job;
    return 0;
}

static sb_code run(const sb_job *job, sb_range_runner *run_ranges) {
    enum { TILE_COST = 32 };
    const int length = tile_length(job);
    const int64_t cost = sb_fewer(job->loop->axes[job->loop->run_axis].extent, length) + TILE_COST;
    run_ranges(job, sb_walk_length(job->loop, length), cost, step_tiles, (void *)job);
    return SB_OK;
}
