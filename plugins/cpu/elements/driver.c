/* The map and rejection driver: fills a tile, draws for it, runs the kernel, writes it out. */
#include <samebits/drivers/place.h>

#include "plugins/cpu/arrays/stage.h"
#include "plugins/cpu/walk.h"
#include "tile.h"

enum {
    /* A segment this long is a tile by itself; shorter ones share tiles and registers. */
    LONG_SEGMENT = 32 * SB_PER_BLOCK,
    TILE_BLOCKS = SB_TILE_ROOM / SB_PER_BLOCK
};

typedef struct {
    const sb_element_entry *entry;
    const sb_job *job;
    const int64_t *strides; /* along the run axis */
    int piece;              /* the longest segment */
    int segments_in_tile, draw_count, tensor_count;
    int64_t origin;
    bool placed; /* false where the shift leaves the full tensor */
    bool crosswise, tame;
    unsigned spared;
    const void *prepared;
} element_work;

typedef struct {
    sb_scalar values[SB_TILE_ROOM];
} __attribute__((aligned(64))) draw_array;

typedef struct {
    uint64_t values[SB_TILE_ROOM];
} __attribute__((aligned(64))) argument_array;

static int lead_of(const sb_segment *segment) {
    return (int)((uint64_t)segment->logical % SB_PER_BLOCK);
}

static int blocks_of(const sb_segment *segment) {
    return (lead_of(segment) + segment->length + SB_PER_BLOCK - 1) / SB_PER_BLOCK;
}

/* Takes up to `available` segments, each at its place within whole blocks. Returns how many. */
static int fill_tile(const element_work *work, sb_walk *walk, int64_t available, sb_tile *tile) {
    const sb_job *job = work->job;
    const int run_axis = job->loop->run_axis;
    const int most = sb_fewer(available, work->segments_in_tile);
    int count = 0, used = 0;
    do {
        sb_segment *segment = &tile->segments[count];
        const sb_key key =
            sb_key_at(&job->operands[SB_SLOT_KEYS], walk->offset[SB_SLOT_KEYS], job->key);
        segment->key.seed = (key.words[0] | (uint64_t)key.words[1] << 32) ^ job->tag;
        segment->key.stream = key.words[2] | (uint64_t)key.words[3] << 32;
        segment->logical = work->origin + walk->offset[SB_SLOT_LOGICAL];
        segment->length =
            sb_fewer(job->loop->axes[run_axis].extent - walk->position[run_axis], work->piece);
        segment->start = used + lead_of(segment);
        memcpy(segment->offset, walk->offset, sizeof segment->offset);
        used += blocks_of(segment) * SB_PER_BLOCK;
        sb_walk_next(walk);
    } while (++count < most && used + work->piece <= SB_TILE);
    tile->segment_count = count;
    tile->arrays.count = used;
    return count;
}

static void draw_many_segments(const sb_tile *tile, int draw_count, draw_array *draws) {
    uint64_t seeds[TILE_BLOCKS], streams[TILE_BLOCKS], counters[TILE_BLOCKS];
    int count = 0;
    for (int i = 0; i < tile->segment_count; i++) {
        const sb_segment *segment = &tile->segments[i];
        for (int block = 0; block < blocks_of(segment); block++, count++) {
            seeds[count] = segment->key.seed;
            streams[count] = segment->key.stream;
            counters[count] = (uint64_t)segment->logical / SB_PER_BLOCK + (uint64_t)block;
        }
    }
    for (int i = count; i % SB_SCATTERED_STEP; i++) {
        seeds[i] = streams[i] = counters[i] = 0;
    }
    for (int draw = 0; draw < draw_count; draw++) {
        sb_draw_scattered(seeds, streams, counters, sb_counter(0, 0, draw), count,
                          draws[draw].values);
    }
}

/* In order, since a run may write past its end. A lone segment warms its output meanwhile. */
static void draw_each_segment(const element_work *work, const sb_tile *tile, int sub_draw,
                              sb_scalar *draws) {
    const sb_operand *output = &work->job->operands[SB_SLOT_OUTPUT];
    const bool warm = tile->segment_count == 1 && sub_draw == 0 &&
                      work->strides[SB_SLOT_OUTPUT] == sb_type_size(output->type);
    for (int i = 0; i < tile->segment_count; i++) {
        const sb_segment *segment = &tile->segments[i];
        sb_scalar *own = draws + (segment->start - lead_of(segment));
        sb_draw_run(segment->key,
                    sb_counter((uint64_t)segment->logical / SB_PER_BLOCK, 0, sub_draw),
                    blocks_of(segment), own,
                    warm ? output->data + segment->offset[SB_SLOT_OUTPUT] : (char *)own);
    }
}

static void draw_tile(const element_work *work, sb_tile *tile, draw_array *draws) {
    const bool alone = tile->segment_count == 1;
    const bool in_runs = alone || work->piece >= SB_RUN_STEP * SB_PER_BLOCK;
    if (!in_runs && work->draw_count > 0) {
        draw_many_segments(tile, work->draw_count, draws);
    }
    for (int draw = 0; draw < work->draw_count; draw++) {
        const bool needed = !(work->spared >> draw & 1);
        if (needed && in_runs) {
            draw_each_segment(work, tile, draw, draws[draw].values);
        }
        if (needed && draw < work->entry->normals) {
            sb_make_normals(draws[draw].values, tile->arrays.count / SB_PER_BLOCK);
        }
        tile->arrays.draws[draw] = draws[draw].values + (alone ? tile->segments[0].start : 0);
    }
    /* A lone segment needs no padding in the other arrays, which can then be the tensors. */
    if (alone) {
        tile->segments[0].start = 0;
        tile->arrays.count = tile->segments[0].length;
    }
}

