/* What the element driver expects of a kernel. It owns threads, layouts, dtypes and
 * Philox; a kernel only loops over dense arrays, whose lengths are rounded up to its lanes. */
#pragma once

#include "kernel/kernel.h"

#include "plugins/cpu/drivers.h"

typedef struct sb_element_tile {
    int32_t count;
    const void *prepared; /* NULL: prepare each element */
    const void *args[SB_MAX_PARAMS];
    const void *draws[SB_MAX_NORMALS + SB_MAX_WORDS];
    void *results;
    uint64_t *bad, *rejected, *put_off; /* one bit an element; they come cleared */
    bool fast_path;
} sb_element_tile;

typedef struct sb_element_entry {
    int32_t normals, words, retry_words;
    /* For scalar parameters. `spared` gets a bit for each draw that they leave unused. */
    bool (*prepare)(const sb_job *job, void *prepared, bool *fast_path, unsigned *spared);
    void (*try_first)(const sb_job *job, const sb_element_tile *tile);
    void (*try_again)(const sb_job *job, const sb_element_tile *tile);
} sb_element_entry;

#define sb_run_elements SB_PER_BUILD(sb_run_elements)
sb_code sb_run_elements(const sb_element_entry *entry, const sb_job *job,
                        sb_range_runner *run_ranges);
