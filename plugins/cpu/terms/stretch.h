/* Between a stretch of a tensor, in the loop's order and across any number of its lines, and a
 * dense array of sb_scalar. */
#pragma once

#include "kernel/drivers/term_job.h"

#include "plugins/cpu/arrays/stage.h"

/* One tensor's own axes, fastest first: it merges some that the loop cannot. */
typedef struct {
    const sb_operand *operand;
    int rank;
    int64_t extents[SB_MAX_RANK + 1], strides[SB_MAX_RANK + 1];
} sb_lines;

static inline void sb_find_lines(const sb_job *job, int slot, sb_lines *lines) {
    int rank = 0;
    for (int axis = job->loop->rank - 1; axis >= 0; axis--) {
        const sb_axis *along = &job->loop->axes[axis];
        if (rank > 0 &&
            along->stride[slot] == lines->strides[rank - 1] * lines->extents[rank - 1]) {
            lines->extents[rank - 1] *= along->extent;
        } else {
            lines->extents[rank] = along->extent;
            lines->strides[rank++] = along->stride[slot];
        }
    }
    lines->operand = &job->operands[slot];
    lines->rank = rank;
}

/* The offset of an element, and its position on each axis. */
static inline int64_t sb_locate(const sb_lines *lines, int64_t index, int64_t *position) {
    int64_t offset = 0;
    for (int axis = 0; axis < lines->rank - 1; axis++) {
        position[axis] = index % lines->extents[axis];
        index /= lines->extents[axis];
        offset += position[axis] * lines->strides[axis];
    }
    position[lines->rank - 1] = index;
    return offset + index * lines->strides[lines->rank - 1];
}

/* Returns how far the offset moves. */
SB_INLINE int64_t sb_next_line(const sb_lines *lines, int64_t *position) {
    int64_t moved = 0;
    for (int axis = 1; axis < lines->rank; axis++) {
        if (++position[axis] < lines->extents[axis]) {
            return moved + lines->strides[axis];
        }
        moved -= (lines->extents[axis] - 1) * lines->strides[axis];
        position[axis] = 0;
    }
    return moved;
}

static inline bool sb_holds_scalars(const sb_lines *lines) {
    return lines->operand->type == SB_SCALAR_TYPE;
}

/* The stretch where it lies, if it is such an array already; else NULL. */
static inline sb_scalar *sb_stretch_in_place(const sb_lines *lines, int64_t first, int count) {
    int64_t position[SB_MAX_RANK + 1];
    if (!sb_holds_scalars(lines) || lines->strides[0] != sizeof(sb_scalar) || count % SB_LANES) {
        return NULL;
    }
    char *start = lines->operand->data + sb_locate(lines, first, position);
    return position[0] + count <= lines->extents[0] ? (sb_scalar *)start : NULL;
}

SB_INLINE void sb_move_line(const sb_lines *lines, bool writes, int64_t offset, int count,
                            sb_scalar *dense) {
    const int64_t stride = lines->strides[0];
    if (count <= 2 * SB_LANES && sb_holds_scalars(lines)) {
        for (int i = 0; i < count; i++) {
            sb_scalar *element = (sb_scalar *)(lines->operand->data + offset + i * stride);
            *(writes ? element : dense + i) = *(writes ? dense + i : element);
        }
    } else if (writes) {
        sb_stage_out(lines->operand, offset, stride, count, dense);
    } else if (stride != 0) {
        sb_stage_in(lines->operand, offset, stride, count, dense);
    } else {
        sb_fill(dense, count, sb_row_factor(lines->operand, offset));
    }
}

static inline bool sb_is_turned(const sb_lines *lines) {
    return lines->rank > 1 && sb_lies_across(lines->strides[1], lines->strides[0]);
}

/* A read may fill up to a register past `count`. */
SB_INLINE void sb_move_stretch(const sb_lines *lines, bool writes, int64_t first, int count,
                               sb_scalar *dense) {
    int64_t position[SB_MAX_RANK + 1];
    int64_t line = sb_locate(lines, first, position) - position[0] * lines->strides[0];
    const bool turned = sb_is_turned(lines);
    for (int64_t column = position[0]; count > 0; column = 0) {
        int length = sb_fewer(lines->extents[0] - column, count);
        const int whole = turned && length == lines->extents[0]
                              ? sb_fewer(lines->extents[1] - position[1], count / length)
                              : 0;
        if (whole >= SB_FEWEST_LINES) {
            const sb_sheet sheet = {
                lines->operand->type, lines->operand->data + line, whole, lines->strides[1], length,
                lines->strides[0]};
            sb_move_sheet(sheet, writes, dense, length);
            position[1] += whole - 1;
            line += (whole - 1) * lines->strides[1];
            length *= whole;
        } else {
            sb_move_line(lines, writes, line + column * lines->strides[0], length, dense);
        }
        dense += length;
        count -= length;
        line += sb_next_line(lines, position);
    }
}
