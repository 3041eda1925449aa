/* A pass of a sum on the CPU. A register holds neighbouring terms of one output, or else one term
 * each of neighbouring outputs. */
#pragma once

#include "../sum_pass.h"
#include "plugins/cpu/arrays/stage.h"
#include "plugins/cpu/arrays/sums.h"
#include "plugins/cpu/tasks.h"

typedef sb_range_runner *sb_runner;

enum { LONG_GROUP = 4096, FAN_IN = 8, TILE = 512, FEW = 32 };

static bool takes_tiles(const sb_sum_pass *pass) {
    const int64_t width = pass->outputs.extents[pass->outputs.rank - 1];
    return width >= FAN_IN && (sb_sums_across(pass) || pass->terms.count < FEW);
}

static int64_t group_size(const sb_sum_pass *pass) {
    return takes_tiles(pass) ? FAN_IN * FAN_IN : LONG_GROUP;
}

static int terms_in(const sb_sum_pass *pass, int64_t group) {
    return sb_fewer(pass->terms.count - group * pass->group, (int)pass->group);
}

static sb_scalar add_group(const sb_sum_pass *pass, const char *from, int64_t group) {
    enum { STEP = FAN_IN * SB_LANES };
    SB_CACHE_ALIGNED sb_scalar terms[LONG_GROUP + 2 * SB_LANES];
    int count = terms_in(pass, group);
    const int64_t stride = sb_last_strides(&pass->terms).from;
    for (int done = 0; done < count;) {
        int64_t left = 0;
        const char *at = from + sb_locate(&pass->terms, group * pass->group + done, &left).from;
        const int length = sb_fewer(left, count - done);
        if (length == count && count % STEP == 0 && pass->from_type == SB_SUM_TYPE &&
            stride == sizeof(sb_scalar)) {
            /* The first three levels need no copy of the terms. */
            for (ptrdiff_t i = 0; i < count; i += STEP) {
                sb_store(terms + i / FAN_IN, sb_add_eights((const sb_scalar *)at + i));
            }
            count /= FAN_IN;
            break;
        }
        sb_read_line(pass->from_type, at, stride, length, SB_SUM_TYPE, terms + done);
        done += length;
    }
    int padded = 2 * SB_LANES;
    while (padded < count) {
        padded *= 2;
    }
    sb_fill(terms + count, padded - count, 0);
    sb_halve(terms, padded, 1);
    return terms[0] + 0;
}

static void add_groups(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const sb_sum_pass *pass = data;
    (void)task, (void)bad;
    for (int64_t item = begin; item < end; item++) {
        /* A group's outputs come together, since they may share cache lines. */
        const bool across = sb_sums_across(pass);
        const int64_t group = across ? item / pass->outputs.count : item % pass->groups;
        const int64_t output = across ? item % pass->outputs.count : item / pass->groups;
        const sb_offsets at = sb_offsets_of(&pass->outputs, output);
        sb_write_sum(pass->to_type, pass->to + at.to + group * pass->group_stride,
                     add_group(pass, pass->from + at.from, group));
    }
}

typedef sb_scalar tile_line[TILE];
static const tile_line zeros;

/* Three levels of the tree, for `width` outputs. Lines from `count` on are zeros. */
static void add_lines(const sb_scalar *lines[FAN_IN], int count, int width, sb_scalar *sums) {
    for (int i = count; i < FAN_IN; i++) {
        lines[i] = zeros;
    }
    for (int at = 0; at < width; at += SB_LANES) {
        sb_real x[FAN_IN];
        SB_UNROLL
        for (int i = 0; i < FAN_IN; i++) {
            x[i] = sb_load(lines[i] + at);
        }
        const sb_real sum = ((x[0] + x[1]) + (x[2] + x[3])) + ((x[4] + x[5]) + (x[6] + x[7]));
        sb_store(sums + at, sb_canonical(sum + 0));
    }
}

static void add_tile(const sb_sum_pass *pass, sb_offsets at, int width, int64_t group) {
    SB_CACHE_ALIGNED tile_line staged[FAN_IN], partial[FAN_IN];
    const sb_scalar *lines[FAN_IN], *partials[FAN_IN];
    const sb_offsets strides = sb_last_strides(&pass->outputs);
    const bool in_place = pass->from_type == SB_SUM_TYPE && strides.from == sizeof(sb_scalar) &&
                          width % SB_LANES == 0;
    const int count = terms_in(pass, group);
    int parts = 0;
    for (int first = 0; first < count; first += FAN_IN, parts++) {
        const int taken = sb_fewer(count - first, FAN_IN);
        for (int i = 0; i < taken; i++) {
            const int64_t term = group * pass->group + first + i;
            const char *line = pass->from + at.from + sb_offsets_of(&pass->terms, term).from;
            lines[i] = in_place ? (const sb_scalar *)line : staged[i];
            if (!in_place) {
                sb_fill(staged[i] + (ptrdiff_t)(width - 1) / SB_LANES * SB_LANES, 1, 0);
                sb_read_line(pass->from_type, line, strides.from, width, SB_SUM_TYPE, staged[i]);
            }
        }
        add_lines(lines, taken, width, partial[parts]);
        partials[parts] = partial[parts];
    }
    if (parts != 1) {
        add_lines(partials, parts, width, partial[0]);
    }
    sb_write_line(pass->to_type, pass->to + at.to + group * pass->group_stride, strides.to, width,
                  partial[0]);
}

static int64_t tiles_in_line(const sb_sum_pass *pass) {
    return (pass->outputs.extents[pass->outputs.rank - 1] - 1) / TILE + 1;
}

static void add_tiles(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const sb_sum_pass *pass = data;
    const int64_t length = pass->outputs.extents[pass->outputs.rank - 1];
    const int64_t tiles = tiles_in_line(pass);
    (void)task, (void)bad;
    for (int64_t item = begin; item < end; item++) {
        const int64_t first = item % tiles * TILE, line = item / tiles / pass->groups;
        add_tile(pass, sb_offsets_of(&pass->outputs, line * length + first),
                 sb_fewer(length - first, TILE), item / tiles % pass->groups);
    }
}

static int run_pass(const sb_job *job, const sb_sum_pass *pass, sb_runner runner) {
    const int64_t length = pass->outputs.extents[pass->outputs.rank - 1];
    const int64_t terms = terms_in(pass, 0) + 1, sums = pass->outputs.count * pass->groups;
    if (takes_tiles(pass)) {
        runner(job, sums / length * tiles_in_line(pass), terms * sb_fewer(length, TILE), add_tiles,
               (void *)pass);
    } else {
        runner(job, sums, terms + FEW, add_groups, (void *)pass);
    }
    return 0;
}
