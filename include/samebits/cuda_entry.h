/* What the CUDA backend expects behind sb_kernel.entry. */
#ifndef SAMEBITS_CUDA_ENTRY_H
#define SAMEBITS_CUDA_ENTRY_H

#include "job.h"

/* The kernel's set-up refuses the scalar parameters. */
enum { SB_CUDA_REFUSED = -1 };

typedef struct sb_cuda_entry {
    size_t struct_size;
    size_t (*workspace_size)(const sb_job *job); /* or NULL */
    /* Queues the job on its stream; its device is current. Returns a cudaError_t, or the above. */
    int (*launch)(const sb_job *job);
} sb_cuda_entry;

#endif
