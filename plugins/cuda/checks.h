/* Launches with a check. Each function that returns int gives a cudaError_t, or one of ours. */
#pragma once

#include <samebits/cuda_entry.h>
#include <samebits/plugin.h>

enum {
    SB_CUDA_CANNOT_WAIT = SB_CUDA_REFUSED - 1, /* for a stream that is being captured */
    /* The start of the workspace under SB_CHECK_ALL. The rest keeps its alignment. */
    SB_CUDA_STATUS_SIZE = 256,
    SB_CUDA_MAX_DEVICES = 256
};

/* The job's device must be current. */
int sb_launch_checked(const sb_cuda_entry *entry, const sb_job *job);
int sb_copy_and_wait(const sb_job *job, void *to, const void *from, size_t size);
bool sb_take_late_fault(int32_t device_id, sb_late_fault *fault);
/* Whether this process has launched anything there that may post a late fault. */
bool sb_may_post(int32_t device_id);
