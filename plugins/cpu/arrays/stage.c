#include "stage.h"

#include "lanes/shuffle.h"
#include "transpose.h"

/* Both return how many elements they have done, a register at a time. */
#if SB_BITS == 32 && SB_LANES > 1
SB_INLINE int64_t load_halves(sb_type type, const char *source, int64_t count, float *staged) {
    int64_t at = 0;
#pragma GCC unroll 4
    for (; at + SB_LANES <= count; at += SB_LANES) {
        sb_store(staged + at, sb_load_halves(type, source + 2 * at));
    }
    return at;
}

SB_INLINE int64_t store_halves(sb_type type, char *target, int64_t count, const float *results) {
    int64_t at = 0;
    for (; at + SB_LANES <= count; at += SB_LANES) {
        sb_store_halves(type, target + 2 * at, sb_load(results + at));
    }
    return at;
}
#else
#define load_halves(type, ...) ((void)(type), 0)
#define store_halves(type, ...) ((void)(type), 0)
#endif

#if SB_LANES > 1
/* For a view such as x[::2]. It leaves the last element, after which there may be no memory. */
SB_INLINE int64_t load_every_other(const sb_scalar *source, int64_t count, sb_scalar *staged) {
    int64_t at = 0;
    for (; at + SB_LANES < count; at += SB_LANES, source += (ptrdiff_t)2 * SB_LANES) {
        sb_store(staged + at,
                 __builtin_shufflevector(sb_load(source), sb_load(source + SB_LANES), SB_EVENS));
    }
    return at;
}
#else
#define load_every_other(...) 0
#endif

/* Inlined for each common type, so that the switch on it leaves the loop. */
SB_INLINE void convert(sb_type type, sb_type precision, const char *source, int64_t stride,
                       int64_t first, int64_t count, void *staged) {
    if (precision == SB_FLOAT32) {
#pragma GCC unroll 4 /* a gather is hardly longer than the loop's own steps */
        for (int64_t i = first; i < count; i++) {
            ((float *)staged)[i] = (float)sb_read_double(type, source + i * stride);
        }
    } else if (precision == SB_FLOAT64) {
#pragma GCC unroll 4
        for (int64_t i = first; i < count; i++) {
            ((double *)staged)[i] = sb_read_double(type, source + i * stride);
        }
    } else {
        for (int64_t i = first; i < count; i++) {
            ((int64_t *)staged)[i] = sb_read_integer(type, source + i * stride);
        }
    }
}

/* In runs of a fixed length, which the compiler turns into vector code. */
SB_INLINE void convert_dense(sb_type type, sb_type precision, const char *restrict source,
                             int64_t count, char *restrict staged) {
    enum { RUN = 32 };
    const int64_t stride = type == SB_BOOL ? 1 : 4, size = precision == SB_FLOAT32 ? 4 : 8;
    for (; count >= RUN; count -= RUN, source += RUN * stride, staged += RUN * size) {
        for (int i = 0; i < RUN; i++) {
            if (type == SB_BOOL) {
                ((float *)staged)[i] = (float)(source[i] != 0);
            } else {
                ((double *)staged)[i] = (double)((const float *)source)[i];
            }
        }
    }
    convert(type, precision, source, stride, 0, count, staged);
}

void sb_read_line(sb_type type, const char *source, int64_t stride, int64_t count,
                  sb_type precision, void *staged) {
    if (count > SB_LANES && type == precision && stride == sb_type_size(type)) {
        memcpy(staged, source, (size_t)(count * stride));
    } else if (count > SB_LANES && stride == 0 && precision == SB_SCALAR_TYPE) {
        /* The last register overlaps the one before, so that nothing is written past the end. */
        const sb_scalar value = (sb_scalar)sb_read_double(type, source);
        sb_fill(staged, (int)count - SB_LANES, value);
        sb_store((sb_scalar *)staged + count - SB_LANES, sb_splat(value));
    } else if (type == SB_SCALAR_TYPE && type == precision && stride == 2 * sizeof(sb_scalar)) {
        const int64_t done = load_every_other((const sb_scalar *)source, count, staged);
        convert(SB_SCALAR_TYPE, SB_SCALAR_TYPE, source, stride, done, count, staged);
    } else if (type == SB_FLOAT32 && stride == 4 && precision == SB_FLOAT64) {
        convert_dense(SB_FLOAT32, SB_FLOAT64, source, count, staged);
    } else if (type == SB_FLOAT32) {
        convert(SB_FLOAT32, precision, source, stride, 0, count, staged);
    } else if (type == SB_FLOAT64) {
        convert(SB_FLOAT64, precision, source, stride, 0, count, staged);
    } else if (type == SB_INT64) {
        convert(SB_INT64, precision, source, stride, 0, count, staged);
    } else if (type == SB_BOOL && stride == 1 && precision == SB_FLOAT32) {
        convert_dense(SB_BOOL, SB_FLOAT32, source, count, staged);
    } else {
        int64_t done = 0;
        if (stride == 2 && precision == SB_FLOAT32 && type == SB_FLOAT16) {
            done = load_halves(SB_FLOAT16, source, count, staged);
        } else if (stride == 2 && precision == SB_FLOAT32 && type == SB_BFLOAT16) {
            done = load_halves(SB_BFLOAT16, source, count, staged);
        }
        convert(type, precision, source, stride, done, count, staged);
    }
}

