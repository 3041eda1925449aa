/* What the CUDA backend expects behind sb_kernel.entry. */
#ifndef SAMEBITS_CUDA_ENTRY_H
#define SAMEBITS_CUDA_ENTRY_H

#include "job.h"

/* The kernel's set-up refuses the scalar parameters. */
enum { SB_CUDA_REFUSED = -1 };

/* How kernels tell the host of a bad value without its waiting: in host memory that the device
 * can reach. Each word names a call, with a cause in its low bits; so does sb_job.stamp, by the
 * time that a kernel sees it. A fault waits for the host while the two name different calls. */
typedef struct sb_mailbox {
    uint64_t posted, reported;
} sb_mailbox;

enum { SB_CAUSE_BITS = 5 };
#define sb_is_same_call(a, b) (((a) ^ (b)) >> SB_CAUSE_BITS == 0)

typedef struct sb_cuda_entry {
    size_t struct_size;
    size_t (*workspace_size)(const sb_job *job); /* or NULL */
    /* Queues the job on its stream; its device is current. Returns a cudaError_t, or the above. */
    int (*launch)(const sb_job *job);
} sb_cuda_entry;

#endif
