/* Copies rows of a matrix of any type and layout to where the linear driver can read them. */
#pragma once

#include "plugins/cpu/arrays/stage.h"

typedef struct {
    const char *data;
    sb_type type;
    int64_t row_stride, column_stride;
} matrix;

static inline bool needs_staging(const matrix *x, int64_t columns) {
    return x->type != SB_SCALAR_TYPE || (columns > 1 && x->column_stride != sizeof(sb_scalar));
}

/* Copies rows densely, reading along whichever axis is nearer in memory. */
static void stage_rows(const matrix *x, int64_t first, int64_t rows, int64_t columns,
                       sb_scalar *staged) {
    const char *source = x->data + first * x->row_stride;
    if (x->row_stride == columns * x->column_stride) {
        sb_read_line(x->type, source, x->column_stride, rows * columns, SB_SCALAR_TYPE, staged);
    } else if (rows >= SB_FEWEST_LINES && sb_lies_across(x->row_stride, x->column_stride)) {
        sb_move_sheet(
            (sb_sheet){x->type, (char *)source, rows, x->row_stride, columns, x->column_stride},
            false, staged, columns);
    } else {
        for (int64_t i = 0; i < rows; i++) {
            sb_read_line(x->type, source + i * x->row_stride, x->column_stride, columns,
                         SB_SCALAR_TYPE, staged + i * columns);
        }
    }
}
