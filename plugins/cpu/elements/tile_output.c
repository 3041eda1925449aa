/* Writes a tile's results, along its segments or across them. */
#include "plugins/cpu/arrays/stage.h"
#include "tile.h"

enum { SQUARE = 16 / sizeof(sb_scalar) };

static int64_t run_stride(const sb_job *job) {
    return job->loop->axes[job->loop->run_axis].stride[SB_SLOT_OUTPUT];
}

/* Whether the segments are equally long and evenly spaced in the output. */
static bool is_rectangle(const sb_tile *tile, int64_t spacing) {
    const sb_segment *first = tile->segments;
    for (int i = 1; i < tile->segment_count; i++) {
        if (first[i].length != first->length ||
            first[i].offset[SB_SLOT_OUTPUT] != first->offset[SB_SLOT_OUTPUT] + i * spacing) {
            return false;
        }
    }
    return true;
}

/* Turns SQUARE columns of SQUARE segments, `pitch` apart, into runs along the output's memory. */
static void write_square(const sb_scalar *results, const sb_segment *segments, char *target,
                         int64_t pitch) {
    typedef sb_scalar_word run __attribute__((vector_size(16)));
    run rows[SQUARE];
    SB_UNROLL
    for (int i = 0; i < SQUARE; i++) {
        memcpy(&rows[i], results + segments[i].start, sizeof(run));
    }
#if SB_BITS == 32
    const run pairs[] = {__builtin_shufflevector(rows[0], rows[1], 0, 4, 1, 5),
                         __builtin_shufflevector(rows[2], rows[3], 0, 4, 1, 5),
                         __builtin_shufflevector(rows[0], rows[1], 2, 6, 3, 7),
                         __builtin_shufflevector(rows[2], rows[3], 2, 6, 3, 7)};
    const run columns[] = {__builtin_shufflevector(pairs[0], pairs[1], 0, 1, 4, 5),
                           __builtin_shufflevector(pairs[0], pairs[1], 2, 3, 6, 7),
                           __builtin_shufflevector(pairs[2], pairs[3], 0, 1, 4, 5),
                           __builtin_shufflevector(pairs[2], pairs[3], 2, 3, 6, 7)};
#else
    const run columns[] = {__builtin_shufflevector(rows[0], rows[1], 0, 2),
                           __builtin_shufflevector(rows[0], rows[1], 1, 3)};
#endif
    SB_UNROLL
    for (int i = 0; i < SQUARE; i++) {
        memcpy(target + i * pitch, &columns[i], sizeof(run));
    }
}

static void write_crosswise(const sb_job *job, const sb_tile *tile, int64_t spacing) {
    const sb_operand *output = &job->operands[SB_SLOT_OUTPUT];
    const sb_segment *segments = tile->segments;
    const int64_t stride = run_stride(job);
    const int count = tile->segment_count;
    const bool direct = sb_takes_results(output, spacing);
    for (int column = 0; column < segments->length;) {
        const sb_scalar *results = (const sb_scalar *)tile->arrays.results + column;
        const int64_t offset = segments->offset[SB_SLOT_OUTPUT] + column * stride;
        const int width = count % SQUARE == 0 && column + SQUARE <= segments->length ? SQUARE : 1;
        const bool in_place = direct && width > 1;
        sb_scalar across[SQUARE][SB_CROSSWISE_SEGMENTS];
        for (int i = 0; i < count; i += width) {
            if (width == 1) {
                memcpy(&across[0][i], results + segments[i].start, sizeof(sb_scalar));
            } else if (in_place) {
                write_square(results, segments + i, output->data + offset + i * spacing, stride);
            } else {
                write_square(results, segments + i, (char *)&across[0][i], sizeof across[0]);
            }
        }
        for (int i = 0; i < width; i++) {
            __builtin_prefetch(output->data + offset + i * stride +
                               spacing * (2 * SB_CROSSWISE_SEGMENTS - 1));
            if (!in_place) {
                sb_stage_out(output, offset + i * stride, spacing, count, across[i]);
            }
        }
        column += width;
    }
}

void sb_write_tile(const sb_job *job, const sb_tile *tile) {
    const int64_t spacing = job->loop->axes[job->loop->rank - 1].stride[SB_SLOT_OUTPUT];
    if (job->loop->run_axis != job->loop->rank - 1 && is_rectangle(tile, spacing)) {
        write_crosswise(job, tile, spacing);
        return;
    }
    for (int i = 0; i < tile->segment_count; i++) {
        const sb_segment *segment = &tile->segments[i];
        sb_stage_out(&job->operands[SB_SLOT_OUTPUT], segment->offset[SB_SLOT_OUTPUT],
                     run_stride(job), segment->length,
                     (const sb_scalar *)tile->arrays.results + segment->start);
    }
}
