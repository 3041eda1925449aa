/* Packs a tile's rejected elements together, so that their retries fill the lanes too. */
#pragma once

#include "plugins/cpu/arrays/stage.h"
#include "tile.h"

enum { BATCH = 64 };

typedef struct {
    uint64_t seeds[BATCH], streams[BATCH], counters[BATCH];
    sb_scalar_word blocks[BATCH][SB_PER_BLOCK];
    sb_scalar_word words[SB_MAX_WORDS][BATCH];
    uint64_t args[SB_MAX_PARAMS][BATCH];
    sb_scalar_word results[BATCH];
} SB_CACHE_ALIGNED packed;

/* Here and in pack_argument, lanes past `count` repeat the last element. */
static void find_counters(const element_work *work, const element_tile *tile,
                          const tile_place *elements, int count, int padded, packed *batch) {
    const int64_t stride = work->strides[SB_SLOT_LOGICAL];
    if (tile->segment_count == 1 && work->strides[SB_SLOT_KEYS] == 0) {
        const sb_draw_key key = key_of_element(work, tile->segments, 0);
        const int64_t first = tile->segments[0].logical - tile->segments[0].start * stride;
        for (int i = 0; i < BATCH; i++) {
            batch->seeds[i] = key.seed;
            batch->streams[i] = key.stream;
        }
        for (int i = 0; i < padded; i++) {
            const int position = elements[i < count ? i : count - 1].position;
            batch->counters[i] = (uint64_t)(first + position * stride);
        }
        return;
    }
    for (int i = 0; i < padded; i++) {
        const tile_place element = elements[i < count ? i : count - 1];
        const tile_segment *segment = &tile->segments[element.segment];
        const int at = element.position - segment->start;
        const sb_draw_key key = key_of_element(work, segment, at);
        batch->seeds[i] = key.seed;
        batch->streams[i] = key.stream;
        batch->counters[i] = (uint64_t)(segment->logical + at * stride);
    }
}

static void draw_words(const element_work *work, const element_tile *tile,
                       const tile_place *elements, int count, int first, int words, int attempt,
                       packed *batch) {
    const int padded = sb_round_up(count, SB_SCATTERED_STEP);
    find_counters(work, tile, elements, count, padded, batch);
    for (int word = 0; word < words - first; word++) {
        if (word % SB_PER_BLOCK == 0) {
            sb_draw_scattered(batch->seeds, batch->streams, batch->counters,
                              sb_counter(0, attempt, first + word / SB_PER_BLOCK), count,
                              batch->blocks);
        }
        for (int i = 0; i < padded; i++) {
            batch->words[first + word][i] = batch->blocks[i][word % SB_PER_BLOCK];
        }
    }
}

SB_INLINE void pack_argument(const char *staged, size_t size, const tile_place *elements, int count,
                             void *target) {
    for (int i = 0; i < sb_round_up(count, SB_LANES); i++) {
        memcpy((char *)target + (size_t)i * size,
               staged + (size_t)elements[i < count ? i : count - 1].position * size, size);
    }
}

static void mark_bad(element_tile *tile, tile_place element) {
    tile->bad[element.position / 64] |= UINT64_C(1) << element.position % 64;
}

/* Returns one bit for each element that refused. */
static uint64_t try_batch(const element_work *work, element_tile *tile, const tile_place *elements,
                          int count, int attempt) {
    const sb_element_entry *entry = work->entry;
    const sb_job *job = work->job;
    packed batch;
    uint64_t bad = 0, rejected = 0, put_off = 0;
    sb_element_tile arrays = {
        count, tile->arrays.prepared, .results = batch.results, &bad, &rejected, &put_off};
    /* Attempt 0 keeps the words of the first try, and draws the rest from the next sub-draws. */
    const int kept = attempt == 0 ? entry->words : 0;
    draw_words(work, tile, elements, count, kept, entry->retry_words, attempt, &batch);
    for (int word = 0; word < entry->retry_words; word++) {
        if (word < kept) {
            pack_argument(tile->arrays.draws[word], sizeof(sb_scalar), elements, count,
                          batch.words[word]);
        }
        arrays.draws[word] = batch.words[word];
    }
    for (int param = 0; param < job->slot_count - SB_SLOT_ARGS; param++) {
        const char *staged = tile->arrays.args[param];
        if (staged && sb_staged_size(&job->operands[SB_SLOT_ARGS + param]) == 4) {
            pack_argument(staged, 4, elements, count, batch.args[param]);
        } else if (staged) {
            pack_argument(staged, 8, elements, count, batch.args[param]);
        }
        arrays.args[param] = staged ? batch.args[param] : NULL;
    }
    entry->try_again(job, &arrays);
    for (int i = 0; i < count; i++) {
        memcpy((sb_scalar *)tile->arrays.results + elements[i].position, &batch.results[i],
               sizeof(sb_scalar));
    }
    const uint64_t live = UINT64_MAX >> (BATCH - count);
    for (bad &= live; bad; bad &= bad - 1) {
        mark_bad(tile, elements[__builtin_ctzll(bad)]);
    }
    return rejected & live;
}

static void settle(const element_work *work, element_tile *tile, const uint64_t *marks,
                   int attempt) {
    tile_place pending[TILE_ROOM];
    int count = list_marked(tile, marks, pending);
    for (; count > 0 && attempt <= SB_LAST_ATTEMPT; attempt++) {
        int kept = 0;
        for (int first = 0; first < count; first += BATCH) {
            uint64_t rejected =
                try_batch(work, tile, pending + first, sb_fewer(count - first, BATCH), attempt);
            for (; rejected; rejected &= rejected - 1) {
                pending[kept++] = pending[first + __builtin_ctzll(rejected)];
            }
        }
        count = kept;
    }
    for (int i = 0; i < count; i++) {
        mark_bad(tile, pending[i]);
    }
}

/* Tries the elements that were put off, then retries the rejected ones until each has a result, or
 * is marked bad. */
static void retry(const element_work *work, element_tile *tile) {
    settle(work, tile, tile->put_off, 0);
    settle(work, tile, tile->rejected, 1);
}
