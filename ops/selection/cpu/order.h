/* The order driver on the CPU. A short order is sorted on the stack. A long one is first counted
 * and dealt into buckets, in chunks that threads share. */
#pragma once

#include "../order.h"
#include "../random_order.h"
#include "words.h"

enum {
    BUCKET_MEAN = 4096,
    BUCKET_ROOM = 5120,  /* by Chernoff's bound, a bucket outgrows it with a chance under 2^-170 */
    FEWEST_BUCKETS = 32, /* with fewer, each cursor would wait for its own last step */
    PLACE_BITS = 13,     /* enough to number a bucket's entries */
    PLACE_MASK = (1 << PLACE_BITS) - 1,
    SWAP_ROUNDS = 6,
    RUN = 32, /* the compiler turns a loop over a multiple of this into vector code */
    FEW_INDICES = 96,
    MOST_CHUNKS = 64,
    TILE_WORDS = 4 * SB_TILE_BLOCKS,
    SORT_COST = 8 /* in elements */
};

typedef struct {
    const sb_job *job;
    sb_slice slice;
    int64_t origin, n;
    int64_t buckets, chunks, chunk_length; /* for each key */
    /* [key][chunk][bucket]: counts, then where the chunk's next entry of the bucket goes */
    uint32_t *cursors;
    uint64_t *entries; /* [key][n], or NULL where the output holds them */
} order_work;

/* A tag has the top bits of an entry's word, and below them the entry's place in its bucket. Tags
 * are sorted in place of the entries, since they take half the room. */
typedef struct {
    uint32_t tags[BUCKET_ROOM + 2 * SB_LANES];
    uint32_t indices[BUCKET_ROOM]; /* for each place */
} SB_CACHE_ALIGNED sorted_bucket;

static char *slice_of_key(const order_work *work, int64_t key) {
    return work->job->operands[SB_SLOT_OUTPUT].data +
           sb_offset_of_key(work->job, key, SB_SLOT_OUTPUT);
}

/* Out of line, or the compiler draws a tie's words before it knows of one. */
__attribute__((noinline, cold)) static bool wins_rare_tie(sb_key key, uint64_t entry,
                                                          uint64_t other) {
    return wins_tie(key, (uint32_t)entry, (uint32_t)other);
}

static bool precedes(sb_key key, uint64_t entry, uint64_t other) {
    return entry >> 32 == other >> 32 ? wins_rare_tie(key, entry, other) : entry < other;
}

typedef struct {
    uint32_t tags[BUCKET_ROOM];
    uint16_t bins[BUCKET_ROOM];
} SB_CACHE_ALIGNED unsorted_tags;

SB_INLINE void make_tags(const uint64_t *restrict entries, int begin, int end, uint32_t bins,
                         unsorted_tags *restrict made, uint32_t *restrict indices) {
    for (int i = begin; i < end; i++) {
        const uint32_t top = (uint32_t)(entries[i] >> (32 + PLACE_BITS));
        indices[i] = (uint32_t)entries[i];
        made->tags[i] = top << PLACE_BITS | (uint32_t)i;
        made->bins[i] = (uint16_t)(top * bins >> (32 - PLACE_BITS));
    }
}

/* A counting sort, with as many bins as entries. */
static void sort_into_bins(const uint64_t *entries, int count, sorted_bucket *sorted) {
    uint16_t starts[BUCKET_ROOM + 4];
    unsorted_tags made;
    make_tags(entries, 0, count & -RUN, (uint32_t)count, &made, sorted->indices);
    make_tags(entries, count & -RUN, count, (uint32_t)count, &made, sorted->indices);
    memset(starts, 0, (size_t)(count + 4) * sizeof *starts);
#pragma GCC unroll 4
    for (int i = 0; i < count; i++) {
        starts[made.bins[i]]++;
    }
    /* One multiply gives the running sums of four counts, which never carry. */
    const uint64_t ones = 0x0001000100010001;
    for (uint64_t bin = 0, before = 0; bin < (uint64_t)count; bin += 4) {
        uint64_t four;
        memcpy(&four, starts + bin, sizeof four);
        const uint64_t sums = (four + before) * ones;
        four = sums - four;
        before = sums >> 48;
        memcpy(starts + bin, &four, sizeof four);
    }
#pragma GCC unroll 4
    for (int i = 0; i < count; i++) {
        sorted->tags[starts[made.bins[i]]++] = made.tags[i];
    }
}

