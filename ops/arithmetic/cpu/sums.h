/* A pass of a sum on the CPU. A register holds neighbouring terms of one output, or else one term
 * each of neighbouring outputs. */
#pragma once

#include "../sum_pass.h"
#include "plugins/cpu/arrays/lines.h"
#include "plugins/cpu/arrays/sums.h"
#include "plugins/cpu/tasks.h"

typedef sb_range_runner *sb_runner;

enum { LONG_GROUP = 4096, FAN_IN = 8, TILE = 4096 / sizeof(sb_scalar), FEW = 32 };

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

enum { STEP = FAN_IN * SB_LANES, STAGED = 8 * STEP, AHEAD = 2048 /* bytes */ };

/* sb_add_eights for bfloat16, where neighbours share a lane and need no shuffle. */
SB_INLINE sb_real add_bfloat16_eights(const char *terms) {
    sb_real pairs[4];
    SB_UNROLL
    for (int i = 0; i < 4; i++) {
        const sb_word both = sb_as_word(sb_load(terms + i * sizeof(sb_real)));
        pairs[i] = sb_as_real(both << 16) + sb_as_real(both & 0xFFFF0000);
    }
    return sb_add_neighbours(sb_add_neighbours(pairs[0], pairs[1]),
                             sb_add_neighbours(pairs[2], pairs[3]));
}

/* Three levels of the tree for `count` terms, a multiple of STEP. */
SB_INLINE void add_steps(const char *terms, bool of_bfloat16, bool fetches, int count,
                         sb_scalar *sums) {
    const int size = STEP * (of_bfloat16 ? 2 : (int)sizeof(sb_scalar));
    for (int i = 0; i < count; i += STEP, terms += size, sums += SB_LANES) {
        SB_UNROLL
        for (int line = 0; fetches && line < size; line += SB_CACHE_LINE) {
            __builtin_prefetch(terms + line + AHEAD);
        }
        sb_store(sums, of_bfloat16 ? add_bfloat16_eights(terms)
                                   : sb_add_eights((const sb_scalar *)terms));
    }
}

/* Three levels of a group's tree, with zeros up to `length` sums. Plain terms need no copy. */
SB_INLINE void start_group(const sb_sum_pass *pass, const char *from, int64_t group,
                           sb_scalar *sums, int length) {
    const int count = terms_in(pass, group);
    const int64_t stride = sb_last_strides(&pass->terms).from;
    const bool bfloat16 = SB_BITS == 32 && pass->from_type == SB_BFLOAT16 && stride == 2;
    const bool plain = bfloat16 || sb_is_plain_line(pass->from_type, stride);
    SB_CACHE_ALIGNED sb_scalar staged[STAGED];
    int64_t left = 0; /* in the line that `at` is in */
    const char *at = from;
    int done = 0;
    while (done < count) {
        const char *in_place = NULL;
        int wanted = sb_fewer(count - done, plain ? STEP : STAGED);
        if (wanted % STEP) {
            sb_fill(staged + (wanted - wanted % STEP), STEP, 0);
        }
        for (int filled = 0, taken; filled < wanted;
             filled += taken, left -= taken, at += taken * stride) {
            if (left == 0) {
                at =
                    from + sb_locate(&pass->terms, group * pass->group + done + filled, &left).from;
            }
            taken = sb_fewer(left, wanted - filled);
            if (plain && taken == STEP) {
                in_place = at;
                taken = wanted = sb_fewer(left, count - done) / STEP * STEP;
            } else {
                sb_read_line(pass->from_type, at, stride, taken, SB_SUM_TYPE, staged + filled);
            }
        }
        wanted = sb_round_up(wanted, STEP);
        if (!in_place) {
            add_steps((const char *)staged, false, false, wanted, sums + done / FAN_IN);
        } else if (bfloat16) {
            add_steps(in_place, true, true, wanted, sums + done / FAN_IN);
        } else {
            add_steps(in_place, false, true, wanted, sums + done / FAN_IN);
        }
        done += wanted;
    }
    sb_fill(sums + done / FAN_IN, length - done / FAN_IN, 0);
}

