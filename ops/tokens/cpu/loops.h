/* The CPU's loop over rows: threads share out the rows, and lanes a row's columns. A row's law is
 * found once for all the draws that a thread makes from it. */
#pragma once

#include "../cut_search.h"
#include "../repeats.h"
#include "kernel/drivers/loss.h"
#include "kernel/drivers/place.h"
#include "plugins/cpu/tasks.h"
#include "plugins/cpu/walk.h"

/* In elements. The draws from one row go in batches, and the batches in rounds, so that no task
 * keeps an interrupt waiting. */
enum { ROW_COST = 64, BATCH_COST = 1 << 25 };

/* What an op does with a row once its law is known. */
typedef struct {
    void (*write)(const sb_job *job, const int64_t *offsets, int64_t logical, logit_row *row,
                  bool good);
    int64_t write_cost;
    int logprob;
    bool needs_total;
    int cause; /* of bad logits */
    /* Both optional. The first runs once for each good row, before it is written. The second judges
     * the arguments of one write that are no part of the law. */
    void (*add_up)(const sb_job *job, logit_row *row);
    bool (*accepts)(const sb_job *job, const int64_t *offsets);
} row_work;

typedef struct {
    const sb_job *job;
    row_work work;
    sb_batches batches;
    int64_t first; /* the batch at which this round starts */
} row_loop;

static bool read_law(const sb_job *job, const int64_t *offsets, logit_row *row) {
    union {
        sb_real real;
        sb_real64 wide;
        sb_word64 integer;
    } lanes[FILTER_PARAM_COUNT];
    const void *staged[FILTER_PARAM_COUNT] = {NULL};
    for (int param = TEMPERATURE; param < FILTER_PARAM_COUNT; param++) {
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

/* Completes the row's law. False for bad logits. */
static bool filter_row(logit_row *row, const row_work *work) {
    row->staged_tile = NO_TILE;
    row->law.peak = find_peak(row);
    if (!sb_is_good_peak(row->law.peak)) {
        return false;
    }
    if (sb_has_quota(&row->law)) {
        row->law.cut = sb_find_cut(row, lowest_candidate(row));
    }
    if (work->logprob == SB_RAW_LOGPROB) {
        const sb_law filtered = row->law;
        row->law = sb_raw_law(&filtered);
        row->logprob_total = add_up(row);
        row->law = filtered;
    }
    if (work->needs_total || work->logprob == SB_FILTERED_LOGPROB) {
        row->total = add_up(row);
    }
    return true;
}

SB_INLINE int logprob_choice(const sb_job *job) {
    return (int)job->operands[SB_SLOT_ARGS + LOGPROB].scalar.words[0];
}

SB_INLINE sb_key key_of(const sb_job *job, const int64_t *offsets) {
    return sb_tagged_key(&job->operands[SB_SLOT_KEYS], offsets[SB_SLOT_KEYS], job->key, job->tag);
}

/* The token is -1 for a bad row. */
SB_INLINE void write_token(const sb_job *job, const int64_t *offsets, const logit_row *row,
                           int token) {
    const sb_operand *tokens = &job->operands[SB_SLOT_OUTPUT],
                     *logprobs = &job->operands[SB_SLOT_LOGPROB];
    if (logprobs->data) {
        const int choice = logprob_choice(job);
        sb_scalar logprob = sb_scalar_nan();
        if (token >= 0) {
            const double value = sb_read_double(row->type, row->data + token * row->stride);
            logprob = sb_logprob_of(&row->law, choice, (sb_scalar)value,
                                    choice == SB_RAW_LOGPROB ? row->logprob_total : row->total);
        }
        sb_write_scalar(logprobs, offsets[SB_SLOT_LOGPROB], logprob);
    }
    sb_write_integer(tokens->type, tokens->data + offsets[SB_SLOT_OUTPUT], (uint64_t)token);
}

static void lay_out_row(const sb_job *job, logit_row *row) {
    row->type = job->operands[SB_SLOT_VALUES].type;
    row->stride = job->inner[SB_SLOT_VALUES].strides[0];
    row->columns = (int)job->inner[SB_SLOT_VALUES].extents[0];
    row->segment_bits = TILE_BITS;
    while ((row->columns - 1) >> row->segment_bits >= SEGMENTS) {
        row->segment_bits++;
    }
    row->segments = ((row->columns - 1) >> row->segment_bits) + 1;
    row->peak_segment = 0;
    row->law = (sb_law){.scale = sb_weight_scale(row->columns)};
}

static void run_batches(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const row_loop *loop = data;
    const sb_job *job = loop->job;
    int64_t origin = job->origin;
    const bool placed = !job->shift || sb_apply_shift(job->shift, &origin);
    logit_row row;
    lay_out_row(job, &row);
    int64_t step = sb_batch_start(loop->batches, loop->first + begin);
    const int64_t last = sb_batch_start(loop->batches, loop->first + end);
    int64_t repeats = loop->batches.repeats - step % loop->batches.repeats;
    sb_walk walk;
    (void)task;
    for (sb_walk_start(&walk, job, 1, step); step < last; repeats = loop->batches.repeats) {
        row.data = job->operands[SB_SLOT_VALUES].data + walk.offset[SB_SLOT_VALUES];
        const bool valid = placed && read_law(job, walk.offset, &row);
        const bool good = valid && filter_row(&row, &loop->work);
        if (good && loop->work.add_up) {
            loop->work.add_up(job, &row);
        }
        for (; repeats > 0 && step < last; repeats--, step++, sb_walk_next(&walk)) {
            const bool accepted = !loop->work.accepts || loop->work.accepts(job, walk.offset);
            loop->work.write(job, walk.offset, origin + walk.offset[SB_SLOT_LOGICAL], &row,
                             good && accepted);
            sb_tally_add_cause(bad, !(good && accepted), walk.offset[SB_SLOT_INDEX],
                               valid && accepted ? loop->work.cause : SB_CAUSE_ARGUMENT);
        }
    }
}

static sb_code run_rows(const sb_job *job, sb_range_runner *run_ranges, row_work work) {
    if (job->loop->count == 0) {
        return SB_OK;
    }
    sb_job_copy copy;
    const int64_t repeats = sb_count_repeats(job), longest = BATCH_COST / work.write_cost + 1;
    const int64_t per_thread = (job->loop->count - 1) / (job->threads > 1 ? job->threads : 1) + 1;
    row_loop loop = {repeats > 1 ? sb_repeats_last(job, &copy) : job, work,
                     sb_batches_of(repeats, per_thread < longest ? per_thread : longest), 0};
    const int64_t cost = job->inner[SB_SLOT_VALUES].extents[0] + ROW_COST +
                         (loop.batches.length - 1) * work.write_cost;
    const int64_t batches = job->loop->count / repeats * loop.batches.per_row;
    const int64_t round = SB_MAX_TASKS * (BATCH_COST / cost > 1 ? BATCH_COST / cost : 1);
    for (; loop.first < batches; loop.first += round) {
        const int64_t left = batches - loop.first;
        run_ranges(job, left < round ? left : round, cost, run_batches, &loop);
    }
    return SB_OK;
}

SB_INLINE size_t workspace_size(const sb_job *job) {
    (void)job;
    return 0;
}