/* An odd-even transposition sort, cut short: it sorts every bin of up to SWAP_ROUNDS tags without a
 * branch. A lane holds two neighbours, and of its two arrangements the sorted one is the larger. */
static void swap_neighbours(uint32_t *tags, int count) {
    memset(tags + count, 0xFF, sizeof(sb_word));
    for (int round = 0; round < SWAP_ROUNDS; round++) {
        for (int at = round % 2; at < count; at += 2 * SB_LANES) {
            const sb_word pairs = sb_as_word(sb_load(tags + at)),
                          swapped = pairs << 32 | pairs >> 32;
            sb_store(tags + at, sb_select(pairs < swapped, sb_as_real(swapped), sb_as_real(pairs)));
        }
    }
}

/* Whether the second tag of some pair fails to be above the first by its word alone. */
SB_INLINE sb_mask is_in_doubt(const uint32_t *tags) {
    const sb_word pairs = sb_as_word(sb_load(tags));
    return (sb_int)(pairs >> 32) <= (sb_int)((pairs & UINT32_MAX) | PLACE_MASK);
}

/* Last, an insertion sort by the whole words mends the few tags that tie or that crowd a bin. */
static void sort_entries(sb_key key, const uint64_t *entries, int count, sorted_bucket *sorted) {
    uint32_t *tags = sorted->tags;
    sort_into_bins(entries, count, sorted);
    swap_neighbours(tags, count);
    for (int first = 0; first < count; first += 2 * SB_LANES) {
        if (!sb_any(is_in_doubt(tags + first) | is_in_doubt(tags + first + 1))) {
            continue;
        }
        for (int i = first + 1; i <= first + 2 * SB_LANES && i < count; i++) {
            const uint32_t tag = tags[i];
            int at = i;
            for (; at > 0 && tag <= (tags[at - 1] | PLACE_MASK) &&
                   precedes(key, entries[tag & PLACE_MASK], entries[tags[at - 1] & PLACE_MASK]);
                 at--) {
                tags[at] = tags[at - 1];
            }
            tags[at] = tag;
        }
    }
}

SB_INLINE uint32_t index_at(const sorted_bucket *sorted, int64_t position) {
    return sorted->indices[sorted->tags[position] & PLACE_MASK];
}

/* Writes what the slice has of the positions [first, first + count). */
static void write_order(const order_work *work, char *target, const sorted_bucket *sorted,
                        int64_t first, int count) {
    const sb_slice slice = work->slice;
    const sb_type type = (sb_type)work->job->type;
    const int64_t start = first - work->origin;
    if (slice.step == 1 && slice.stride == 8 && sb_type_size(type) == 8) {
        const int64_t end = sb_lesser(count, slice.length - start);
#pragma GCC unroll 4
        for (int64_t i = start < 0 ? -start : 0; i < end; i++) {
            ((uint64_t *)target)[start + i] = index_at(sorted, i);
        }
        return;
    }
    for (int i = 0; i < count; i++) {
        const int64_t place = sb_place_in_slice(slice, work->origin, first + i);
        if (place >= 0) {
            sb_write_integer(type, target + place * slice.stride, index_at(sorted, i));
        }
    }
}

/* The words of the next indices before `end`; `first` is a multiple of 4. Returns how many. */
static int draw_tile(sb_key key, int64_t first, int64_t end, sb_word_tile *words) {
    const int count = sb_fewer(end - first, TILE_WORDS);
    sb_draw_blocks(key, first / 4, (count + 3) / 4, words);
    return count;
}

