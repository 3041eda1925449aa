/* What the CPU's drivers expect behind sb_kernel.entry. A driver owns threads, layouts, dtypes and
 * Philox; a kernel only loops over dense arrays, whose lengths are rounded up to its lanes. */
#ifndef SAMEBITS_CPU_ENTRIES_H
#define SAMEBITS_CPU_ENTRIES_H

#include <samebits/kernel.h>

#include "tasks.h"

enum { SB_MAX_SETUP_FIELDS = 32 }; /* in units of sb_real */

typedef struct sb_element_tile {
    int32_t count;
    const void *prepared; /* NULL: prepare each element */
    const void *args[SB_MAX_PARAMS];
    const void *draws[SB_MAX_NORMALS + SB_MAX_WORDS];
    void *results;
    uint64_t *bad, *rejected, *put_off; /* one bit an element; they come cleared */
    bool tame;
} sb_element_tile;

typedef struct sb_element_entry {
    size_t struct_size;
    int32_t normals, words, retry_words;
    bool (*prepare)(const sb_job *job, void *prepared, bool *tame);
    void (*try_first)(const sb_job *job, const sb_element_tile *tile);
    void (*try_again)(const sb_job *job, const sb_element_tile *tile);
} sb_element_entry;

typedef struct sb_key_entry {
    size_t struct_size;
    /* Replaces each seed and stream. */
    void (*derive)(const sb_job *job, int count, const uint64_t *numbers, uint64_t *seeds,
                   uint64_t *streams);
} sb_key_entry;

/* A chain's kernel decides what to read and draw as it goes, so it walks the tensors itself. */
typedef struct sb_chain_entry {
    size_t struct_size;
    void (*draw_rows)(const sb_job *job, int64_t begin, int64_t end, sb_tally *bad);
} sb_chain_entry;

#endif
