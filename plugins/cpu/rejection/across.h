/* Segments across the run axis, for where that one is short or jumps about in the output.
 *
 * Call a step along the run axis a column, and one along a segment a row. One Philox block for each
 * row gives SB_PER_BLOCK columns, so long as the rows start at the same place in their blocks.
 * Where they do not, every second or fourth row does, and a segment takes just those. */
#pragma once

#include "lanes/matrix.h"
#include "results.h"

enum { DEPTH = TILE / SB_PER_BLOCK /* rows */, PATCH_COLUMNS = 16 };

/* A unit of work. */
typedef struct {
    int64_t column;
    int rows;
    int64_t offset[SB_MAX_SLOTS];
} element_patch;

static int period_of(const sb_axis *axis) {
    int period = 1;
    while (period * axis->stride[SB_SLOT_LOGICAL] % SB_PER_BLOCK != 0) {
        period *= 2;
    }
    return period;
}

static int patch_extent(const element_work *work, int axis) {
    return axis == work->job->loop->run_axis ? PATCH_COLUMNS
           : axis == work->axis              ? DEPTH * work->period
                                             : 1;
}

static int64_t patches_along(const element_work *work, int axis) {
    return (work->job->loop->axes[axis].extent - 1) / patch_extent(work, axis) + 1;
}

static int64_t count_patches(const element_work *work) {
    int64_t count = 1;
    for (int axis = 0; axis < work->job->loop->rank; axis++) {
        count *= patches_along(work, axis);
    }
    return count;
}

static element_patch find_patch(const element_work *work, int64_t index) {
    const sb_loop *loop = work->job->loop;
    element_patch patch = {0};
    for (int axis = loop->rank - 1; axis >= 0; axis--) {
        const int64_t patches = patches_along(work, axis);
        const int64_t position = index % patches * patch_extent(work, axis);
        index /= patches;
        for (int slot = 0; slot < work->job->slot_count; slot++) {
            patch.offset[slot] += position * loop->axes[axis].stride[slot];
        }
        if (axis == loop->run_axis) {
            patch.column = position;
        } else if (axis == work->axis) {
            patch.rows = sb_fewer(loop->axes[axis].extent - position, patch_extent(work, axis));
        }
    }
    return patch;
}

static void move_segment(const element_work *work, int axis, int by, tile_segment *segment) {
    const int64_t *strides = work->job->loop->axes[axis].stride;
    for (int slot = 0, count = work->job->slot_count; slot < count; slot++) {
        segment->offset[slot] += by * strides[slot];
    }
    segment->logical = work->origin + segment->offset[SB_SLOT_LOGICAL];
}

/* Of each row, where the rows differ in more than a steady rise of the counter. */
typedef struct {
    uint64_t seeds[DEPTH], streams[DEPTH];
} row_keys;

static bool has_one_run(const element_work *work) {
    return work->strides[SB_SLOT_KEYS] == 0 && work->strides[SB_SLOT_LOGICAL] > 0;
}

/* As along an axis that a dropout's mask is shared over. */
static bool has_one_block(const element_work *work) {
    return work->strides[SB_SLOT_KEYS] == 0 && work->strides[SB_SLOT_LOGICAL] == 0;
}

static void read_keys(const element_work *work, const tile_segment *segment, row_keys *keys) {
    for (int row = 0; row < sb_round_up(segment->length, SB_SCATTERED_STEP); row++) {
        const sb_draw_key key = key_of_element(work, segment, row < segment->length ? row : 0);
        keys->seeds[row] = key.seed;
        keys->streams[row] = key.stream;
    }
}

static void draw_with_each_key(const element_work *work, const row_keys *keys, int rows,
                               uint64_t counter, void *blocks) {
    const uint64_t step = (uint64_t)(work->strides[SB_SLOT_LOGICAL] / SB_PER_BLOCK);
    uint64_t counters[DEPTH];
    for (int row = 0; row < DEPTH; row++, counter += step) {
        counters[row] = counter;
    }
    sb_draw_scattered(keys->seeds, keys->streams, counters, 0, rows, blocks);
}

/* In as many runs as there are columns, each of which warms one's output. */
static void draw_with_one_key(const element_work *work, const tile_segment *segment,
                              uint64_t counter, sb_scalar *blocks) {
    const sb_loop *loop = work->job->loop;
    const uint64_t step = (uint64_t)work->strides[SB_SLOT_LOGICAL] / SB_PER_BLOCK;
    int64_t output = segment->offset[SB_SLOT_OUTPUT];
    for (int row = 0; row < segment->length; row += DEPTH / SB_PER_BLOCK, blocks += DEPTH) {
        sb_draw_run(segment->key, counter + (uint64_t)row * step, step,
                    sb_fewer(segment->length - row, DEPTH / SB_PER_BLOCK), blocks,
                    upcoming_or(work, output, blocks));
        output += loop->axes[loop->run_axis].stride[SB_SLOT_OUTPUT];
    }
}