static bool is_whole_registers(const sb_tile *tile) {
    return tile->segment_count == 1 && tile->arrays.count % SB_LANES == 0;
}

static void stage_arguments(const element_work *work, sb_tile *tile, argument_array *room) {
    const sb_job *job = work->job;
    for (int slot = SB_SLOT_ARGS; slot < job->slot_count; slot++) {
        const sb_operand *operand = &job->operands[slot];
        const void **staged = &tile->arrays.args[slot - SB_SLOT_ARGS];
        const size_t size = (size_t)sb_staged_size(operand);
        if (operand->kind != SB_TENSOR) {
            *staged = NULL;
        } else if (is_whole_registers(tile) && sb_needs_no_staging(operand, work->strides[slot])) {
            *staged = operand->data + tile->segments[0].offset[slot];
        } else {
            if (!is_whole_registers(tile)) {
                memset(room, 0, (size_t)sb_round_up(tile->arrays.count, SB_LANES) * size);
            }
            for (int i = 0; i < tile->segment_count; i++) {
                const sb_segment *segment = &tile->segments[i];
                sb_stage_in(operand, segment->offset[slot], work->strides[slot], segment->length,
                            (char *)room + (size_t)segment->start * size);
            }
            *staged = room++;
        }
    }
}

static void flag_bad(const element_work *work, const sb_tile *tile, sb_tally *tally) {
    sb_tile_element bad[SB_TILE_ROOM];
    const int count = sb_list_marked(tile, tile->bad, bad);
    const sb_scalar_word result = sb_bad_result(work->job->type);
    for (int i = 0; i < count; i++) {
        const sb_segment *segment = &tile->segments[bad[i].segment];
        memcpy((sb_scalar *)tile->arrays.results + bad[i].position, &result, sizeof result);
        sb_tally_add(tally, 1,
                     segment->offset[SB_SLOT_INDEX] +
                         (bad[i].position - segment->start) * work->strides[SB_SLOT_INDEX]);
    }
}

static void run_segments(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const element_work *work = data;
    const sb_element_entry *entry = work->entry;
    const sb_job *job = work->job;
    const sb_operand *output = &job->operands[SB_SLOT_OUTPUT];
    /* A retry reads the arguments again, so it must not find results in their place. */
    const bool can_write_through = sb_takes_results(output, work->strides[SB_SLOT_OUTPUT]) &&
                                   !(job->in_place && entry->retry_words > 0);
    const bool can_fail = job->varying || entry->retry_words > 0 || !work->placed ||
                          (job->op->flags & SB_OP_BAD_RESULTS);
    draw_array draws[work->draw_count + 1], *results = &draws[work->draw_count];
    argument_array arguments[work->tensor_count + 1];
    sb_tile tile;
    sb_walk walk;
    (void)task;
    tile.arrays.prepared = work->prepared;
    tile.arrays.tame = work->tame;
    tile.arrays.bad = tile.bad;
    tile.arrays.rejected = tile.rejected;
    tile.arrays.put_off = tile.put_off;
    sb_walk_start(&walk, job, work->piece, begin);
    while (begin < end) {
        begin += fill_tile(work, &walk, end - begin, &tile);
        draw_tile(work, &tile, draws);
        stage_arguments(work, &tile, arguments);
        const bool write_through = can_write_through && is_whole_registers(&tile);
        tile.arrays.results = write_through ? output->data + tile.segments[0].offset[SB_SLOT_OUTPUT]
                                            : (char *)results;
        if (can_fail) {
            memset(tile.bad, work->placed ? 0 : 0xFF, sizeof tile.bad);
            memset(tile.rejected, 0, sizeof tile.rejected);
            memset(tile.put_off, 0, sizeof tile.put_off);
        }
        entry->try_first(job, &tile.arrays);
        if (entry->retry_words > 0) {
            sb_retry(entry, job, &tile);
        }
        if (can_fail) {
            flag_bad(work, &tile, bad);
        }
        if (!write_through) {
            sb_write_tile(job, &tile);
        }
    }
}

sb_code sb_run_elements(const sb_element_entry *entry, const sb_job *job,
                        sb_range_runner *run_ranges) {
    const sb_loop *loop = job->loop;
    const sb_axis *run = &loop->axes[loop->run_axis];
    sb_real prepared[SB_MAX_SETUP_FIELDS];
    element_work work = {entry, job, run->stride, .origin = job->origin};
    if (!job->varying) {
        if (!work.entry->prepare(job, prepared, &work.tame, &work.spared)) {
            return SB_BAD_VALUE;
        }
        work.prepared = prepared;
    }
    work.placed = !job->shift || sb_apply_shift(job->shift, &work.origin);
    work.crosswise = loop->run_axis != loop->rank - 1;
    work.piece = sb_fewer(run->extent, work.crosswise ? SB_TILE / SB_CROSSWISE_SEGMENTS : SB_TILE);
    work.segments_in_tile = work.crosswise              ? SB_CROSSWISE_SEGMENTS
                            : work.piece < LONG_SEGMENT ? SB_MAX_SEGMENTS
                                                        : 1;
    work.draw_count = work.entry->normals + work.entry->words;
    for (int slot = SB_SLOT_ARGS; slot < job->slot_count; slot++) {
        work.tensor_count += job->operands[slot].kind == SB_TENSOR;
    }
    run_ranges(job, sb_walk_length(loop, work.piece), work.piece, run_segments, &work);
    return SB_OK;
}
