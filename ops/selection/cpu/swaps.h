/* Even draws without replacement, on the CPU. Each key has WORDS_PER_DRAW words for each of its
 * draws: for the row itself where that fits, which is quicker, and else for the lists. */
#pragma once

#include "../choice/swaps.h"
#include "region.h"

enum { WORDS_PER_DRAW = 4, SWAP_COST = 8 /* in elements */ };

typedef struct {
    const sb_job *job;
    int64_t n, each;
    bool has_row;
} swap_work;

static int64_t *workspace_of_key(const sb_job *job, int64_t key) {
    return (int64_t *)job->workspace + key * WORDS_PER_DRAW * job->full_count;
}

static swap_lists lists_of_key(const sb_job *job, int64_t key) {
    const int64_t k = job->full_count;
    int64_t *targets = workspace_of_key(job, key);
    uint32_t *heads = (uint32_t *)(targets + k);
    return (swap_lists){k, targets, heads, heads + k};
}

static void swap_in_row(int64_t *row, int64_t first, const int64_t *targets, int count) {
    for (int i = 0; i < count; i++) {
        const int64_t taken = row[targets[i]];
        row[targets[i]] = row[first + i];
        row[first + i] = taken;
    }
}

static void add_to_lists(const swap_lists *lists, int64_t first, const int64_t *targets,
                         int count) {
    for (int i = 0; i < count; i++) {
        uint32_t *head = head_for(lists, targets[i]);
        lists->targets[first + i] = targets[i];
        lists->next[first + i] = *head;
        *head = (uint32_t)(first + i);
    }
}

static void swap_for_key(const swap_work *work, int64_t number) {
    const sb_key key = sb_key_numbered(work->job, number);
    const swap_lists lists = lists_of_key(work->job, number);
    int64_t *row = workspace_of_key(work->job, number), targets[TILE];
    sb_word_tile words;
    if (work->has_row) {
        for (int64_t i = 0; i < work->n; i++) {
            row[i] = i;
        }
    } else {
        memset(lists.heads, 0xFF, (size_t)lists.k * sizeof *lists.heads);
    }
    for (int64_t first = 0; first < lists.k; first += TILE) {
        if ((first + TILE) % SB_STEPS_BETWEEN_ASKS == 0 && sb_is_interrupted(work->job)) {
            return;
        }
        const int count = sb_fewer(lists.k - first, TILE);
        sb_draw_blocks(key, first / 2, (count + 1) / 2, &words);
        for (int i = 0; i < count; i++) {
            targets[i] = target_of_swap(key, first + i, words.wide[i], work->n);
        }
        if (work->has_row) {
            swap_in_row(row, first, targets, count);
        } else {
            add_to_lists(&lists, first, targets, count);
        }
    }
}

static void swap_range(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    (void)task, (void)bad;
    for (int64_t key = begin; key < end; key++) {
        swap_for_key(data, key);
    }
}

static void pick_swapped(const sb_job *job, const void *method, pick_tile *tile) {
    const swap_work *work = method;
    int64_t key = tile->first_step / work->each, step = tile->first_step % work->each;
    for (int i = 0; i < tile->count; i++, step++) {
        key += step == work->each;
        step = step == work->each ? 0 : step;
        const swap_lists lists = lists_of_key(job, key);
        tile->picks[i] = work->has_row ? workspace_of_key(job, key)[logical_in(tile, i)]
                                       : item_of_swap(&lists, logical_in(tile, i));
    }
}

static size_t sb_swaps_size(const sb_job *job) {
    return sb_size_of(sb_batch_of(job).keys,
                      job->full_count * WORDS_PER_DRAW * (int64_t)sizeof(int64_t));
}

static int sb_draw_by_swaps(const sb_job *job, int64_t n, sb_runner runner) {
    const sb_batch batch = sb_batch_of(job);
    swap_work work = {job, n, batch.each, n <= WORDS_PER_DRAW * job->full_count};
    runner(job, batch.keys, SWAP_COST * (job->full_count + 4), swap_range, &work);
    return fill_region(job, pick_swapped, &work, runner);
}
