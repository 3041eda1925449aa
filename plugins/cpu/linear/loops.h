/* The linear driver on the CPU. Problems come in waves, whose state lies in the workspace. Threads
 * take a wave's problems side by side, or share the bands of one. They work in short rounds,
 * between which the host may interrupt. */
#include "columns.h"
#include "plugins/cpu/tasks.h"
#include "plugins/cpu/walk.h"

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
        memset(one->theta, 0, (size_t)width_of(plan) * sizeof(sb_scalar));
        if (in->job->operands[SB_SLOT_THETA].data) {
            const matrix start = matrix_in(one, SB_SLOT_THETA, 0, plan->theta_stride);
            stage_rows(&start, 0, 1, plan->columns, one->theta);
        }
    }
}

/* Leaves their sums in the place of the first band's. */
static void add_bands(const problem *one, int64_t begin, int64_t end, sb_scalar *staging) {
    const sb_linear *plan = &one->in->plan;
    const bool by_columns = goes_by_columns(plan, &one->x);
    const int64_t step = by_columns ? 1 + (PANEL_ROWS - 1) / band_rows(plan) : 1;
    const int64_t width = width_of(plan), leaves = (end - begin + step - 1) / step;
    for (int64_t leaf = 0, band = begin; leaf < leaves; leaf++, band += step) {
        sb_scalar *top = one->sums + (begin + subtrees_before(leaf)) * width;
        if (by_columns) {
            add_panel(plan, &one->x, &one->y, one->theta, band, fewer(step, end - band), staging,
                      top);
        } else {
            add_band(plan, &one->x, &one->y, one->theta, band,
                     one->in->long_rows ? one->sums + (plan->bands + begin) * width : staging, top);
        }
        for (int joins = joins_of(leaf, leaves); joins > 0; joins--) {
            top -= width;
            fold(top, 2, width, width);
        }
    }
}

static void add_range_of_bands(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    SB_CACHE_ALIGNED sb_scalar staging[STAGING_ROOM];
    problem *one = data;
    (void)bad;
    if (task == 0) {
        one->range_length = end;
    }
    add_bands(one, begin, end, staging);
}

static void fold_range_of_columns(void *data, size_t task, int64_t begin, int64_t end,
                                  sb_tally *bad) {
    const problem *one = data;
    const sb_linear *plan = &one->in->plan;
    (void)task, (void)bad;
    fold(one->sums + begin * SB_LANES, 1 + (plan->bands - 1) / one->range_length,
         one->range_length * width_of(plan), (end - begin) * SB_LANES);
}

static void share_pass(problem *one) {
    const wave *in = one->in;
    const int64_t bands = in->plan.bands;
    /* However wide a panel is, its columns must be long enough to stream. */
    const int64_t cost = goes_by_columns(&in->plan, &one->x)
                             ? fewer(in->pass_cost / bands, 128 * band_rows(&in->plan))
                             : in->pass_cost / bands;
    const size_t ranges = in->run_ranges(in->job, bands, cost, add_range_of_bands, one);
    in->run_ranges(in->job, width_of(&in->plan) / SB_LANES, (int64_t)ranges * SB_LANES / 4,
                   fold_range_of_columns, one);
}

static sb_real norm_of(const sb_linear *plan, const sb_scalar *theta) {
    sb_scalar chains[SB_MAX_TEAM];
    for (int chain = 0; chain < plan->team; chain++) {
        sb_real sum = sb_const(0);
        for (int64_t j = chain; j < plan->columns; j += plan->team) {
            sum = sb_fma(sb_splat(theta[j]), sb_splat(theta[j]), sum);
        }
        chains[chain] = sb_first_lane(sum);
    }
    for (int64_t count = plan->team / 2; count > 0; count /= 2) {
        for (int64_t i = 0; i < count; i++) {
            chains[i] = chains[2 * i] + chains[2 * i + 1];
        }
    }
    return sb_splat(
        chains[0]); /* NOLINT(clang-analyzer-core.CallAndMessage): a team is not empty */
}

/* Turns a pass's sums into the gradient, with zeros for padding. */
static sb_findings review(const problem *one) {
    const sb_linear *plan = &one->in->plan;
    const sb_real mean_square = sb_mean_of(plan, sb_splat(one->sums[plan->columns]));
    const sb_real norm = needs_norm(&one->rule) ? norm_of(plan, one->theta) : sb_const(0);
    sb_findings found = {one->state->step, one->valid};
    found.loss = loss_of(&one->rule, mean_square, norm);
    found.y_squares = sb_splat(one->sums[plan->columns + 1]);
    if (found.step == 0) {
        one->state->first_loss = sb_first_lane(found.loss);
    }
    found.first_loss = sb_splat(one->state->first_loss);
    one->sums[plan->columns] = one->sums[plan->columns + 1] = 0;
    for (int64_t j = 0; j < plan->columns; j += SB_LANES) {
        const sb_real mean = sb_mean_of(plan, sb_load(one->sums + j));
        const sb_real gradient = gradient_of(&one->rule, mean, sb_load(one->theta + j));
        found.steep |= sb_any(is_steep(&one->rule, gradient));
        sb_store(one->sums + j, gradient);
    }
    return found;
}

