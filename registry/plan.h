/* A checked call without its pointers, and the kernel that will run it. */
#pragma once

#include "context.h"
#include "shape/signature.h"

struct sb_plan {
    sb_context *context;
    const sb_backend *backend;
    const sb_kernel *kernel;
    size_t workspace_size;
    uint64_t check;
    bool has_region;
    sb_signature signature;
    sb_loop loop;
    sb_job job; /* each run fills in a copy */
};

static inline bool sb_is_written(int slot) {
    return slot == SB_SLOT_STATUS || sb_is_output(slot);
}

/* The bytes of a job that are in use. */
static inline size_t sb_job_size(const sb_signature *signature) {
    return offsetof(sb_job, operands) + (size_t)signature->slot_count * sizeof(sb_operand);
}

/* Expects the float mode of lanes/float_mode.h. */
sb_code sb_plan_init(sb_context *context, const sb_op *op, const sb_call *call, sb_plan *plan);
