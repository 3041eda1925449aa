/* What the key driver expects of a kernel. */
#pragma once

#include "plugins/cpu/drivers.h"

typedef struct sb_key_entry {
    /* Replaces each seed and stream. */
    void (*derive)(const sb_job *job, int count, const uint64_t *numbers, uint64_t *seeds,
                   uint64_t *streams);
} sb_key_entry;

#define sb_run_keys SB_PER_BUILD(sb_run_keys)
sb_code sb_run_keys(const sb_key_entry *entry, const sb_job *job, sb_range_runner *run_ranges);
