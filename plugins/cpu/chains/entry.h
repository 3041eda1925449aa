/* What the chain driver expects behind sb_kernel.entry. */
#ifndef SAMEBITS_CPU_CHAINS_ENTRY_H
#define SAMEBITS_CPU_CHAINS_ENTRY_H

#include "plugins/cpu/tasks.h"

/* A chain's kernel decides what to read and draw as it goes, so it walks the tensors itself. */
typedef struct sb_chain_entry {
    size_t struct_size;
    void (*draw_rows)(const sb_job *job, int64_t begin, int64_t end, sb_tally *bad);
} sb_chain_entry;

#endif
