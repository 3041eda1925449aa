#include "position.h"

#include <stdio.h>

sb_position sb_position_of(const sb_signature *signature, int64_t index) {
    sb_position position = {signature->space, -1};
    for (int slot = SB_SLOT_ARGS; slot < signature->slot_count; slot++) {
        if (sb_param_in(signature, slot)->flags & SB_PARAM_FOUND_SIZE) {
            const int64_t rows = sb_count_entries(signature, SB_SLOT_OUTPUT) - 1;
            position.row = rows > 0 ? index % rows : 0;
            index /= rows > 0 ? rows : 1;
        }
    }
    for (int axis = position.batch.rank - 1; axis >= 0; axis--) {
        const int64_t extent = position.batch.extents[axis] > 0 ? position.batch.extents[axis] : 1;
        position.batch.extents[axis] = index % extent;
        index /= extent;
    }
    return position;
}

const char *sb_unit_of(const sb_signature *signature) {
    const sb_op *op = signature->op;
    if (op->form == SB_FORM_ROWS || sb_is_joint(signature)) {
        return "row";
    }
    const bool has_batch = op->params[0] && !sb_is_shared(op->params[0]);
    const int rank = has_batch ? signature->cores[SB_SLOT_ARGS].rank : 0;
    return rank > 1 ? "problem" : rank == 1 ? "row" : "element";
}

sb_shape_text sb_format_position(const sb_position *position) {
    sb_shape all = position->batch;
    sb_shape_text out = {""};
    if (position->row >= 0) {
        (void)sb_shape_append(&all, position->row);
    }
    if (all.rank > 1) {
        (void)snprintf(out.text, sizeof out.text, " %.*s", (int)sizeof out.text - 2,
                       sb_format_shape(&all).text);
    }
    return out;
}

int64_t sb_count_entries(const sb_signature *signature, int slot) {
    const sb_core *core = &signature->cores[slot];
    int64_t count = 1;
    for (int axis = core->first; axis < core->first + core->rank; axis++) {
        count *= signature->layouts[slot].shape.extents[axis];
    }
    return count;
}

int64_t sb_locate_entry(const sb_signature *signature, const sb_position *position, int slot,
                        int64_t entry, sb_shape *index) {
    const sb_layout *layout = &signature->layouts[slot];
    const sb_core *core = &signature->cores[slot];
    int64_t offset = 0;
    index->rank = layout->shape.rank;
    for (int axis = index->rank - 1, outer = position->batch.rank; axis >= 0; axis--) {
        const int64_t extent = layout->shape.extents[axis];
        const bool is_core = axis >= core->first && axis < core->first + core->rank;
        index->extents[axis] = (is_core ? entry : position->batch.extents[--outer]) % extent;
        entry /= is_core ? extent : 1;
        offset += index->extents[axis] * layout->strides[axis];
    }
    return offset;
}
