/* schedule.h has the order of the additions. */
#include "../axes.h"
#include "../sum_pass.h"
#include "params.h"

#define SB_OP "sum"

static void describe_sum(const sb_job *job, sb_sum_axes *axes) {
    const sb_inner *x = &job->inner[SB_SLOT_ARGS + X], *out = &job->inner[SB_SLOT_OUTPUT];
    const bool keeps = job->operands[SB_SLOT_ARGS + KEEPDIMS].scalar.words[0];
    for (int i = 0; i < job->loop->rank; i++) {
        const sb_axis *axis = &job->loop->axes[i];
        sb_add_output_axis(axes, axis->extent, axis->stride[SB_SLOT_ARGS + X],
                           axis->stride[SB_SLOT_OUTPUT]);
    }
    const int64_t summed = named_axes(&job->inner[SB_SLOT_ARGS + AXIS],
                                      job->operands[SB_SLOT_ARGS + AXIS].kind != SB_NONE, x->rank);
    for (int axis = 0, written = 0; axis < x->rank; axis++) {
        if (summed >> axis & 1) {
            sb_extend_space(&axes->terms, x->extents[axis], x->strides[axis], 0);
            written += keeps;
        } else {
            sb_add_output_axis(axes, x->extents[axis], x->strides[axis], out->strides[written++]);
        }
    }
}

#include "../schedule.h"
