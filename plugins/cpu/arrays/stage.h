/* Between a tensor of any type and stride and the dense arrays that kernels use. */
#pragma once

#include <stdlib.h>

#include "lanes/lanes.h"
#include "plugins/cpu/drivers.h"

#define SB_SCALAR_TYPE SB_BY_WIDTH(SB_FLOAT32, SB_FLOAT64)

static inline int sb_staged_size(const sb_operand *operand) {
    return operand->precision == SB_FLOAT32 ? 4 : 8;
}

/* Whether a kernel can read an argument where it lies. */
static inline bool sb_needs_no_staging(const sb_operand *operand, int64_t stride) {
    return operand->type == operand->precision && stride == sb_staged_size(operand);
}

/* Whether a kernel can write its results straight to an output. */
static inline bool sb_takes_results(const sb_operand *output, int64_t stride) {
    return stride == sizeof(sb_scalar) && sb_type_size(output->type) == sizeof(sb_scalar);
}

/* To the end of a register at least. */
static inline void sb_fill(sb_scalar *values, int count, sb_scalar value) {
    for (int at = 0; at < count; at += SB_LANES) {
        sb_store(values + at, sb_splat(value));
    }
}

/* Converts elements of `type`, `stride` bytes apart, to an array of `precision`. */
#define sb_read_line SB_PER_BUILD(sb_read_line)
void sb_read_line(sb_type type, const char *source, int64_t stride, int64_t count,
                  sb_type precision, void *staged);

/* The other way, from a kernel's results. */
#define sb_write_line SB_PER_BUILD(sb_write_line)
void sb_write_line(sb_type type, char *target, int64_t stride, int64_t count, const void *results);

/* Lines of a tensor that lie nearer to each other than their own elements do, as in a transposed
 * matrix. One at a time, they would take a cache line, or even a page, for each element. */
typedef struct {
    sb_type type;
    char *data;
    int64_t lines, line_stride;
    int64_t count, stride; /* of each line */
} sb_sheet;

enum { SB_FEWEST_LINES = 4 }; /* that are worth moving together */

static inline bool sb_lies_across(int64_t line_stride, int64_t stride) {
    return line_stride != 0 && llabs(line_stride) < llabs(stride);
}

/* To or from arrays that are `pitch` apart. */
#define sb_move_sheet SB_PER_BUILD(sb_move_sheet)
void sb_move_sheet(sb_sheet sheet, bool writes, sb_scalar *dense, int64_t pitch);

static inline void sb_stage_in(const sb_operand *operand, int64_t offset, int64_t stride, int count,
                               void *staged) {
    sb_read_line(operand->type, operand->data + offset, stride, count, operand->precision, staged);
}

static inline void sb_stage_out(const sb_operand *output, int64_t offset, int64_t stride, int count,
                                const void *results) {
    sb_write_line(output->type, output->data + offset, stride, count, results);
}
