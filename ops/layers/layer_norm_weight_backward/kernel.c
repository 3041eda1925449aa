/* Both gradients from one read of grad and x. Each has the bits that the op sum would give. */
#include "params.h"
#include "pass.h"

#define SB_OP "layer_norm_weight_backward"

#include SB_BY_BACKEND("cpu.h", "cuda.cuh")

static column_tensor tensor_in(const sb_job *job, int slot) {
    const sb_operand *operand = &job->operands[slot];
    const column_tensor tensor = {(sb_type)operand->type, operand->data, operand->last_stride};
    return tensor;
}

/* The rows of a parameter and of the next one. */
static void describe_rows(const sb_job *job, int param, column_tensor tensors[2], sb_space *rows) {
    const sb_inner *both = &job->inner[SB_SLOT_ARGS + param];
    sb_start_space(rows);
    for (int axis = 0; axis < job->inner[SB_SLOT_ARGS + MEAN].rank; axis++) {
        sb_extend_space(rows, both[0].extents[axis], both[0].strides[axis], both[1].strides[axis]);
    }
    tensors[0] = tensor_in(job, SB_SLOT_ARGS + param);
    tensors[1] = tensor_in(job, SB_SLOT_ARGS + param + 1);
}

/* Runs the passes if `runs`. Each but the last leaves its sums in the workspace, after `*used`. */
static int make_passes(const sb_job *job, bool runs, pass_runner runner, size_t *used) {
    column_pass pass;
    describe_rows(job, GRAD, pass.from, &pass.rows);
    describe_rows(job, MEAN, pass.stats, &pass.stat_rows);
    pass.columns = job->inner[SB_SLOT_OUTPUT].extents[0];
    const int64_t line = pass.columns * (int64_t)sizeof(sb_scalar);
    pass.group_stride = 2 * line;
    for (pass.is_first = true; pass.columns > 0; pass.is_first = false) {
        pass.groups = pass.rows.count > 0 ? (pass.rows.count - 1) / GROUP + 1 : 1;
        if (pass.groups == 1) {
            pass.to[OF_WEIGHT] = tensor_in(job, SB_SLOT_OUTPUT);
            pass.to[OF_BIAS] = tensor_in(job, SB_SLOT_OUTPUT + 1);
            return runs ? run_pass(job, &pass, runner) : 0;
        }
        for (int i = 0; i < 2; i++) {
            const column_tensor sums = {SB_BY_WIDTH(SB_FLOAT32, SB_FLOAT64),
                                        runs ? (char *)job->workspace + *used + i * line : NULL,
                                        sizeof(sb_scalar)};
            pass.to[i] = sums;
        }
        *used += (size_t)(pass.groups * pass.group_stride);
        const int error = runs ? run_pass(job, &pass, runner) : 0;
        if (error) {
            return error;
        }
        memcpy(pass.from, pass.to, sizeof pass.from);
        sb_start_space(&pass.rows);
        sb_extend_space(&pass.rows, pass.groups, pass.group_stride, pass.group_stride);
    }
    return 0;
}

static size_t workspace_size(const sb_job *job) {
    size_t used = 0;
    make_passes(job, false, NULL, &used);
    return used;
}

/* Each backend uses one of these two. */
__attribute__((unused)) static int launch(const sb_job *job) {
    size_t used = 0;
    return make_passes(job, true, NULL, &used);
}

__attribute__((unused)) static sb_code run(const sb_job *job, pass_runner runner) {
    size_t used = 0;
    return (sb_code)make_passes(job, true, runner, &used);
}

#include SB_DRIVER(shaped)
