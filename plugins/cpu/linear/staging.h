/* Copies rows of a matrix of any type and layout to where the linear driver can read them. */
#include "lanes/matrix.h"

enum { FEWEST_TURNED_ROWS = 8 };

typedef struct {
    const char *data;
    sb_type type;
    int64_t row_stride, column_stride;
} matrix;

static inline bool needs_staging(const matrix *x, int64_t columns) {
    return x->type != SB_BY_WIDTH(SB_FLOAT32, SB_FLOAT64) ||
           (columns > 1 && x->column_stride != sizeof(sb_scalar));
}

SB_INLINE void stage_line_of(sb_type type, const char *source, int64_t stride, int64_t count,
                             sb_scalar *target, int64_t pitch) {
    int64_t at = 0;
#if SB_BITS == 32 && SB_LANES > 1
    const bool halves = (type == SB_FLOAT16 || type == SB_BFLOAT16) && stride == 2 && pitch == 1;
    for (; halves && at + SB_LANES <= count; at += SB_LANES) {
        sb_store(target + at, sb_load_halves(type, source + 2 * at));
    }
#endif
    for (; at < count; at++) {
        target[at * pitch] = (sb_scalar)sb_read_double(type, source + at * stride);
    }
}

static void stage_line(sb_type type, const char *source, int64_t stride, int64_t count,
                       sb_scalar *target, int64_t pitch) {
    const sb_type own = SB_BY_WIDTH(SB_FLOAT32, SB_FLOAT64);
    if (type == own && stride == sizeof(sb_scalar) && pitch == 1 && count > 0) {
        memcpy(target, source, (size_t)(count * stride));
    } else if (type == own) {
        stage_line_of(own, source, stride, count, target, pitch);
    } else {
        stage_line_of(type, source, stride, count, target, pitch);
    }
}

/* Copies rows densely, reading along whichever axis is nearer in memory. */
static void stage_rows(const matrix *x, int64_t first, int64_t rows, int64_t columns,
                       sb_scalar *staged) {
    const char *source = x->data + first * x->row_stride;
    if (x->row_stride == columns * x->column_stride) {
        stage_line(x->type, source, x->column_stride, rows * columns, staged, 1);
    } else if (rows >= FEWEST_TURNED_ROWS && llabs(x->row_stride) < llabs(x->column_stride)) {
        for (int64_t j = 0; j < columns; j++) {
            stage_line(x->type, source + j * x->column_stride, x->row_stride, rows, staged + j,
                       columns);
        }
    } else {
        for (int64_t i = 0; i < rows; i++) {
            stage_line(x->type, source + i * x->row_stride, x->column_stride, columns,
                       staged + i * columns, 1);
        }
    }
}
