/* The linear driver on the CPU. Problems come in waves, whose state lies in the workspace. Threads
 * take a wave's problems side by side, or share the bands of one. They work in short rounds,
 * between which the host may interrupt. */
#pragma once

#include "passes.h"
#include "plugins/cpu/walk.h"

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

static void run_wave(wave *in, int64_t count) {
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
    }
}

static sb_code run(const sb_job *job, sb_range_runner *run_ranges) {
    wave all = wave_of(job, run_ranges);
    for (int64_t count = 0; all.first < job->loop->count; all.first += count) {
        count = fewer(job->loop->count - all.first, all.capacity);
        all.shared = count < job->threads && all.pass_cost >= SHARED_COST;
        count = all.shared ? 1 : count;
        run_wave(&all, count);
    }
    return SB_OK;
}
