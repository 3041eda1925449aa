/* The types that both backends give a phase; schedule.h has the contract. */
#pragma once

#include "kernel/drivers/labels.h"
#include "kernel/drivers/register.h"

/* The positions of the parameters that all phases share. A kernel's own come before them. */
enum { HALO = 11, PARTIALS, SHARD_PEAKS, FIRST_CLASS, CLASSES };

/* Columns are read in groups of four quarters, as in kernel/drivers/rows.h. */
enum { QUARTER = 32, GROUP = 4 * QUARTER, CORE_RANK = 3 };

/* What runs a phase on a GPU. With ONE_TEAM, a single block walks over all the rows itself. */
typedef enum { TEAM_PER_ROW, THREAD_PER_ROW, ONE_TEAM } phase_kind;

/* The position at which a kernel expects the parameter of this name. */
typedef struct {
    int place;
    const char *name;
} named_place;

/* Evenly spaced elements of a tensor. */
typedef struct {
    char *data;
    int64_t stride;
    int type, count;
} strip;

/* A missing tensor has the extents 0, and a missing axis the extent 1. */
typedef struct {
    int64_t extents[CORE_RANK], strides[CORE_RANK];
} core_axes;

/* What a phase knows of its call, other than the operands. */
typedef struct {
    sb_key key;
    uint64_t tag;
    int64_t origin, rows;
    int type;
    sb_shift shift; /* of rank 0 where there is none */
    core_axes axes[SB_MAX_SLOTS];
} phase_call;

/* A job whose parameters have been moved to the positions that the kernel expects. So the phases of
 * an op can share its set-up code, although each takes only some of its arguments. */
typedef struct {
    sb_job job;
    sb_loop loop;
    phase_call call;
} placed_job;

static inline void move_slot(const sb_job *job, int from, int to, placed_job *placed) {
    const sb_inner *inner = &job->inner[from];
    placed->job.operands[to] = job->operands[from];
    for (int axis = 0; axis < job->loop->rank; axis++) {
        placed->loop.axes[axis].stride[to] = job->loop->axes[axis].stride[from];
    }
    for (int axis = 0; axis < CORE_RANK && job->operands[from].kind == SB_TENSOR; axis++) {
        placed->call.axes[to].extents[axis] = axis < inner->rank ? inner->extents[axis] : 1;
        placed->call.axes[to].strides[axis] = axis < inner->rank ? inner->strides[axis] : 0;
    }
}

static inline void place_params(const sb_job *job, const named_place *places, int count,
                                placed_job *placed) {
    for (int i = 0; i < count; i++) {
        for (int param = 0; job->op->params[param]; param++) {
            if (strcmp(job->op->params[param]->name, places[i].name) == 0) {
                move_slot(job, SB_SLOT_ARGS + param, SB_SLOT_ARGS + places[i].place, placed);
            }
        }
    }
}

static inline void place_job(const sb_job *job, const named_place *places, int count,
                             placed_job *placed) {
    static const named_place shared[] = {{HALO, "halo"},
                                         {PARTIALS, "partials"},
                                         {SHARD_PEAKS, "peaks"},
                                         {FIRST_CLASS, "first_class"},
                                         {CLASSES, "classes"}};
    memset(placed, 0, sizeof *placed);
    placed->job.loop = &placed->loop;
    placed->loop.rank = job->loop->rank;
    placed->loop.count = placed->call.rows = job->loop->count;
    for (int axis = 0; axis < job->loop->rank; axis++) {
        placed->loop.axes[axis].extent = job->loop->axes[axis].extent;
    }
    for (int slot = 0; slot < SB_SLOT_ARGS; slot++) {
        move_slot(job, slot, slot, placed);
    }
    place_params(job, shared, SB_COUNT(shared), placed);
    place_params(job, places, count, placed);
    placed->call.key = job->key;
    placed->call.tag = job->tag;
    placed->call.origin = job->origin;
    placed->call.type = job->type;
    if (job->shift) {
        placed->call.shift = *job->shift;
    }
}

SB_INLINE int least_of(int64_t a, int64_t b) {
    return (int)(a < b ? a : b);
}

#define REGISTER_PHASE(op, entry)                                                                  \
    static const sb_kernel kernel_of_##op = {sizeof(sb_kernel), #op,     1,        SB_FORM_SHAPED, \
                                             SB_KERNEL_TARGET,  SB_BITS, &(entry), 0};             \
    SB_LIST_ENTRY(sb_kernels, sb_kernel, kernel_of_##op)
