/* The kernel of shuffle and of its backward op, which define SB_OP first. Slice j of the shuffled
 * tensor is the slice of x that an order has at j. */
#pragma once

#include "../gather.h"
#include "../order.h"
#include "params.h"

#include SB_BY_BACKEND("../cpu/gather.h", "../cuda/gather.cuh")
#include SB_BY_BACKEND("../cpu/order.h", "../cuda/order.cuh")

static int axis_of(const sb_job *job) {
    return (int)job->operands[SB_SLOT_ARGS + AXIS].scalar.words[0];
}

static size_t size_selection(const sb_job *job) {
    sb_subjob order;
    const size_t picks =
        sb_plan_picks(&order, job, job->inner[SB_SLOT_PICKED].extents[axis_of(job)]);
    return picks + sb_order_size(&order.job);
}

static int run_selection(const sb_job *job, sb_runner runner) {
    const sb_inner *x = &job->inner[SB_SLOT_PICKED], *out = &job->inner[SB_SLOT_IN_ORDER];
    const int shuffled = axis_of(job);
    const int64_t n = x->extents[shuffled];
    sb_subjob order;
    sb_start_picks(&order, job, n);
    sb_gather gather;
    sb_start_gather(&gather, job, n, n, x->strides[shuffled]);
    for (int axis = 0; axis < x->rank; axis++) {
        sb_gather_along(&gather, x->extents[axis], axis == shuffled,
                        axis == shuffled ? 0 : x->strides[axis], out->strides[axis]);
    }
    const int error = sb_run_order(&order.job, runner);
    return error ? error : sb_run_gather(&gather, runner);
}

#include "../schedule.h"
