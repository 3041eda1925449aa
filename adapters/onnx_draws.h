/* The keys of a session's random nodes, as docs/onnx.md defines them. */
#pragma once

#include <pthread.h>

#include "onnx_runtime.h"

#define PROVIDER_NAME "SamebitsExecutionProvider"

typedef struct {
    uint64_t seed;
    bool runs_are_serial;
    bool reads_masks; /* exporters give each Dropout a mask, but few models use one */
    size_t node_count;
    sb_key *node_keys;
    pthread_mutex_t lock; /* of the two below */
    uint64_t next_run;
    struct active_run *runs;
} session_draws;

/* Gives the node its number. All nodes are added before the first run. */
OrtStatus *add_random_node(session_draws *draws, const OrtKernelInfo *info, size_t *node);
void free_draws(session_draws *draws);

/* The thread that starts a run also ends it. */
OrtStatus *start_run(session_draws *draws, const OrtRunOptions *options);
void end_run(session_draws *draws);
/* Each execution of a node in a run, such as each turn of a loop, gets another key. */
OrtStatus *next_key(session_draws *draws, size_t node, sb_key *key);
