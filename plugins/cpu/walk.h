/* Steps through a loop in order, keeping every slot's offset. */
#pragma once

#include <samebits/job.h>

typedef struct sb_walk {
    const sb_loop *loop;
    int slots;
    int64_t piece; /* a step along the run axis covers this many elements */
    int64_t position[SB_MAX_RANK + 1];
    int64_t offset[SB_MAX_SLOTS];
} sb_walk;

static inline int64_t sb_steps_along(const sb_loop *loop, int axis, int64_t piece) {
    const int64_t extent = loop->axes[axis].extent;
    return axis != loop->run_axis ? extent
           : extent <= piece      ? extent > 0
                                  : (extent - 1) / piece + 1;
}

static inline int64_t sb_walk_length(const sb_loop *loop, int64_t piece) {
    int64_t steps = 1;
    for (int axis = 0; axis < loop->rank; axis++) {
        steps *= sb_steps_along(loop, axis, piece);
    }
    return steps;
}

static inline void sb_walk_move(sb_walk *walk, int axis, int64_t by) {
    walk->position[axis] += by;
    for (int slot = 0; slot < walk->slots; slot++) {
        walk->offset[slot] += by * walk->loop->axes[axis].stride[slot];
    }
}

static inline void sb_walk_start(sb_walk *walk, const sb_job *job, int64_t piece, int64_t step) {
    const sb_loop *loop = job->loop;
    walk->loop = loop;
    walk->slots = job->slot_count;
    walk->piece = piece;
    for (int slot = 0; slot < SB_MAX_SLOTS; slot++) {
        walk->offset[slot] = 0;
    }
    for (int axis = loop->rank - 1; axis >= 0; axis--) {
        walk->position[axis] = 0;
        if (step > 0) {
            const int64_t steps = sb_steps_along(loop, axis, piece);
            sb_walk_move(walk, axis, step % steps * (axis == loop->run_axis ? piece : 1));
            step /= steps;
        }
    }
}

static inline void sb_walk_next(sb_walk *walk) {
    for (int axis = walk->loop->rank - 1; axis >= 0; axis--) {
        const int64_t by = axis == walk->loop->run_axis ? walk->piece : 1;
        if (walk->position[axis] + by < walk->loop->axes[axis].extent) {
            sb_walk_move(walk, axis, by);
            return;
        }
        sb_walk_move(walk, axis, -walk->position[axis]);
    }
}
