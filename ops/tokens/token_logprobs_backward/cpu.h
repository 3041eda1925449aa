/* token_logprobs_backward on the CPU. Threads share out the pieces of all rows. */
#pragma once

#include "gradient.h"
#include "plugins/cpu/arrays/lines.h"
#include "plugins/cpu/tasks.h"
#include "plugins/cpu/walk.h"

enum { TILE = 512, PIECE = 32 * TILE, ROW_COST = 64 };

SB_INLINE int64_t columns_of(const sb_job *job) {
    return job->inner[SB_SLOT_ARGS + LOGITS].extents[0];
}

SB_INLINE int64_t pieces_of(const sb_job *job) {
    return (columns_of(job) - 1) / PIECE + 1;
}

SB_INLINE void fill_register(const row_slopes *row, bool filtered, const sb_scalar *values,
                             int first, sb_scalar *results, int at, int lanes) {
    const sb_mask early = sb_count_from((sb_scalar)(first + at - row->cut_column)) <= 0;
    const sb_real x = sb_load_first(values + at, lanes);
    sb_store(results + at, sb_canonical(gradient_from(row, row->base, x, early, filtered)));
}

SB_INLINE void fill_tile(row_slopes row, bool filtered, const sb_scalar *values, int first,
                         int count, sb_scalar *restrict results) {
    SB_EACH_REGISTER(count, fill_register, &row, filtered, values, first, results);
}

static void write_tile(const sb_job *job, const int64_t *offsets, const row_slopes *row, int first,
                       int count) {
    const sb_operand *logits = &job->operands[SB_SLOT_ARGS + LOGITS];
    const sb_operand *output = &job->operands[SB_SLOT_OUTPUT];
    const char *from = logits->data + offsets[SB_SLOT_ARGS + LOGITS] + first * logits->last_stride;
    sb_scalar staged[TILE], results[TILE];
    const sb_scalar *values = sb_line_at(logits->type, from, logits->last_stride, count, staged);
    if (row->filtered) {
        fill_tile(*row, true, values, first, count, results);
    } else {
        fill_tile(*row, false, values, first, count, results);
    }
    if (row->token >= first && row->token - first < count) {
        results[row->token - first] = token_gradient(row, values[row->token - first]);
    }
    sb_stage_out(output, offsets[SB_SLOT_OUTPUT] + first * output->last_stride, output->last_stride,
                 count, results);
}

static void run_pieces(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const sb_job *job = data;
    const int64_t columns = columns_of(job), pieces = pieces_of(job);
    sb_walk walk;
    (void)task;
    sb_walk_start(&walk, job, 1, begin / pieces);
    for (int64_t item = begin, piece = begin % pieces; item < end; item++) {
        const row_slopes row = slopes_of((sb_problem){job->operands, walk.offset}, columns);
        const int last = (int)(piece + 1 < pieces ? (piece + 1) * PIECE : columns);
        for (int first = (int)piece * PIECE; first < last; first += TILE) {
            write_tile(job, walk.offset, &row, first, last - first < TILE ? last - first : TILE);
        }
        sb_tally_add_cause(bad, piece == 0 && is_bad(&row), walk.offset[SB_SLOT_INDEX],
                           SB_CAUSE_PREDICTION);
        if (++piece == pieces) {
            piece = 0;
            sb_walk_next(&walk);
        }
    }
}

static sb_code run(const sb_job *job, sb_range_runner *run_ranges) {
    if (job->loop->count > 0 && columns_of(job) > 0) {
        run_ranges(job, job->loop->count * pieces_of(job),
                   columns_of(job) / pieces_of(job) + ROW_COST, run_pieces, (void *)job);
    }
    return SB_OK;
}

SB_INLINE size_t workspace_size(const sb_job *job) {
    (void)job;
    return 0;
}