static void write_result(const problem *one, sb_verdict verdict) {
    const sb_linear *plan = &one->in->plan;
    const sb_operand *out = &one->in->job->operands[SB_SLOT_OUTPUT];
    for (int64_t j = 0; j < plan->columns; j += SB_LANES) {
        const sb_real result = result_of(sb_load(one->theta + j), sb_load(one->sums + j));
        sb_store(one->sums + j, verdict == SB_ENDS_BADLY ? sb_nan() : sb_canonical(result));
    }
    sb_write_line(out->type, out->data + one->offsets[SB_SLOT_OUTPUT], plan->result_stride,
                  plan->columns, one->sums);
}

static void conclude_pass(const problem *one, sb_tally *bad) {
    const sb_linear *plan = &one->in->plan;
    const sb_operand *history = &one->in->job->operands[SB_SLOT_HISTORY];
    const sb_findings found = review(one);
    const sb_verdict verdict = sb_verdict_on(plan, &one->rule, &found);
    const sb_entries entries = sb_history_entries(&one->rule, verdict, found.step);
    for (int64_t at = entries.begin; history->data && at < entries.end; at++) {
        sb_write_unless_bad(history, one->offsets[SB_SLOT_HISTORY] + at * plan->history_stride,
                            verdict, found.loss);
    }
    one->state->step++;
    one->state->ended = verdict != SB_GOES_ON;
    for (int64_t j = 0; verdict == SB_GOES_ON && j < plan->columns; j += SB_LANES) {
        sb_store(one->theta + j,
                 advance(&one->rule, sb_load(one->theta + j), sb_load(one->sums + j)));
    }
    if (verdict != SB_GOES_ON) {
        write_result(one, verdict);
    }
    sb_tally_add(bad, verdict == SB_ENDS_BADLY, one->offsets[SB_SLOT_INDEX]);
}

/* An x that fits is staged once for all of the round's passes. */
__attribute__((noinline)) static void take_passes_alone(problem *one, sb_tally *bad) {
    SB_CACHE_ALIGNED sb_scalar staging[STAGING_ROOM];
    const sb_linear *plan = &one->in->plan;
    if (plan->rows * plan->columns <= TILE_ELEMENTS && needs_staging(&one->x, plan->columns) &&
        DESCENDS) {
        stage_rows(&one->x, 0, plan->rows, plan->columns, staging);
        one->x = (matrix){(const char *)staging, SB_SCALAR_TYPE,
                          plan->columns * (int64_t)sizeof *staging, sizeof *staging};
    }
    for (int64_t pass = 0; pass < one->in->passes && !one->state->ended; pass++) {
        add_bands(one, 0, plan->bands, staging);
        conclude_pass(one, bad);
    }
}

static void run_problems(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const wave *in = data;
    sb_walk walk;
    (void)task;
    sb_walk_start(&walk, in->job, 1, in->first + begin);
    for (int64_t index = begin; index < end; index++, sb_walk_next(&walk)) {
        if (progress_of(in, index)->ended) {
            continue;
        }
        problem one;
        open_problem(&one, in, index, walk.offset);
        if (!in->shared) {
            take_passes_alone(&one, bad);
        }
        for (int64_t pass = 0; in->shared && pass < in->passes && !one.state->ended; pass++) {
            share_pass(&one);
            conclude_pass(&one, bad);
        }
    }
}

static sb_code run_wave(wave *in, int64_t count) {
    for (int64_t index = 0; index < count; index++) {
        *progress_of(in, index) = (progress){0};
    }
    for (int64_t running = count; running > 0;) {
        const int64_t threads = in->shared ? in->job->threads : fewer(in->job->threads, running);
        in->passes = 1 + threads * ROUND_COST / in->pass_cost / running;
        const int64_t cost = DESCENDS ? in->passes * in->pass_cost : in->pass_cost;
        in->run_ranges(in->job, count, cost, run_problems, in);
        running = 0;
        for (int64_t index = 0; index < count; index++) {
            running += !progress_of(in, index)->ended;
        }
        const bool has_more = running > 0 || in->first + count < in->job->loop->count;
        if (has_more && sb_is_interrupted(in->job)) {
            return SB_INTERRUPTED;
        }
    }
    return SB_OK;
}

static sb_code run(const sb_job *job, sb_range_runner *run_ranges) {
    wave all = wave_of(job, run_ranges);
    sb_code code = SB_OK;
    for (int64_t count = 0; code == SB_OK && all.first < job->loop->count; all.first += count) {
        count = fewer(job->loop->count - all.first, all.capacity);
        all.shared = count < job->threads && all.pass_cost >= SHARED_COST;
        count = all.shared ? 1 : count;
        code = run_wave(&all, count);
    }
    return code;
}
