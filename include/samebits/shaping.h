/* What an op's rule sees: one problem of the call's batch. */
#ifndef SAMEBITS_SHAPING_H
#define SAMEBITS_SHAPING_H

#include "job.h"

/* A core axis of an output whose axes are "*". */
typedef struct sb_ruled_axis {
    int32_t param; /* a tensor or a list of sizes; -1 for a constant */
    int64_t index; /* among that one's core axes or sizes; or the constant */
} sb_ruled_axis;

typedef struct sb_problem_output {
    sb_type type; /* only that of an SB_OUTPUT_TYPED output may change */
    int32_t rank; /* starts as 0 */
    sb_ruled_axis axes[SB_MAX_RANK];
} sb_problem_output;

typedef struct sb_shaping {
    size_t struct_size;
    sb_type type; /* of the call */
    /* By parameter. The rule may read no tensor's data, and no scalar but through `options`. */
    const sb_value *args;
    const sb_inner *inner;
    const int64_t *options; /* each count, flag, choice and axis; -1 for a count left out */
    int64_t full_count;     /* as in sb_job */
    sb_problem_output outputs[SB_MAX_OUTPUTS];
} sb_shaping;

/* Appends an axis that follows an argument's, so that a host can keep its extent symbolic. */
static inline void sb_follow_axis(sb_problem_output *output, int param, int index) {
    output->axes[output->rank++] = (sb_ruled_axis){param, index};
}

static inline void sb_constant_axis(sb_problem_output *output, int64_t extent) {
    output->axes[output->rank++] = (sb_ruled_axis){-1, extent};
}

#endif
