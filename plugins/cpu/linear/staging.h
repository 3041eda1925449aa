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

/* Turns SB_LANES columns that lie along memory into rows. Returns how many rows it has done. */
static int64_t transpose(const char *source, int64_t column_stride, int64_t rows, int64_t pitch,
                         sb_scalar *staged) {
    int64_t row = 0;
    for (; row + SB_LANES <= rows; row += SB_LANES) {
        sb_real square[SB_LANES];
        SB_UNROLL
        for (int j = 0; j < SB_LANES; j++) {
            const sb_scalar *at = (const sb_scalar *)(source + j * column_stride) + row;
            /* The CPU cannot foresee as many streams as a matrix has columns. */
            __builtin_prefetch(at + rows, 0, 2);
            square[j] = sb_load(at);
        }
        sb_deinterleave(square, SB_LANES);
        SB_UNROLL
        for (int i = 0; i < SB_LANES; i++) {
            sb_store(staged + (row + i) * pitch, square[i]);
        }
    }
    return row;
}

static void stage_columns(const matrix *x, const char *source, int64_t rows, int64_t columns,
                          sb_scalar *staged) {
    const bool adjacent =
        x->type == SB_BY_WIDTH(SB_FLOAT32, SB_FLOAT64) && x->row_stride == sizeof(sb_scalar);
    for (int64_t j = 0, done = 0; j < columns; j++, source += x->column_stride) {
        if (j % SB_LANES == 0) {
            done = adjacent && j + SB_LANES <= columns
                       ? transpose(source, x->column_stride, rows, columns, staged + j)
                       : 0;
        }
        if (done < rows) {
            stage_line(x->type, source + done * x->row_stride, x->row_stride, rows - done,
                       staged + done * columns + j, columns);
        }
    }
}

/* Copies rows densely, reading along whichever axis is nearer in memory. */
static void stage_rows(const matrix *x, int64_t first, int64_t rows, int64_t columns,
                       sb_scalar *staged) {
    const char *source = x->data + first * x->row_stride;
    if (x->row_stride == columns * x->column_stride) {
        stage_line(x->type, source, x->column_stride, rows * columns, staged, 1);
    } else if (rows >= FEWEST_TURNED_ROWS && llabs(x->row_stride) < llabs(x->column_stride)) {
        stage_columns(x, source, rows, columns, staged);
    } else {
        for (int64_t i = 0; i < rows; i++) {
            stage_line(x->type, source + i * x->row_stride, x->column_stride, columns,
                       staged + i * columns, 1);
        }
    }
}
