/* What sb_op.explain gets: a view of the arguments at the first bad element, row or problem.
 *
 * Tensors go by their slot, so parameter i is SB_SLOT_ARGS + i. An entry counts through the axes
 * that lie inside the row or problem, in row-major order. A scalar has one entry. */
#pragma once

#include "job.h"

#define SB_ORIGIN_NEED "needs an origin that keeps the part inside the shape"

typedef struct sb_inquiry sb_inquiry;
struct sb_inquiry {
    size_t struct_size;
    const sb_job *job;
    int64_t row; /* of an op with an SB_PARAM_FOUND_SIZE: the bad row inside the problem */
    /* 0 for an argument that was left out, or that a result has replaced. */
    int64_t entries[SB_MAX_SLOTS];
    /* From any device. NaN for an entry that is not there. */
    double (*read)(sb_inquiry *inquiry, int slot, int64_t entry);
    /* Says "labels[1, 2] is 9; needs " and then the text, or with SB_NO_SLOT only the text. Always
     * returns true. */
    bool (*blame)(sb_inquiry *inquiry, int slot, int64_t entry, const char *format, ...)
        __attribute__((format(printf, 4, 5)));
};
