/* A checked call without its pointers, and the kernel that will run it. */
#pragma once

#include "call.h"
#include "context.h"

struct sb_plan {
    sb_context *context;
    const sb_backend *backend;
    const sb_kernel *kernel;
    size_t workspace_size;
    uint64_t check;
    bool has_region;
    sb_signature signature;
    sb_loop loop;
    sb_job job; /* a run fills in a copy, unless the plan serves that run alone */
};

static inline bool sb_is_written(int slot) {
    return slot == SB_SLOT_STATUS || sb_is_output(slot);
}

/* The bytes of a job that are in use. */
static inline size_t sb_job_size(const sb_signature *signature) {
    return offsetof(sb_job, operands) + (size_t)signature->slot_count * sizeof(sb_operand);
}

/* Expects SB_IN_FLOAT_MODE. */
sb_code sb_plan_init(sb_context *context, const sb_op *op, const sb_call *call, sb_plan *plan);
/* Host memory, to be freed. */
sb_code sb_new_workspace(const sb_op *op, size_t size, void **workspace);