/* The later levels take a batch of groups at once, so that they fill their registers. */
static void add_groups(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    enum { ROOM = 2 * LONG_GROUP / FAN_IN, MOST = 32 };
    const sb_sum_pass *pass = data;
    const bool across = sb_sums_across(pass);
    int length = SB_LANES;
    while (length * FAN_IN < terms_in(pass, 0)) {
        length *= 2;
    }
    (void)task, (void)bad;
    while (begin < end) {
        SB_CACHE_ALIGNED sb_scalar sums[ROOM + 2 * SB_LANES];
        char *targets[MOST];
        const int batch = sb_fewer(end - begin, sb_fewer(ROOM / length, MOST));
        for (int i = 0; i < batch; i++, begin++) {
            int64_t group = 0, output = begin;
            if (pass->groups >
                1) { /* a group's outputs come together if they may share cache lines */
                group = across ? begin / pass->outputs.count : begin % pass->groups;
                output = across ? begin % pass->outputs.count : begin / pass->groups;
            }
            const sb_offsets at = sb_offsets_of(&pass->outputs, output);
            targets[i] = pass->to + at.to + group * pass->group_stride;
            start_group(pass, pass->from + at.from, group, sums + (ptrdiff_t)i * length, length);
        }
        sb_fill(sums + (ptrdiff_t)batch * length, 2 * SB_LANES, 0);
        sb_halve(sums, batch * length, batch);
        for (int i = 0; i < batch; i++) {
            sb_write_sum(pass->to_type, targets[i], sums[i] + 0);
        }
    }
}

typedef sb_scalar tile_line[TILE];
static const tile_line zeros;

SB_INLINE void add_register(const sb_scalar *const *lines, sb_scalar *sums, int at, int lanes) {
    sb_real x[FAN_IN];
    SB_UNROLL
    for (int i = 0; i < FAN_IN; i++) {
        x[i] = sb_load_first(lines[i] + at, lanes);
    }
    const sb_real sum = ((x[0] + x[1]) + (x[2] + x[3])) + ((x[4] + x[5]) + (x[6] + x[7]));
    sb_store(sums + at, sb_canonical(sum + 0));
}

/* Three levels of the tree, for `width` outputs. Lines from `count` on are zeros. */
SB_INLINE void add_lines(const sb_scalar *lines[FAN_IN], int count, int width, sb_scalar *sums) {
    const sb_scalar *all[FAN_IN];
    SB_UNROLL
    for (int i = 0; i < FAN_IN; i++) {
        all[i] = i < count ? lines[i] : zeros;
    }
    SB_EACH_REGISTER(width, add_register, all, sums);
}

static void add_tile(const sb_sum_pass *pass, sb_offsets at, int width, int64_t group) {
    SB_CACHE_ALIGNED tile_line staged[FAN_IN], partial[FAN_IN];
    const sb_scalar *lines[FAN_IN], *partials[FAN_IN];
    const sb_offsets strides = sb_last_strides(&pass->outputs);
    const int count = terms_in(pass, group);
    const int64_t step = sb_last_strides(&pass->terms).from;
    const bool plain = sb_is_plain_line(pass->from_type, strides.from);
    const char *line = NULL;
    int64_t left = 0; /* along the terms' last axis */
    int parts = 0;
    for (int first = 0; first < count; first += FAN_IN, parts++) {
        const int taken = sb_fewer(count - first, FAN_IN);
        partials[parts] = partial[parts];
        if (plain && left >= FAN_IN && taken == FAN_IN) { /* for short lines, finding them counts */
            SB_UNROLL
            for (int i = 0; i < FAN_IN; i++, left--, line += step) {
                lines[i] = (const sb_scalar *)line;
            }
            add_lines(lines, FAN_IN, width, partial[parts]);
            continue;
        }
        for (int i = 0; i < taken; i++, left--, line += step) {
            if (left == 0) {
                const int64_t term = group * pass->group + first + i;
                line = pass->from + at.from + sb_locate(&pass->terms, term, &left).from;
            }
            lines[i] = sb_line_at(pass->from_type, line, strides.from, width, staged[i]);
        }
        add_lines(lines, taken, width, partial[parts]);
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
