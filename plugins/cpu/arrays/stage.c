#include "stage.h"

#include "lanes/shuffle.h"

/* Both return how many elements they have done, a register at a time. */
#if SB_BITS == 32 && SB_LANES > 1
SB_INLINE int64_t load_halves(sb_type type, const char *source, int64_t count, float *staged) {
    int64_t at = 0;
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

/* Inlined for each common type, so that the switch on it leaves the loop. */
SB_INLINE void convert(sb_type type, sb_type precision, const char *source, int64_t stride,
                       int64_t first, int64_t count, void *staged) {
    if (precision == SB_FLOAT32) {
#pragma GCC unroll 4 /* a gather is hardly longer than the loop's own steps */
        for (int64_t i = first; i < count; i++) {
            ((float *)staged)[i] = (float)sb_read_double(type, source + i * stride);
        }
    } else if (precision == SB_FLOAT64) {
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
static void convert_mask(const char *restrict source, int64_t count, float *restrict staged) {
    enum { RUN = 32 };
    for (; count >= RUN; count -= RUN, source += RUN, staged += RUN) {
        for (int i = 0; i < RUN; i++) {
            staged[i] = (float)(source[i] != 0);
        }
    }
    convert(SB_BOOL, SB_FLOAT32, source, 1, 0, count, staged);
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
    } else if (type == SB_FLOAT32) {
        convert(SB_FLOAT32, precision, source, stride, 0, count, staged);
    } else if (type == SB_FLOAT64) {
        convert(SB_FLOAT64, precision, source, stride, 0, count, staged);
    } else if (type == SB_INT64) {
        convert(SB_INT64, precision, source, stride, 0, count, staged);
    } else if (type == SB_BOOL && stride == 1 && precision == SB_FLOAT32) {
        convert_mask(source, count, staged);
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

static void turn(const sb_scalar *from, int64_t from_pitch, int rows, int columns, sb_scalar *to,
                 int64_t to_pitch) {
    for (int row = 0; row < rows; row++) {
        for (int column = 0; column < columns; column++) {
            to[row * to_pitch + column] = from[column * from_pitch + row];
        }
    }
}

void sb_move_sheet(sb_sheet sheet, bool writes, sb_scalar *dense, int64_t pitch) {
    sb_scalar square[SQUARE][SQUARE];
    for (int64_t first = 0; first < sheet.count; first += SQUARE) {
        const int count = sb_fewer(sheet.count - first, SQUARE);
        for (int64_t line = 0; line < sheet.lines; line += SQUARE) {
            const int lines = sb_fewer(sheet.lines - line, SQUARE);
            char *data = sheet.data + line * sheet.line_stride + first * sheet.stride;
            sb_scalar *corner = dense + line * pitch + first;
            if (writes) {
                turn(corner, pitch, count, lines, square[0], SQUARE);
            }
            for (int i = 0; i < count; i++, data += sheet.stride) {
                __builtin_prefetch(data + SQUARE * sheet.stride, 0, 2);
                if (writes) {
                    sb_write_line(sheet.type, data, sheet.line_stride, lines, square[i]);
                } else {
                    sb_read_line(sheet.type, data, sheet.line_stride, lines, SB_SCALAR_TYPE,
                                 square[i]);
                }
            }
            if (!writes) {
                turn(square[0], SQUARE, lines, count, corner, pitch);
            }
        }
    }
}
