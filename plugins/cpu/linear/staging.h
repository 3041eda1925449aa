/* Copies rows of a matrix of any type and layout to where the linear driver can read them. */
#include <stdlib.h>

#include "plugins/cpu/arrays/stage.h"

enum { FEWEST_TURNED_ROWS = 8 };

typedef struct {
    const char *data;
    sb_type type;
    int64_t row_stride, column_stride;
} matrix;

static inline bool needs_staging(const matrix *x, int64_t columns) {
    return x->type != SB_SCALAR_TYPE || (columns > 1 && x->column_stride != sizeof(sb_scalar));
}

static void stage_columns(const matrix *x, const char *source, int64_t rows, int64_t columns,
                          sb_scalar *staged) {
    for (int64_t j = 0; j < columns; j++, source += x->column_stride) {
        for (int64_t i = 0; i < rows; i++) {
            staged[i * columns + j] =
                (sb_scalar)sb_read_double(x->type, source + i * x->row_stride);
        }
    }
}

/* Copies rows densely, reading along whichever axis is nearer in memory. */
static void stage_rows(const matrix *x, int64_t first, int64_t rows, int64_t columns,
                       sb_scalar *staged) {
    const char *source = x->data + first * x->row_stride;
    if (x->row_stride == columns * x->column_stride) {
        sb_read_line(x->type, source, x->column_stride, rows * columns, SB_SCALAR_TYPE, staged);
    } else if (rows >= FEWEST_TURNED_ROWS && llabs(x->row_stride) < llabs(x->column_stride)) {
        stage_columns(x, source, rows, columns, staged);
    } else {
        for (int64_t i = 0; i < rows; i++) {
            sb_read_line(x->type, source + i * x->row_stride, x->column_stride, columns,
                         SB_SCALAR_TYPE, staged + i * columns);
        }
    }
}