SB_INLINE void write_each(sb_type type, char *target, int64_t stride, int64_t first, int64_t count,
                          const sb_scalar *results) {
    for (int64_t i = first; i < count; i++) {
        sb_scalar_word bits;
        memcpy(&bits, results + i, sizeof bits);
        sb_write_result(type, target + i * stride, bits);
    }
}

void sb_write_line(sb_type type, char *target, int64_t stride, int64_t count, const void *results) {
    if (count > SB_LANES && stride == sizeof(sb_scalar) && stride == sb_type_size(type)) {
        memcpy(target, results, (size_t)(count * stride));
    } else if (sb_type_size(type) == sizeof(sb_scalar)) {
        write_each(SB_BY_WIDTH(SB_UINT32, SB_UINT64), target, stride, 0, count, results);
    } else if (SB_BITS == 64) {
        for (int64_t i = 0; i < count; i++) {
            uint64_t bits;
            memcpy(&bits, (const uint64_t *)results + i, sizeof bits);
            sb_write_integer(type, target + i * stride, bits);
        }
    } else if (sb_type_size(type) == 1) {
        write_each(SB_UINT8, target, stride, 0, count, results);
    } else {
        int64_t done = 0;
        if (stride == 2 && type == SB_FLOAT16) {
            done = store_halves(SB_FLOAT16, target, count, results);
        } else if (stride == 2 && type == SB_BFLOAT16) {
            done = store_halves(SB_BFLOAT16, target, count, results);
        }
        write_each(type, target, stride, done, count, results);
    }
}

enum { SQUARE = 16 };

/* Each of the `rows` that `to` gets is a column of `from`. */
static void turn(const sb_scalar *from, int64_t from_pitch, int rows, int columns, sb_scalar *to,
                 int64_t to_pitch) {
    const int whole_rows = rows & -SB_LANES, whole_columns = columns & -SB_LANES;
    for (int row = 0; row < whole_rows; row += SB_LANES) {
        for (int column = 0; column < whole_columns; column += SB_LANES) {
            sb_real block[SB_LANES];
            SB_UNROLL
            for (int i = 0; i < SB_LANES; i++) {
                block[i] = sb_load(from + (column + i) * from_pitch + row);
            }
            sb_transpose(block, SB_LANES);
            SB_UNROLL
            for (int i = 0; i < SB_LANES; i++) {
                sb_store(to + (row + i) * to_pitch + column, block[i]);
            }
        }
    }
    for (int row = whole_columns < columns ? 0 : whole_rows; row < rows; row++) {
        for (int column = row < whole_rows ? whole_columns : 0; column < columns; column++) {
            to[row * to_pitch + column] = from[column * from_pitch + row];
        }
    }
}

/* For a sheet of up to SQUARE by SQUARE. Unless it has the kernel's type and adjacent lines, it
 * passes through a dense copy. */
static void move_square(sb_sheet part, bool writes, sb_scalar *dense, int64_t pitch) {
    sb_scalar copy[SQUARE][SQUARE];
    const bool direct = part.type == SB_SCALAR_TYPE && part.line_stride == sizeof(sb_scalar);
    sb_scalar *square = direct ? (sb_scalar *)part.data : copy[0];
    const int64_t square_pitch = direct ? part.stride / (int64_t)sizeof(sb_scalar) : SQUARE;
    if (writes) {
        turn(dense, pitch, (int)part.count, (int)part.lines, square, square_pitch);
    }
    for (int i = 0; i < part.count; i++, part.data += part.stride) {
        __builtin_prefetch(part.data + SQUARE * part.stride, 0, 2);
        if (!direct && writes) {
            sb_write_line(part.type, part.data, part.line_stride, part.lines, copy[i]);
        } else if (!direct) {
            sb_read_line(part.type, part.data, part.line_stride, part.lines, SB_SCALAR_TYPE,
                         copy[i]);
        }
    }
    if (!writes) {
        turn(square, square_pitch, (int)part.lines, (int)part.count, dense, pitch);
    }
}

void sb_move_sheet(sb_sheet sheet, bool writes, sb_scalar *dense, int64_t pitch) {
    sb_sheet part = sheet;
    for (int64_t first = 0; first < sheet.count; first += SQUARE) {
        part.count = sb_fewer(sheet.count - first, SQUARE);
        for (int64_t line = 0; line < sheet.lines; line += SQUARE) {
            part.lines = sb_fewer(sheet.lines - line, SQUARE);
            part.data = sheet.data + line * sheet.line_stride + first * sheet.stride;
            move_square(part, writes, dense + line * pitch + first, pitch);
        }
    }
}
