/* What random_crop shares with its backward op. Along each axis the window starts at a uniform one
 * of the places where it fits. Element 0 draws that for the last axis, element 1 for the one
 * before. */
#pragma once

#include "../bounded.h"
#include "../gather.h"

#include SB_BY_BACKEND("../cpu/gather.h", "../cuda/gather.cuh")

/* A pick is the offset of a window in memory, from the lowest one, in grains: a power of two that
 * tells the gather how all windows are aligned. */
typedef struct {
    int rank;
    int64_t grain, lowest;                             /* in bytes */
    int64_t places[SB_MAX_RANK], strides[SB_MAX_RANK]; /* last axis first */
} setup;

SB_INLINE int64_t pick_of(const setup *windows, sb_key key) {
    int64_t offset = -windows->lowest;
    for (int back = 0; back < windows->rank; back++) {
        if (windows->places[back] > 1) {
            const uint64_t word = sb_one_word(key, (uint64_t)back);
            offset +=
                bounded(key, (uint64_t)back, word, windows->places[back]) * windows->strides[back];
        }
    }
    return offset / windows->grain;
}

#include SB_BY_BACKEND("../cpu/keyed_picks.h", "../cuda/keyed_picks.cuh")

static void find_windows(const sb_inner *x, const sb_inner *out, setup *windows) {
    int64_t moves = SB_CACHE_LINE;
    windows->rank = x->rank;
    windows->lowest = 0;
    for (int back = 0; back < x->rank; back++) {
        const int axis = x->rank - 1 - back;
        const int64_t slack = x->extents[axis] - out->extents[axis];
        windows->places[back] = slack + 1;
        windows->strides[back] = x->strides[axis];
        windows->lowest += sb_lesser(slack * x->strides[axis], 0);
        moves |= slack > 0 ? x->strides[axis] : 0;
    }
    windows->grain = moves & -moves;
}

static size_t size_selection(const sb_job *job) {
    return (size_t)job->loop->count * sizeof(int64_t);
}

static int copy_windows(const sb_job *job, sb_runner runner) {
    const sb_inner *x = &job->inner[SB_SLOT_PICKED], *out = &job->inner[SB_SLOT_IN_ORDER];
    setup windows;
    find_windows(x, out, &windows);
    sb_gather gather;
    sb_start_gather(&gather, job, 1, INT64_MAX, windows.grain);
    gather.copy.from += windows.lowest;
    for (int axis = 0; axis < x->rank; axis++) {
        sb_gather_along(&gather, out->extents[axis], 0, x->strides[axis], out->strides[axis]);
    }
    const int error = sb_run_keyed_picks(job, &windows, runner);
    return error ? error : sb_run_gather(&gather, runner);
}
