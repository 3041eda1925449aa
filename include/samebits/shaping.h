/* The shape rule of an SB_FORM_SHAPED op.
 *
 * A call is a batch of independent problems. The last `inner_axes` axes of each tensor lie inside a
 * problem; the axes before them, and those of a batch of keys, broadcast to the batch. With
 * SB_OP_TAKES_SHAPE the batch is the call's region instead. The rule sees one problem, and says
 * what it gives. Each output's shape is the batch, then its own inner axes. */
#ifndef SAMEBITS_SHAPING_H
#define SAMEBITS_SHAPING_H

#include "job.h"

typedef struct sb_problem_output {
    bool present; /* starts true, but false for a gradient that was not asked for */
    sb_type type; /* starts as the call's; only an SB_EXTENT_TYPED output may change it */
    int32_t rank; /* starts as 0 */
    int64_t extents[SB_MAX_RANK];
} sb_problem_output;

typedef struct sb_shaping {
    size_t struct_size;
    sb_type type; /* of the call */
    /* By parameter. The rule may read no tensor's data, and no scalar but through `options`. */
    const sb_value *args;
    const sb_inner *inner;
    const int64_t *options; /* each count, flag, choice and axis; -1 for a count left out */
    int64_t full_count;     /* as in sb_job */
    /* SB_EXTENT_LOSS and SB_EXTENT_GRADIENT outputs need nothing from the rule. */
    sb_problem_output outputs[SB_MAX_OUTPUTS];
} sb_shaping;

#endif
