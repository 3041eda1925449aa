#include "loop.h"

#include <stdlib.h>

void sb_loop_start(sb_loop *loop, const sb_shape *space) {
    loop->rank = space->rank;
    loop->count = 1;
    for (int axis = space->rank - 1; axis >= 0; axis--) {
        loop->axes[axis] = (sb_axis){space->extents[axis], {[SB_SLOT_INDEX] = loop->count}};
        loop->count *= space->extents[axis];
    }
}

static bool continues(const sb_axis *outer, const sb_axis *inner) {
    for (int slot = 0; slot < SB_MAX_SLOTS; slot++) {
        if (outer->stride[slot] != inner->stride[slot] * inner->extent) {
            return false;
        }
    }
    return true;
}

/* An axis for a loop that lacks a suitable one. */
static void append_single_step(sb_loop *loop, int64_t extent) {
    loop->axes[loop->rank++] = (sb_axis){extent, {[SB_SLOT_LOGICAL] = 1, [SB_SLOT_INDEX] = 1}};
}

void sb_loop_merge(sb_loop *loop) {
    int rank = 0;
    for (int axis = 0; axis < loop->rank && loop->count > 0; axis++) {
        sb_axis next = loop->axes[axis];
        if (next.extent == 1) {
            continue;
        }
        if (rank > 0 && continues(&loop->axes[rank - 1], &next)) {
            next.extent *= loop->axes[--rank].extent;
        }
        loop->axes[rank++] = next;
    }
    loop->rank = rank;
    if (rank == 0) {
        append_single_step(loop, loop->count);
    }
    loop->run_axis = loop->rank - 1;
}

void sb_loop_order_for_elements(sb_loop *loop, bool keyed) {
    const sb_axis *last = &loop->axes[loop->rank - 1];
    const int sorted = loop->rank;
    if (keyed && (last->stride[SB_SLOT_LOGICAL] != 1 || last->stride[SB_SLOT_KEYS] != 0)) {
        append_single_step(loop, 1);
    }
    loop->run_axis = loop->rank - 1;
    for (int next = 1; next < sorted; next++) {
        for (int at = next; at > 0 && llabs(loop->axes[at].stride[SB_SLOT_OUTPUT]) >
                                          llabs(loop->axes[at - 1].stride[SB_SLOT_OUTPUT]);
             at--) {
            const sb_axis moved = loop->axes[at];
            loop->axes[at] = loop->axes[at - 1];
            loop->axes[at - 1] = moved;
            loop->run_axis -= loop->run_axis == at;
        }
    }
}
