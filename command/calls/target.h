/* A target is a place to run ops: one CPU instruction set, or the GPU. */
#pragma once

#include <samebits/samebits.h>
#include <stdbool.h>

enum { MAX_TARGETS = 8 };

typedef struct target {
    char name[32];       /* "scalar", "avx2", "avx512", "neon", "cuda" */
    sb_context *context; /* its own */
    DLDevice device;
} target;

/* False where this machine or build lacks the target; `why` then says so until the next call. Only
 * "cuda" starts CUDA's driver, which does not survive a fork. */
bool open_target(const char *name, target *opened, const char **why);
/* Opens every target that works on this machine, with "scalar" first, and returns their number. */
size_t open_all_targets(target targets[MAX_TARGETS]);
void close_target(target *opened);

/* A failure is fatal. */
sb_context *new_context(void);
/* Returns false for an index past the last backend. */
bool get_backend(sb_context *context, size_t index, sb_backend_info *info);
