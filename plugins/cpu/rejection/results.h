/* Takes a tile from its draws to the output. */
#pragma once

#include "retry.h"

typedef struct {
    uint64_t values[TILE_ROOM];
} SB_CACHE_ALIGNED argument_array;

static bool is_whole_registers(const element_tile *tile) {
    return tile->segment_count == 1 && tile->arrays.count % SB_LANES == 0;
}

static void stage_arguments(const element_work *work, element_tile *tile, argument_array *room) {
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
                const tile_segment *segment = &tile->segments[i];
                sb_stage_in(operand, segment->offset[slot], work->strides[slot], segment->length,
                            (char *)room + (size_t)segment->start * size);
            }
            *staged = room++;
        }
    }
}

/* A NaN that only flows through an op is no argument's fault. */
static int cause_of(const sb_job *job, const element_tile *tile, int position) {
    const sb_scalar *input = tile->arrays.args[0];
    const sb_param *first = job->op->params[0];
    const bool has_input = (job->op->flags & SB_OP_BAD_RESULTS) && !job->in_place && first &&
                           first->role == SB_ROLE_INPUT && first->precision == SB_PRECISION_COMPUTE;
    return has_input && isnan(input[position]) ? SB_CAUSE_PREDICTION : SB_CAUSE_ARGUMENT;
}

static void flag_bad(const element_work *work, const element_tile *tile, sb_tally *tally) {
    tile_place bad[TILE_ROOM];
    const int count = list_marked(tile, tile->bad, bad);
    const sb_scalar_word result = sb_bad_result(work->job->type);
    for (int i = 0; i < count; i++) {
        const tile_segment *segment = &tile->segments[bad[i].segment];
        memcpy((sb_scalar *)tile->arrays.results + bad[i].position, &result, sizeof result);
        sb_tally_add_cause(tally, 1,
                           segment->offset[SB_SLOT_INDEX] +
                               (bad[i].position - segment->start) * work->strides[SB_SLOT_INDEX],
                           cause_of(work->job, tile, bad[i].position));
    }
}

static void make_results(const element_work *work, element_tile *tile, sb_tally *bad) {
    const sb_operand *output = &work->job->operands[SB_SLOT_OUTPUT];
    const bool write_through = work->can_write_through && is_whole_registers(tile);
    argument_array arguments[work->tensor_count + 1];
    draw_array results;
    stage_arguments(work, tile, arguments);
    tile->arrays.results = write_through ? output->data + tile->segments[0].offset[SB_SLOT_OUTPUT]
                                         : (char *)results.values;
    if (work->can_fail) {
        memset(tile->bad, work->placed ? 0 : 0xFF, sizeof tile->bad);
        memset(tile->rejected, 0, sizeof tile->rejected);
        memset(tile->put_off, 0, sizeof tile->put_off);
    }
    work->entry->try_first(work->job, &tile->arrays);
    if (work->entry->retry_words > 0) {
        retry(work, tile);
    }
    if (work->can_fail) {
        flag_bad(work, tile, bad);
    }
    for (int i = 0; !write_through && i < tile->segment_count; i++) {
        const tile_segment *segment = &tile->segments[i];
        sb_stage_out(output, segment->offset[SB_SLOT_OUTPUT], work->strides[SB_SLOT_OUTPUT],
                     segment->length, results.values + segment->start);
    }
}