/* A few indices find their places soonest by counting the lower words. Returns false for a tie. */
static bool place_by_counting(const uint32_t *words, int n, sorted_bucket *sorted) {
    typedef uint32_t some_words __attribute__((vector_size(SB_LANES > 1 ? 32 : 16)));
    enum { WIDTH = sizeof(some_words) / sizeof *words };
    uint32_t places[FEW_INDICES + WIDTH], sum = 0;
    for (int first = 0; first < n; first += WIDTH) {
        some_words own, lower = {0};
        memcpy(&own, words + first, sizeof own);
        for (int other = 0; other < n; other++) {
            lower -= (some_words)(words[other] < own);
        }
        memcpy(places + first, &lower, sizeof lower);
    }
    for (int i = 0; i < n; i++) {
        sorted->tags[places[i]] = sorted->indices[i] = (uint32_t)i;
        sum += places[i];
    }
    return 2 * sum == (uint32_t)(n * (n - 1));
}

static void sort_short_order(sb_key key, int n, sorted_bucket *sorted) {
    uint64_t entries[BUCKET_ROOM];
    sb_word_tile words;
    for (int first = 0; first < n; first += TILE_WORDS) {
        const int count = draw_tile(key, first, n, &words);
        if (n <= FEW_INDICES && place_by_counting(words.narrow, n, sorted)) {
            return;
        }
        for (int i = 0; i < count; i++) {
            entries[first + i] = sb_entry_of(words.narrow[i], (uint32_t)(first + i));
        }
    }
    sort_entries(key, entries, n, sorted);
}

static void sort_short_orders(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const order_work *work = data;
    sorted_bucket sorted;
    (void)task, (void)bad;
    for (int64_t number = begin; number < end; number++) {
        sort_short_order(sb_key_numbered(work->job, number), (int)work->n, &sorted);
        write_order(work, slice_of_key(work, number), &sorted, 0, (int)work->n);
    }
}

static uint64_t *entries_of_key(const order_work *work, int64_t key) {
    return work->entries ? work->entries + key * work->n : (uint64_t *)slice_of_key(work, key);
}

/* Advances each index's cursor, and with `stores`, leaves its entry there. Drawing the words again
 * costs less than storing them. */
SB_INLINE void deal_chunk(const order_work *work, int64_t chunk, bool stores) {
    const sb_key key = sb_key_numbered(work->job, chunk / work->chunks);
    uint64_t *entries = entries_of_key(work, chunk / work->chunks);
    uint32_t *cursors = work->cursors + chunk * work->buckets;
    const uint32_t buckets = (uint32_t)work->buckets;
    int64_t first = chunk % work->chunks * work->chunk_length;
    sb_word_tile words;
    for (const int64_t end = sb_lesser(first + work->chunk_length, work->n); first < end;
         first += TILE_WORDS) {
        const int count = draw_tile(key, first, end, &words);
        SB_CACHE_ALIGNED uint32_t parts[TILE_WORDS];
        SB_CACHE_ALIGNED uint64_t dealt[TILE_WORDS];
        for (int i = 0; i < ((count + RUN - 1) & -RUN); i++) {
            parts[i] = sb_part_of(words.narrow[i], buckets);
            dealt[i] = sb_entry_of(words.narrow[i] * buckets, (uint32_t)first + (uint32_t)i);
        }
#pragma GCC unroll 4
        for (int i = 0; i < count; i++) {
            uint64_t *place = entries + cursors[parts[i]]++;
            if (stores) {
                __builtin_prefetch(place + SB_CACHE_LINE / sizeof *entries, 1, 2);
                *place = dealt[i];
            }
        }
    }
}

static void count_chunks(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const order_work *work = data;
    (void)task, (void)bad;
    for (int64_t chunk = begin; chunk < end; chunk++) {
        memset(work->cursors + chunk * work->buckets, 0, (size_t)work->buckets * sizeof(uint32_t));
        deal_chunk(work, chunk, false);
    }
}

static void deal_chunks(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    (void)task, (void)bad;
    for (int64_t chunk = begin; chunk < end; chunk++) {
        deal_chunk(data, chunk, true);
    }
}

static void place_cursors(const order_work *work, int64_t key) {
    uint32_t *cursors = work->cursors + key * work->chunks * work->buckets, before = 0;
    for (int64_t bucket = 0; bucket < work->buckets; bucket++) {
        for (int64_t chunk = 0; chunk < work->chunks; chunk++) {
            const uint32_t count = cursors[chunk * work->buckets + bucket];
            cursors[chunk * work->buckets + bucket] = before;
            before += count;
        }
    }
}

