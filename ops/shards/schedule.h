/* The schedule of the phases: the ops that do one device's work on a row whose classes lie on
 * several. docs/sharding.md says how a host strings them together.
 *
 * A phase is one function for all backends, which DEFINE_PHASE(op, kind, function, places) makes
 * the kernel of an op. A team of TEAM members runs it for each row, in warps of WARP. A backend
 * gives it these:
 *
 *   member()                 its number in the team
 *   team_sync(), TEAM_SHARED a barrier, and the storage class of what the members share
 *   team_peak(x)             the largest of all lanes of the team
 *   team_sum(array)          adds each element across the team, in neighbouring pairs
 *   warp_sum(partials)       adds the 32 partials of a group in neighbouring pairs
 *   read_group(own, halo, first, quarter, values)
 *       REGISTERS values from column `first` on; see column_at(). The halo's columns follow the
 *       shard's own, and any others are -inf
 *   write_group(to, first, values), report(row, cause), locate(row, step) */
#pragma once

#include "kernel/kernel.h"

#include SB_BY_BACKEND("cpu.h", "cuda.cuh")

enum { SPAN = WARP * SB_LANES, REGISTERS = GROUP / SPAN, WARPS = (int)TEAM / WARP };

/* The column of a register's first lane, within its group. */
PHASE int column_at(int index, int quarter) {
    return index * SPAN / QUARTER * quarter + index * SPAN % QUARTER + member() % WARP;
}

/* The first column of a warp's first group. Its next lies WARPS groups further. */
PHASE int warp_start(void) {
    return member() / WARP * GROUP;
}

PHASE sb_mask lanes_at(int first, int column) {
    return sb_count_from((sb_scalar)(first - column)) == 0;
}

PHASE int extent_of(const phase_row *row, int slot, int axis) {
    return (int)row->call->axes[slot].extents[axis];
}

/* An entry of the row's tensor, by its place along each core axis. */
PHASE char *entry_at(const phase_row *row, int slot, int i, int j, int k) {
    const int64_t *strides = row->call->axes[slot].strides;
    return row->operands[slot].data + row->offsets[slot] + i * strides[0] + j * strides[1] +
           k * strides[2];
}

PHASE sb_scalar read_real(const phase_row *row, int param, int i, int j, int k) {
    const int slot = SB_SLOT_ARGS + param;
    return sb_read_entry(row->operands[slot].type, entry_at(row, slot, i, j, k));
}

PHASE uint64_t read_word(const phase_row *row, int param, int i, int j) {
    const int slot = SB_SLOT_ARGS + param;
    return (uint64_t)sb_read_integer((sb_type)row->operands[slot].type,
                                     entry_at(row, slot, i, j, 0));
}

/* Of an int64 output. */
PHASE void write_word(const phase_row *row, int output, int i, int j, uint64_t word) {
    *(uint64_t *)entry_at(row, SB_SLOT_OUTPUT + output, i, j, 0) = word;
}

PHASE int64_t row_integer(const phase_row *row, int param) {
    return sb_row_integer(&row->operands[SB_SLOT_ARGS + param], row->offsets[SB_SLOT_ARGS + param]);
}

PHASE int64_t option_of(const phase_row *row, int param) {
    return (int64_t)row->operands[SB_SLOT_ARGS + param].scalar.words[0];
}

/* A row's weight or upstream gradient, or 1 if the call has none. */
PHASE sb_scalar row_factor(const phase_row *row, int param) {
    return sb_row_factor(&row->operands[SB_SLOT_ARGS + param], row->offsets[SB_SLOT_ARGS + param]);
}

/* Writes an entry of a widened output, if the call has that. */
PHASE void write_real(const phase_row *row, int output, int i, int j, int k, sb_scalar value) {
    if (row->operands[SB_SLOT_OUTPUT + output].data) {
        *(sb_scalar *)entry_at(row, SB_SLOT_OUTPUT + output, i, j, k) = sb_canonical_scalar(value);
    }
}

/* At most `count` entries along a tensor's first core axis, from `first` on. */
PHASE strip strip_of(const phase_row *row, int slot, int first, int count) {
    const int left = least_of(extent_of(row, slot, 0) - first, count);
    const strip found = {left > 0 ? entry_at(row, slot, first, 0, 0) : NULL,
                         row->call->axes[slot].strides[0], row->operands[slot].type,
                         left > 0 ? left : 0};
    return found;
}

PHASE void read_own(strip own, int first, sb_real *values) {
    const strip none = {NULL};
    read_group(own, none, first, QUARTER, values);
}

/* The classes that a call has. The logits' columns past the last class are padding. */
typedef struct {
    int first, classes;
    strip logits;
} shard;

PHASE sb_args open_row(phase_row *row, shard *own) {
    own->classes = (int)option_of(row, CLASSES);
    sb_args args = sb_args_from(row->operands, row->call->type, own->classes, source_of(row));
    sb_arg_integer(&args, FIRST_CLASS);
    own->first = sb_any(args.valid) ? (int)row_integer(row, FIRST_CLASS) : 0;
    own->logits = strip_of(row, SB_SLOT_ARGS, 0, own->classes - own->first);
    return args;
}

/* The row's peak, from those of its shards. NaN counts as +inf. */
PHASE sb_scalar joined_peak(const phase_row *row, int param) {
    sb_real peak = sb_splat(-SB_INFINITY);
    for (int i = 0; i < extent_of(row, SB_SLOT_ARGS + param, 0); i++) {
        const sb_real own = sb_splat(read_real(row, param, i, 0, 0));
        peak = sb_max(sb_min(own, sb_splat(SB_INFINITY)), peak);
    }
    return sb_first_lane(peak) + 0;
}

/* Fills an output of float32, float64 or int64 with its bad value. */
PHASE void spoil_output(const phase_row *row, int slot) {
    const int type = row->operands[slot].type;
    const int rows = extent_of(row, slot, 1), columns = extent_of(row, slot, 2);
    for (int at = 0; at < extent_of(row, slot, 0) * rows * columns; at++) {
        char *entry = entry_at(row, slot, at / columns / rows, at / columns % rows, at % columns);
        if (type == SB_FLOAT32) {
            *(int32_t *)entry = INT32_MAX;
        } else {
            *(int64_t *)entry = type == SB_INT64 ? -1 : INT64_MAX;
        }
    }
}

/* What a team does with a row that has a bad argument. */
PHASE void refuse(const phase_row *row) {
    if (member() == 0) {
        spoil_output(row, SB_SLOT_OUTPUT);
        spoil_output(row, SB_SLOT_OUTPUT + 1);
        report(row, SB_CAUSE_ARGUMENT);
    }
}
