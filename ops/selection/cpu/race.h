/* Weighted draws without replacement, on the CPU. A key's items run in heats, which threads share.
 * A heat keeps those that arrive before its k-th so far, in room for about 2k. */
#pragma once

#include "../choice/race.h"
#include "region.h"
#include "weights.h"

enum { FEW = 12, MOST_HEATS = 64, SHORTEST_HEAT = 1 << 14, TIME_COST = 8 /* in elements */ };

typedef struct {
    const sb_job *job;
    const sb_weights *weights;
    int64_t k, each;
    int64_t heats, length, room; /* for each key; a heat's items, and its arrivals */
} race_work;

SB_INLINE bool is_earlier(arrival a, arrival b) {
    return (a.time < b.time) | ((a.time == b.time) & (a.item < b.item));
}

/* Lomuto's, without a branch. Returns the pivot's place. Weights may come in any order, so a hash
 * picks the pivot. */
static int64_t partition(arrival *runners, int64_t count) {
    const uint64_t hash =
        (runners[0].time ^ runners[count - 1].time) * UINT64_C(0x9E3779B97F4A7C15);
    const uint64_t chosen =
        sb_high_product(hash + (uint64_t)count * UINT64_C(0xBF58476D1CE4E5B9), (uint64_t)count);
    const arrival pivot = runners[chosen];
    runners[chosen] = runners[count - 1];
    int64_t earlier = 0;
    for (int64_t i = 0; i < count - 1; i++) {
        const arrival own = runners[i];
        runners[i] = runners[earlier];
        runners[earlier] = own;
        earlier += is_earlier(own, pivot);
    }
    runners[count - 1] = runners[earlier];
    runners[earlier] = pivot;
    return earlier;
}

/* The host is asked before each piece of work on this many items or more. */
static bool goes_on(const sb_job *job, int64_t count) {
    return count < SHORTEST_HEAT || !sb_is_interrupted(job);
}

/* Brings the k earliest to the front, with the last of them in its place. */
static void keep_earliest(const sb_job *job, arrival *runners, int64_t count, int64_t k) {
    while (count > 1 && goes_on(job, count)) {
        const int64_t before = partition(runners, count) + 1;
        if (before == k) {
            return;
        }
        runners += before < k ? before : 0;
        count = before < k ? count - before : before - 1;
        k -= before < k ? before : 0;
    }
}

/* Quicksort, with the longer side put off, so that 64 places hold all that waits. */
static void sort_arrivals(const sb_job *job, arrival *runners, int64_t count) {
    typedef struct {
        int64_t first, count;
    } part;
    part waiting[64] = {{0, count}};
    for (int depth = 1; depth > 0;) {
        const part whole = waiting[--depth];
        if (!goes_on(job, whole.count)) {
            return;
        }
        if (whole.count > FEW) {
            const int64_t pivot = partition(runners + whole.first, whole.count);
            const part left = {whole.first, pivot},
                       right = {whole.first + pivot + 1, whole.count - pivot - 1};
            waiting[depth++] = left.count > right.count ? left : right;
            waiting[depth++] = left.count > right.count ? right : left;
        }
    }
    for (int64_t i = 1; i < count; i++) {
        const arrival own = runners[i];
        int64_t at = i;
        for (; at > 0 && is_earlier(own, runners[at - 1]); at--) {
            runners[at] = runners[at - 1];
        }
        runners[at] = own;
    }
}

/* Leaves the next items' times in place of their words. Returns how many. */
static int time_tile(const race_work *work, sb_key key, int64_t first, int64_t end,
                     sb_word_tile *times) {
    double weights[SB_WEIGHT_TILE + SB_LANES];
    const int count = sb_stage_weights(work->weights, first, end, weights);
    sb_store(weights + count, sb_const(1));
    sb_draw_blocks(key, first / 2, sb_round_up(count, 2 * SB_LANES) / 2, times);
    for (int i = 0; i < count; i += SB_LANES) {
        const sb_word time =
            arrival_time(sb_load(weights + i), sb_as_word(sb_load(times->wide + i)));
        sb_store(times->wide + i, sb_as_real(time));
    }
    return count;
}

