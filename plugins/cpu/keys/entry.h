/* What the key driver expects behind sb_kernel.entry. */
#ifndef SAMEBITS_CPU_KEYS_ENTRY_H
#define SAMEBITS_CPU_KEYS_ENTRY_H

#include <samebits/job.h>

typedef struct sb_key_entry {
    size_t struct_size;
    /* Replaces each seed and stream. */
    void (*derive)(const sb_job *job, int count, const uint64_t *numbers, uint64_t *seeds,
                   uint64_t *streams);
} sb_key_entry;

#endif