static void sort_buckets(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const order_work *work = data;
    sorted_bucket sorted;
    (void)task, (void)bad;
    for (int64_t item = begin; item < end; item++) {
        const int64_t key = item / work->buckets, bucket = item % work->buckets;
        /* The last chunk's cursors have come to the ends of the buckets. */
        const uint32_t *ends = work->cursors + ((key + 1) * work->chunks - 1) * work->buckets;
        const int64_t first = bucket > 0 ? ends[bucket - 1] : 0;
        const int count = sb_fewer(ends[bucket] - first, BUCKET_ROOM);
        sort_entries(sb_key_numbered(work->job, key), entries_of_key(work, key) + first, count,
                     &sorted);
        write_order(work, slice_of_key(work, key), &sorted, first, count);
    }
}

static void spoil_slices(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const order_work *work = data;
    (void)task;
    for (int64_t key = begin; key < end; key++) {
        char *target = slice_of_key(work, key);
        for (int64_t i = 0; i < work->slice.length; i++) {
            sb_write_integer((sb_type)work->job->type, target + i * work->slice.stride,
                             (uint64_t)SB_NO_PICK);
        }
    }
    sb_tally_add(bad, (end - begin) * work->slice.length, begin * work->slice.length);
}

static int64_t bucket_count(const sb_job *job) {
    const int64_t count = (job->full_count - 1) / BUCKET_MEAN + 1;
    return count > FEWEST_BUCKETS ? count : FEWEST_BUCKETS;
}

/* A whole, dense order of 64-bit integers is sorted where it lies. */
static size_t size_of_entries(const sb_job *job) {
    const sb_slice slice = sb_slice_of(job);
    const bool in_output = slice.length == job->full_count && slice.step == 1 &&
                           slice.stride == 8 && sb_type_size((sb_type)job->type) == 8;
    return in_output ? 0 : sb_size_of(sb_batch_of(job).keys, job->full_count * 8);
}

static size_t sb_order_size(const sb_job *job) {
    const size_t cursors = sb_size_of(sb_batch_of(job).keys, bucket_count(job) * MOST_CHUNKS * 4);
    return job->full_count <= BUCKET_ROOM ? 0 : size_of_entries(job) + cursors;
}

static void sort_long_orders(order_work *work, sb_runner runner, int64_t keys) {
    const sb_job *job = work->job;
    const size_t size = size_of_entries(job);
    work->entries = size > 0 ? job->workspace : NULL;
    work->cursors = (uint32_t *)((char *)job->workspace + size);
    work->buckets = bucket_count(job);
    const int64_t wanted = job->parallel_for ? MOST_CHUNKS : (job->threads - 1) / keys + 1;
    /* The host can interrupt only between chunks, so a long order has several for each thread. */
    const int64_t rounds = 1 + work->n / wanted / (INT64_C(16) * SB_STEPS_BETWEEN_ASKS);
    work->chunks = sb_lesser(sb_lesser(wanted * rounds, MOST_CHUNKS), work->buckets);
    work->chunk_length = ((work->n - 1) / (4 * work->chunks) + 1) * 4;
    runner(job, keys * work->chunks, work->chunk_length, count_chunks, work);
    for (int64_t key = 0; key < keys; key++) {
        place_cursors(work, key);
    }
    runner(job, keys * work->chunks, 2 * work->chunk_length, deal_chunks, work);
    runner(job, keys * work->buckets, 4 * work->n / work->buckets, sort_buckets, work);
}

static int sb_run_order(const sb_job *job, sb_runner runner) {
    order_work work = {job, sb_slice_of(job), job->origin, job->full_count};
    const int64_t keys = sb_batch_of(job).keys;
    if (job->shift && !sb_apply_shift(job->shift, &work.origin)) {
        runner(job, keys, work.slice.length, spoil_slices, &work);
    } else if (work.n <= BUCKET_ROOM) {
        runner(job, keys, SORT_COST * (work.n + 4), sort_short_orders, &work);
    } else {
        sort_long_orders(&work, runner, keys);
    }
    return 0;
}
