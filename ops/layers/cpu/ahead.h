/* A line that a task will need later. A pass over cached values asks for it a register at a time,
 * so that the memory stays busy meanwhile. */
#pragma once

#include "kernel/kernel.h"

typedef struct {
    const char *start;     /* it may lie past the tensor's end */
    int64_t stride, pitch; /* between its columns, and to the same line of the next row */
} line_ahead;

SB_INLINE void ask_for(const line_ahead *line, int64_t row, int column) {
    if (SB_LANES > 1) {
        __builtin_prefetch(line->start + row * line->pitch + column * line->stride, 0, 2);
    }
}
