/* A wave of problems, and their state in the workspace. */
#pragma once

#include "columns.h"
#include "plugins/cpu/tasks.h"

/* In elements of x. */
enum {
    ROUND_COST = 1 << 24,  /* for each thread: some milliseconds */
    SHARED_COST = 1 << 19, /* a smaller pass is over before other threads could help */
    WAVE_COST = 1 << 27,
    PASS_COST = 1 << 8, /* of a pass over nothing */
    MAX_WAVE = 1 << 13
};

/* A problem's part of the workspace. Theta follows it, then the sums of each band, then for each
 * band a staged row, if those are too long for the stack. */
typedef struct SB_CACHE_ALIGNED {
    int64_t step;
    sb_scalar first_loss;
    bool ended;
} progress;

typedef struct {
    const sb_job *job;
    sb_range_runner *run_ranges;
    sb_linear plan;
    int64_t pass_cost, capacity;
    bool long_rows;
    size_t problem_size;
    int64_t first, passes; /* the wave's first problem, and what each may do in this round */
    bool shared;           /* whether threads share a pass */
} wave;

typedef struct {
    setup rule;
    bool valid;
    const wave *in;
    const int64_t *offsets;
    matrix x, y;
    progress *state;
    sb_scalar *theta, *sums;
    int64_t range_length; /* of the bands that one thread has added up */
} problem;

static wave wave_of(const sb_job *job, sb_range_runner *run_ranges) {
    wave all = {job, run_ranges, sb_linear_of(job)};
    const sb_linear *plan = &all.plan;
    const matrix x = {NULL, job->operands[SB_SLOT_X].type, plan->row_stride, plan->column_stride};
    all.long_rows = plan->columns > TILE_ELEMENTS && needs_staging(&x, plan->columns) &&
                    !goes_by_columns(plan, &x);
    all.pass_cost = (plan->rows + 1) * width_of(plan) + PASS_COST;
    all.capacity = fewer(fewer(1 + WAVE_COST / all.pass_cost, MAX_WAVE), job->loop->count);
    const int64_t scalars = (1 + plan->bands * (1 + all.long_rows)) * width_of(plan);
    all.problem_size = (2 + (size_t)scalars * sizeof(sb_scalar) / SB_CACHE_LINE) * SB_CACHE_LINE;
    return all;
}

static size_t workspace_size(const sb_job *job) {
    const wave all = wave_of(job, NULL);
    return all.capacity == 0 ? 0 : (size_t)all.capacity * all.problem_size + SB_CACHE_LINE;
}

static progress *progress_of(const wave *in, int64_t index) {
    char *start = in->job->workspace;
    start += -(uintptr_t)start % SB_CACHE_LINE;
    return (progress *)(start + (size_t)index * in->problem_size);
}

static bool prepare_problem(const sb_job *job, const int64_t *offsets, setup *rule) {
    sb_real values[PARAMS];
    const void *staged[PARAMS] = {NULL};
    for (int param = 0; param < PARAMS; param++) {
        const int slot = SB_SLOT_ARGS + param;
        const sb_operand *operand = &job->operands[slot];
        if (operand->data && job->inner[slot].rank == 0) {
            values[param] = sb_const(sb_read_double(operand->type, operand->data + offsets[slot]));
            staged[param] = &values[param];
        }
    }
    sb_args args = sb_args_from(job->operands, job->type, 0, (sb_source){staged, 0});
    return sb_any(prepare(&args, rule));
}

static matrix matrix_in(const problem *one, int slot, int64_t row_stride, int64_t column_stride) {
    const sb_operand *operand = &one->in->job->operands[slot];
    return (matrix){operand->data + one->offsets[slot], operand->type, row_stride, column_stride};
}

static void open_problem(problem *one, const wave *in, int64_t index, const int64_t *offsets) {
    const sb_linear *plan = &in->plan;
    one->in = in;
    one->offsets = offsets;
    one->x = matrix_in(one, SB_SLOT_X, plan->row_stride, plan->column_stride);
    one->y = matrix_in(one, SB_SLOT_Y, plan->y_stride, 0);
    one->valid = prepare_problem(in->job, offsets, &one->rule);
    one->state = progress_of(in, index);
    one->theta = (sb_scalar *)(one->state + 1);
    one->sums = one->theta + width_of(plan);
    if (one->state->step == 0) {
        const int64_t given = in->job->operands[SB_SLOT_THETA].data ? plan->columns : 0;
        memset(one->theta + given, 0, (size_t)(width_of(plan) - given) * sizeof(sb_scalar));
        if (given > 0) {
            const matrix start = matrix_in(one, SB_SLOT_THETA, 0, plan->theta_stride);
            stage_rows(&start, 0, 1, plan->columns, one->theta);
        }
    }
}