static arrival *arrivals_of(const race_work *work, int64_t heat) {
    return (arrival *)work->job->workspace + heat * work->room;
}

static void run_heat(const race_work *work, int64_t heat) {
    const sb_key key = sb_key_numbered(work->job, heat / work->heats);
    const int64_t own = heat % work->heats, room = work->room;
    const int64_t end = own + 1 < work->heats ? (own + 1) * work->length : work->weights->n;
    arrival *kept = arrivals_of(work, heat);
    int64_t count = 0;
    uint64_t cutoff = NEVER;
    sb_word_tile times;
    for (int64_t first = own * work->length; first < end; first += SB_WEIGHT_TILE) {
        if ((first - own * work->length + SB_WEIGHT_TILE) % SB_STEPS_BETWEEN_ASKS == 0 &&
            sb_is_interrupted(work->job)) {
            return;
        }
        const int timed = time_tile(work, key, first, end, &times);
        for (int i = 0; i < timed; i++) {
            if (count >= work->k && times.wide[i] >= cutoff) {
                continue;
            }
            if (count == room) {
                keep_earliest(work->job, kept, count, work->k);
                count = work->k;
                cutoff = kept[count - 1].time;
            }
            kept[count++] = (arrival){times.wide[i], first + i};
        }
    }
    keep_earliest(work->job, kept, count, work->k);
}

static void run_heats(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    (void)task, (void)bad;
    for (int64_t heat = begin; heat < end; heat++) {
        run_heat(data, heat);
    }
}

static void run_finals(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const race_work *work = data;
    (void)task, (void)bad;
    for (int64_t key = begin; key < end; key++) {
        arrival *finalists = arrivals_of(work, key * work->heats);
        for (int64_t heat = 1; heat < work->heats; heat++) {
            memmove(finalists + heat * work->k, finalists + heat * work->room,
                    (size_t)work->k * sizeof(arrival));
        }
        if (work->heats > 1) {
            keep_earliest(work->job, finalists, work->heats * work->k, work->k);
        }
        sort_arrivals(work->job, finalists, work->k);
    }
}

static void pick_arrivals(const sb_job *job, const void *method, pick_tile *tile) {
    const race_work *work = method;
    (void)job;
    for (int i = 0; i < tile->count; i++) {
        const int64_t key = (tile->first_step + i) / work->each;
        tile->picks[i] = item_in_place(arrivals_of(work, key * work->heats), logical_in(tile, i));
    }
}

/* A heat is long enough that it drops most of its items. */
static race_work plan_race(const sb_job *job, int64_t n) {
    const sb_batch batch = sb_batch_of(job);
    const int64_t k = job->full_count;
    const int64_t most = sb_lesser(n / (SHORTEST_HEAT + 16 * k), MOST_HEATS / batch.keys);
    const int64_t heats = most > 1 ? most : 1;
    return (race_work){
        job, NULL, k, batch.each, heats, n / heats / 2 * 2, sb_lesser(n, 2 * k + FEW)};
}

static size_t sb_race_size(const sb_job *job, int64_t n) {
    const race_work work = plan_race(job, n);
    return sb_size_of(sb_batch_of(job).keys, work.heats * work.room * (int64_t)sizeof(arrival));
}

static int sb_draw_by_race(const sb_job *job, const sb_weights *weights, sb_runner runner) {
    race_work work = plan_race(job, weights->n);
    const int64_t keys = sb_batch_of(job).keys;
    work.weights = weights;
    runner(job, keys * work.heats, TIME_COST * (work.length + 4), run_heats, &work);
    runner(job, keys, TIME_COST * (work.heats + 4) * work.k, run_finals, &work);
    return fill_region(job, pick_arrivals, &work, runner);
}
