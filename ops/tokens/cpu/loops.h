/* The select driver on the CPU: threads share out the rows, and lanes a row's columns. */
#pragma once

#include "cut.h"
#include "plugins/cpu/tasks.h"
#include "plugins/cpu/walk.h"

enum { ROW_COST = 64 /* in elements */ };

static bool read_law(const sb_job *job, const int64_t *offsets, line *row) {
    union {
        sb_real real;
        sb_real64 wide;
        sb_word64 integer;
    } lanes[PARAMS];
    const void *staged[PARAMS] = {NULL};
    for (int param = 1; param < PARAMS; param++) {
        const sb_operand *operand = &job->operands[SB_SLOT_ARGS + param];
        if (!operand->data) {
            continue;
        }
        const char *at = operand->data + offsets[SB_SLOT_ARGS + param];
        if (operand->precision == SB_INT64) {
            lanes[param].integer = sb_splat_word64((uint64_t)sb_read_integer(operand->type, at));
        } else if (operand->precision == SB_FLOAT64) {
            lanes[param].wide = sb_splat64(sb_read_double(operand->type, at));
        } else {
            lanes[param].real = sb_const(sb_read_double(operand->type, at));
        }
        staged[param] = &lanes[param];
    }
    sb_args args = sb_args_from(job->operands, job->type, row->columns, (sb_source){staged, 0});
    return sb_start_law(&args, row->law.scale, &row->law);
}

#if SB_DRAWS
static sb_scalar score_column(const sb_job *job, line *row, int column, uint64_t total) {
    const sb_args args = sb_args_from(job->operands, job->type, row->columns, (sb_source){0});
    const sb_scalar value = (sb_scalar)sb_read_double(row->type, row->data + column * row->stride);
    total = sb_rescore(&args, &row->law) ? add_up(row) : total;
    return sb_score_of(&row->law, value, total);
}

/* `total` is 0 for a bad row. */
static void write_row(const sb_job *job, const int64_t *offsets, int64_t origin, line *row,
                      uint64_t total) {
    const sb_operand *drawn = &job->operands[SB_SLOT_OUTPUT],
                     *scores = &job->operands[SB_SLOT_SCORE];
    const sb_key key = sb_key_at(&job->operands[SB_SLOT_KEYS], offsets[SB_SLOT_KEYS], job->key);
    const uint64_t target = sb_draw_target(key, job->tag, origin + offsets[SB_SLOT_LOGICAL], total);
    const int column = total ? locate(row, target) : -1;
    if (scores->data) {
        sb_write_scalar(scores, offsets[SB_SLOT_SCORE],
                        total ? score_column(job, row, column, total) : sb_scalar_nan());
    }
    sb_write_integer(drawn->type, drawn->data + offsets[SB_SLOT_OUTPUT], (uint64_t)column);
}
#else
/* `total` is 0 for a bad row. */
static void write_row(const sb_job *job, const int64_t *offsets, int64_t origin, line *row,
                      uint64_t total) {
    const sb_operand *output = &job->operands[SB_SLOT_OUTPUT];
    const int64_t stride = job->inner[SB_SLOT_OUTPUT].strides[0];
    const sb_scalar factor = sb_share_factor(&row->law, total);
    (void)origin;
    for (int first = 0; first < row->columns; first += TILE) {
        sb_scalar odds[TILE];
        if (total && row->peaks[first >> row->segment_bits] >= row->law.cut.value) {
            find_odds(row, first, true, odds);
        } else {
            memset(odds, 0, sizeof odds);
        }
        const int count = tile_length(row, first);
        for (int at = 0; at < count; at += SB_LANES) {
            sb_store(odds + at, total ? sb_load(odds + at) * factor : sb_nan());
        }
        sb_stage_out(output, offsets[SB_SLOT_OUTPUT] + first * stride, stride, count, odds);
    }
}
#endif

/* Completes the row's law. Returns the weight that it keeps, or 0 for bad values. */
static uint64_t filter_row(line *row) {
    row->law.peak = find_peak(row);
    if (!sb_is_good_peak(row->law.peak)) {
        return 0;
    }
    if (sb_has_quota(&row->law)) {
        row->law.cut = sb_find_cut(row, lowest_candidate(row));
    }
    return add_up(row);
}

static void select_range(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const sb_job *job = *(const sb_job **)data;
    const sb_operand *values = &job->operands[SB_SLOT_VALUES];
    int64_t origin = job->origin;
    const bool placed = !job->shift || sb_apply_shift(job->shift, &origin);
    line row;
    row.type = values->type;
    row.stride = job->inner[SB_SLOT_VALUES].strides[0];
    row.columns = (int)job->inner[SB_SLOT_VALUES].extents[0];
    row.segment_bits = TILE_BITS;
    while ((row.columns - 1) >> row.segment_bits >= SEGMENTS) {
        row.segment_bits++;
    }
    row.segments = ((row.columns - 1) >> row.segment_bits) + 1;
    row.law = (sb_law){.scale = sb_weight_scale(row.columns)};
    sb_walk walk;
    (void)task;
    for (sb_walk_start(&walk, job, 1, begin); begin < end; begin++, sb_walk_next(&walk)) {
        row.data = values->data + walk.offset[SB_SLOT_VALUES];
        row.staged_tile = row.weighed_tile = NO_TILE;
        const uint64_t total = placed && read_law(job, walk.offset, &row) ? filter_row(&row) : 0;
        write_row(job, walk.offset, origin, &row, total);
        sb_tally_add(bad, total == 0, walk.offset[SB_SLOT_INDEX]);
    }
}

static size_t workspace_size(const sb_job *job) {
    (void)job;
    return 0;
}

static sb_code run(const sb_job *job, sb_range_runner *run_ranges) {
    const int64_t cost = job->inner[SB_SLOT_VALUES].extents[0] + ROW_COST;
    run_ranges(job, job->loop->count, cost, select_range, &job);
    return SB_OK;
}