/* From [row][column] to [column][DEPTH]. */
static void split_blocks(const sb_scalar *blocks, int rows, sb_scalar *columns) {
    for (ptrdiff_t row = 0; row < rows; row += SB_LANES) {
        const sb_scalar *sources[SB_LANES];
        sb_real words[SB_PER_BLOCK];
        SB_UNROLL
        for (ptrdiff_t lane = 0; lane < SB_LANES; lane++) {
            sources[lane] = blocks + (row + lane) * SB_PER_BLOCK;
        }
        sb_load_across(sources, 0, words);
        SB_UNROLL
        for (ptrdiff_t i = 0; i < SB_PER_BLOCK; i++) {
            sb_store(columns + i * DEPTH + row, words[i]);
        }
    }
}

static void repeat_block(const sb_scalar *block, int rows, sb_scalar *columns) {
    for (ptrdiff_t i = 0; i < SB_PER_BLOCK; i++) {
        sb_fill(columns + i * DEPTH, rows, block[i]);
    }
}

/* The segment's column is the first of its blocks. */
static void draw_columns(const element_work *work, const tile_segment *segment,
                         const row_keys *keys, draw_array *draws) {
    draw_array blocks;
    for (int draw = 0; draw < work->draw_count; draw++) {
        if (work->spared >> draw & 1) {
            continue;
        }
        const uint64_t counter = sb_counter((uint64_t)segment->logical / SB_PER_BLOCK, 0, draw);
        const bool shared = has_one_block(work);
        if (shared) {
            sb_draw_run(segment->key, counter, 1, 1, blocks.values, blocks.values);
        } else if (has_one_run(work)) {
            draw_with_one_key(work, segment, counter, blocks.values);
        } else {
            draw_with_each_key(work, keys, segment->length, counter, blocks.values);
        }
        if (draw < work->entry->normals) {
            sb_make_normals(blocks.values, shared ? 1 : segment->length);
        }
        if (shared) {
            repeat_block(blocks.values, segment->length, draws[draw].values);
        } else {
            split_blocks(blocks.values, segment->length, draws[draw].values);
        }
    }
}

/* The segments that start at row `row`. A patch takes the blocks that start in its columns, and the
 * first patch also those that start before them. */
static void run_rows(const element_work *work, const element_patch *patch, int row,
                     element_tile *tile, sb_tally *bad) {
    const int run_axis = work->job->loop->run_axis;
    const int64_t columns = work->job->loop->axes[run_axis].extent;
    draw_array draws[work->draw_count + 1];
    tile_segment *segment = tile->segments;
    memcpy(segment->offset, patch->offset, sizeof segment->offset);
    move_segment(work, work->axis, row, segment);
    segment->key = sb_draw_key_at(work->job, segment->offset[SB_SLOT_KEYS]);
    segment->start = 0;
    segment->length = tile->arrays.count = (patch->rows - row - 1) / work->period + 1;
    row_keys keys;
    if (work->draw_count > 0 && !has_one_run(work) && !has_one_block(work)) {
        read_keys(work, segment, &keys);
    }
    const int lead = work->draw_count > 0 ? lead_of(segment) : 0;
    const int skip = patch->column > 0 && lead > 0 ? SB_PER_BLOCK - lead : -lead;
    move_segment(work, run_axis, skip, segment);
    for (int64_t column = patch->column + skip;
         column < patch->column + PATCH_COLUMNS && column < columns;) {
        draw_columns(work, segment, &keys, draws);
        for (ptrdiff_t word = 0; word < SB_PER_BLOCK && column < columns; word++, column++) {
            for (int draw = 0; draw < work->draw_count; draw++) {
                tile->arrays.draws[draw] = draws[draw].values + word * DEPTH;
            }
            if (column >= 0) {
                make_results(work, tile, bad);
            }
            move_segment(work, run_axis, 1, segment);
        }
    }
}

static void run_across(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const element_work *work = data;
    element_tile tile;
    (void)task;
    open_tile(work, &tile);
    tile.segment_count = 1;
    for (int64_t index = begin; index < end; index++) {
        const element_patch patch = find_patch(work, index);
        for (int row = 0; row < work->period && row < patch.rows; row++) {
            run_rows(work, &patch, row, &tile, bad);
        }
    }
}
