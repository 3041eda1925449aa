/* The gather: copies elements of a job's first argument to its output, bit for bit. Each comes from
 * its place along the gather's axes, moved by its pick. Picks are int64, at the start of the
 * workspace; one outside [0, limit) gives bad values.
 *
 *   int sb_run_gather(sb_gather *gather, sb_runner runner);
 *
 * A backward op defines SB_SCATTERS as 1 first. Then the two tensors change roles, and each element
 * is copied the other way: from the first argument to its picked place in the output. */
#pragma once

#include "picks.h"

#ifndef SB_SCATTERS
#define SB_SCATTERS 0
#endif

/* The job's slots for the tensor that picks move in, and for the other. */
enum {
    SB_SLOT_PICKED = SB_SCATTERS ? SB_SLOT_OUTPUT : SB_SLOT_ARGS,
    SB_SLOT_IN_ORDER = SB_SCATTERS ? SB_SLOT_ARGS : SB_SLOT_OUTPUT
};

/* The slots of a gather's loop: an index among the picks, and two offsets in bytes. */
enum { SB_GATHER_PICK, SB_GATHER_FROM, SB_GATHER_TO, SB_GATHER_SLOTS };

typedef struct {
    char *from, *to;
    const int64_t *picks;
    uint64_t limit;      /* with 0, no pick is read, and all that is written is `bad` */
    int64_t pick_stride; /* in bytes of the source */
    uint64_t bad;        /* the bad value, repeated */
} sb_copy;

typedef struct {
    sb_copy copy;
    int64_t unit; /* the bytes that a step of the loop copies */
    sb_subjob steps;
} sb_gather;

/* Keeps the axes in the order of the output's memory. */
static inline void sb_gather_along(sb_gather *gather, int64_t extent, int64_t pick, int64_t from,
                                   int64_t to) {
    sb_loop *loop = &gather->steps.loop;
    const sb_axis axis = {extent, {pick, from, to}};
    if (extent == 1) {
        return;
    }
    sb_append_axis(loop, &axis);
    for (int at = loop->rank - 1;
         at > 0 && __builtin_llabs(loop->axes[at - 1].stride[SB_GATHER_TO]) < __builtin_llabs(to);
         at--) {
        loop->axes[at] = loop->axes[at - 1];
        loop->axes[at - 1] = axis;
    }
}

/* Starts with the axes of the job's loop, each of whose steps has `picks_each` picks. */
static inline void sb_start_gather(sb_gather *gather, const sb_job *job, int64_t picks_each,
                                   int64_t limit, int64_t pick_stride) {
    const sb_type type = (sb_type)job->type;
    const uint64_t ones = UINT64_MAX >> (64 - 8 * sb_type_size(type));
    const uint64_t bad = type == SB_BOOL ? 0 : type >= SB_FLOAT16 ? ones >> 1 : ones;
    const sb_copy copy = {job->operands[SB_SLOT_PICKED].data,
                          job->operands[SB_SLOT_IN_ORDER].data,
                          (const int64_t *)job->workspace,
                          (uint64_t)limit,
                          pick_stride,
                          UINT64_MAX / ones * bad};
    gather->copy = copy;
    gather->unit = sb_type_size(type);
    sb_start_subjob(&gather->steps, job);
    gather->steps.job.slot_count = SB_GATHER_SLOTS;
    for (int i = 0; i < job->loop->rank; i++) {
        const sb_axis *axis = &job->loop->axes[i];
        sb_gather_along(gather, axis->extent, axis->stride[SB_SLOT_INDEX] * picks_each,
                        axis->stride[SB_SLOT_PICKED], axis->stride[SB_SLOT_IN_ORDER]);
    }
}

/* Merges what axes it can, and grows the unit to the longest run of bytes. May leave no axis. */
static inline void sb_merge_gather(sb_gather *gather) {
    sb_loop *loop = &gather->steps.loop;
    int rank = 0;
    for (int i = 0; i < loop->rank; i++) {
        sb_axis next = loop->axes[i];
        bool continues = rank > 0;
        for (int slot = 0; continues && slot < SB_GATHER_SLOTS; slot++) {
            continues = loop->axes[rank - 1].stride[slot] == next.stride[slot] * next.extent;
        }
        next.extent *= continues ? loop->axes[--rank].extent : 1;
        loop->axes[rank++] = next;
    }
    const sb_axis *last = rank > 0 ? &loop->axes[rank - 1] : NULL;
    if (last && last->stride[SB_GATHER_PICK] == 0 && last->stride[SB_GATHER_FROM] == gather->unit &&
        last->stride[SB_GATHER_TO] == gather->unit) {
        gather->unit *= last->extent;
        loop->count /= last->extent;
        rank--;
    }
    loop->rank = rank;
    loop->run_axis = rank - 1;
}
