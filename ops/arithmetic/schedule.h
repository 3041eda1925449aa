/* The schedule of a sum. An output's terms are numbered in row-major order, and are added in
 * neighbouring pairs, level by level, with zeros past the last. Then adding +0 makes a zero
 * positive.
 *
 * Any aligned group of 2^k terms is a branch of that tree. So a pass adds up groups of whatever
 * size suits the backend and the layout, and the next pass adds up their sums in the same way.
 *
 * Before including this, a kernel defines SB_OP as its name, and:
 *
 *   void describe_sum(const sb_job *job, sb_sum_axes *axes); */
#pragma once

#include "sum_pass.h"

/* A backend's header has these two:
 *
 *   int64_t group_size(const sb_sum_pass *pass);     a power of two; 2 or more for several terms
 *   int run_pass(const sb_job *job, const sb_sum_pass *pass, sb_runner runner); */
#include SB_BY_BACKEND("cpu/sums.h", "cuda/sums.cuh")

/* The outputs may come in any order, so the axis whose terms lie nearest together goes last. */
static void start_pass(const sb_job *job, sb_sum_pass *pass) {
    sb_sum_axes axes;
    axes.output_rank = 0;
    sb_start_space(&axes.terms);
    describe_sum(job, &axes);
    pass->terms = axes.terms;
    sb_start_space(&pass->outputs);
    for (int left = axes.output_rank; left > 0; left--) {
        int widest = 0;
        for (int i = 1; i < left; i++) {
            widest = step_of(&axes, i) > step_of(&axes, widest) ? i : widest;
        }
        sb_extend_space(&pass->outputs, axes.extents[widest], axes.strides[widest].from,
                        axes.strides[widest].to);
        axes.extents[widest] = axes.extents[left - 1];
        axes.strides[widest] = axes.strides[left - 1];
    }
    pass->from = job->operands[SB_SLOT_ARGS].data;
    pass->from_type = (sb_type)job->operands[SB_SLOT_ARGS].type;
}

/* The same outputs, where one tensor is dense with `stride` bytes between them. */
static sb_space with_dense(sb_space outputs, bool is_source, int64_t stride) {
    for (int axis = outputs.rank - 1; axis >= 0; axis--) {
        *(is_source ? &outputs.strides[axis].from : &outputs.strides[axis].to) = stride;
        stride *= outputs.extents[axis];
    }
    return outputs;
}

/* Runs the passes if `runs`. Each but the last leaves its sums in the workspace, after `*used`. */
static int make_passes(const sb_job *job, bool runs, sb_runner runner, size_t *used) {
    sb_sum_pass pass;
    start_pass(job, &pass);
    const int64_t size = sizeof(sb_scalar);
    while (pass.outputs.count > 0) {
        const sb_space outputs = pass.outputs;
        pass.group = group_size(&pass);
        pass.groups = pass.terms.count > 0 ? (pass.terms.count - 1) / pass.group + 1 : 1;
        if (pass.groups == 1) {
            pass.to = job->operands[SB_SLOT_OUTPUT].data;
            pass.to_type = (sb_type)job->type;
            pass.group_stride = 0;
            return runs ? run_pass(job, &pass, runner) : 0;
        }
        const bool across = sb_sums_across(&pass);
        const int64_t output_stride = across ? size : pass.groups * size;
        pass.to = runs ? (char *)job->workspace + *used : NULL;
        pass.to_type = SB_SUM_TYPE;
        pass.group_stride = across ? outputs.count * size : size;
        pass.outputs = with_dense(outputs, false, output_stride);
        *used += (size_t)(outputs.count * pass.groups * size + 15) / 16 * 16;
        const int error = runs ? run_pass(job, &pass, runner) : 0;
        if (error) {
            return error;
        }
        pass.from = pass.to;
        pass.from_type = SB_SUM_TYPE;
        pass.outputs = with_dense(outputs, true, output_stride);
        sb_start_space(&pass.terms);
        sb_extend_space(&pass.terms, pass.groups, pass.group_stride, 0);
    }
    return 0;
}

static size_t workspace_size(const sb_job *job) {
    size_t used = 0;
    make_passes(job, false, NULL, &used);
    return used;
}

/* Each backend uses one of these two. */
static inline int launch(const sb_job *job) {
    size_t used = 0;
    return make_passes(job, true, NULL, &used);
}

static inline sb_code run(const sb_job *job, sb_runner runner) {
    size_t used = 0;
    return (sb_code)make_passes(job, true, runner, &used);
}

#include SB_DRIVER(shaped)
