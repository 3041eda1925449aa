/* The order driver: sorts the indices below a job's full_count, which is under 2^32, by their
 * 32-bit words, and writes the job's part of that order. Before including this, a kernel defines:
 *
 *   bool wins_tie(sb_key key, uint32_t index, uint32_t other);
 *       whether `index` comes first, of two with one word
 *
 *   size_t sb_order_size(const sb_job *job);
 *   int sb_run_order(const sb_job *job, sb_runner runner);
 *
 * Words are uniform, so their top bits deal them into buckets of a known size, and the next ones
 * sort a bucket but for a few neighbours. How many buckets there are changes no result. */
#pragma once

#include "picks.h"

/* An entry has an index in its low half, and what sorts it in its high one. */
SB_INLINE uint64_t sb_entry_of(uint32_t word, uint32_t index) {
    return (uint64_t)word << 32 | index;
}

/* Which of `count` equal parts a word lies in. Modulo 2^32, word * count is its place in that. */
SB_INLINE uint32_t sb_part_of(uint32_t word, uint32_t count) {
    return (uint32_t)((uint64_t)word * count >> 32);
}

/* A key's part of the order: `length` positions, `step` apart, to be written `stride` apart. */
typedef struct {
    int64_t length, step, stride;
} sb_slice;

static inline sb_slice sb_slice_of(const sb_job *job) {
    const int64_t length = sb_batch_of(job).each;
    const int64_t *stride = job->loop->axes[job->loop->rank - 1].stride;
    const sb_slice slice = {length, length > 1 ? stride[SB_SLOT_LOGICAL] : 1,
                            stride[SB_SLOT_OUTPUT]};
    return slice;
}

/* Where a position lies in a slice that starts at `origin`, or -1. */
SB_INLINE int64_t sb_place_in_slice(sb_slice slice, int64_t origin, int64_t position) {
    int64_t place = position - origin;
    if (slice.step != 1) {
        place = place % slice.step == 0 ? place / slice.step : -1;
    }
    return place >= 0 && place < slice.length ? place : -1;
}
