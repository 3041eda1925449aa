/* How to make valid arguments for an op. Tests and `samebits check` read this; the library does
 * not. */
#pragma once

#include "op.h"

typedef enum sb_example_kind {
    SB_EXAMPLE_ANY,    /* any mix of values in the range is a valid call */
    SB_EXAMPLE_LABEL,  /* the values name columns, and so lie in [0, columns) */
    SB_EXAMPLE_OFFSETS /* the values rise from low to high */
} sb_example_kind;

typedef struct sb_example {
    double low, high;
    /* Optional parameters may exclude each other. An example gives those of one set, and those
     * whose mask is 0. There are two sets, 1 and 2. */
    uint32_t sets;
    /* The extents of the core axes, such as "n 7": numbers, n for one that examples vary, or m for
     * the larger of n and the batch's size. Without it, a named axis has n. */
    const char *axes;
    sb_example_kind kind;
} sb_example;

/* A flag or a choice needs none. */
static inline sb_example sb_example_of(const sb_param *param) {
    const sb_example none = {0, 0, 0, NULL, SB_EXAMPLE_ANY};
    return param->example ? *param->example : none;
}
