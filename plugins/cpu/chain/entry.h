/* What the chain driver expects of a kernel. */
#pragma once

#include "plugins/cpu/drivers.h"

/* A chain's kernel decides what to read and draw as it goes, so it walks the tensors itself. */
typedef struct sb_chain_entry {
    void (*draw_rows)(const sb_job *job, int64_t begin, int64_t end, sb_tally *bad);
} sb_chain_entry;

#define sb_run_chains SB_PER_BUILD(sb_run_chains)
sb_code sb_run_chains(const sb_chain_entry *entry, const sb_job *job, sb_range_runner *run_ranges);
