/* Each element of the result is a sum of one term. */
#include "../axes.h"
#include "../sum_pass.h"
#include "params.h"

#define SB_OP "sum_backward"

static void describe_sum(const sb_job *job, sb_sum_axes *axes) {
    const sb_inner *grad = &job->inner[SB_SLOT_ARGS + GRAD], *out = &job->inner[SB_SLOT_OUTPUT];
    const bool keeps = job->operands[SB_SLOT_ARGS + KEEPDIMS].scalar.words[0];
    const int64_t summed =
        named_axes(&job->inner[SB_SLOT_ARGS + AXIS],
                   job->operands[SB_SLOT_ARGS + AXIS].kind != SB_NONE, out->rank);
    for (int axis = 0, read = 0; axis < out->rank; axis++) {
        const bool is_summed = summed >> axis & 1;
        sb_add_output_axis(axes, out->extents[axis], is_summed ? 0 : grad->strides[read],
                           out->strides[axis]);
        read += keeps || !is_summed;
    }
}

#include "../schedule.h"
