#include "onnx_draws.h"

#include <stdlib.h>
#include <string.h>

#include "onnx_attribute.h"

typedef struct active_run {
    struct active_run *earlier;
    pthread_t thread;
    uint64_t number;
    uint64_t executions[]; /* of each node */
} active_run;

static OrtStatus *get_name(const OrtKernelInfo *info, bool of_output, char *name, size_t *size) {
    return of_output ? ort->KernelInfo_GetOutputName(info, 0, name, size)
                     : ort->KernelInfo_GetNodeName(info, name, size);
}

/* A node without a name goes by its first output's. The caller frees it, also after a failure. */
static OrtStatus *read_name(const OrtKernelInfo *info, char **name) {
    size_t size = 0;
    OrtStatus *status = get_name(info, false, NULL, &size);
    const bool of_output = size <= 1;
    status = status ? status : get_name(info, of_output, NULL, &size);
    *name = calloc(size + 1, 1);
    if (status || !*name) {
        return status ? status : out_of_memory();
    }
    status = get_name(info, of_output, *name, &size);
    /* The runtime adds this to the name of a tensor that it copies from the GPU. */
    char *suffix = strstr(*name, "_" PROVIDER_NAME);
    if (suffix) {
        *suffix = '\0';
    }
    return status;
}

/* Dropout's seed is an integer, and that of the other ops a float. */
static sb_key with_own_seed(sb_key key, const OrtKernelInfo *info) {
    int64_t integer = 0;
    union {
        float real;
        uint32_t bits;
    } seed;
    if (succeeded(ort->KernelInfoGetAttribute_int64(info, "seed", &integer))) {
        return sb_key_fold_in(key, (uint64_t)integer);
    }
    return succeeded(ort->KernelInfoGetAttribute_float(info, "seed", &seed.real))
               ? sb_key_fold_in(key, seed.bits)
               : key;
}

static bool is_taken(const session_draws *draws, sb_key key) {
    for (size_t node = 0; node < draws->node_count; node++) {
        if (memcmp(&draws->node_keys[node], &key, sizeof key) == 0) {
            return true;
        }
    }
    return false;
}

/* Names may repeat among a model's subgraphs. A repeat takes the seed's next stream. */
static sb_key unused_key(const session_draws *draws, const OrtKernelInfo *info, const char *name) {
    for (uint64_t stream = 0;; stream++) {
        const sb_key named =
            sb_key_fold_in_text(sb_make_key(draws->seed, stream), name, strlen(name));
        const sb_key key = with_own_seed(named, info);
        if (!is_taken(draws, key)) {
            return key;
        }
    }
}

OrtStatus *add_random_node(session_draws *draws, const OrtKernelInfo *info, size_t *node) {
    sb_key *keys = realloc(draws->node_keys, (draws->node_count + 1) * sizeof *keys);
    if (!keys) {
        return out_of_memory();
    }
    draws->node_keys = keys;
    char *name = NULL;
    OrtStatus *status = read_name(info, &name);
    if (!status) {
        keys[draws->node_count] = unused_key(draws, info, name);
        *node = draws->node_count++;
    }
    free(name);
    return status;
}

void free_draws(session_draws *draws) {
    while (draws->runs) {
        active_run *run = draws->runs;
        draws->runs = run->earlier;
        free(run);
    }
    free(draws->node_keys);
}

static active_run **link_to_own_run(session_draws *draws) {
    active_run **link = &draws->runs;
    while (*link && !pthread_equal((*link)->thread, pthread_self())) {
        link = &(*link)->earlier;
    }
    return link;
}

OrtStatus *start_run(session_draws *draws, const OrtRunOptions *options) {
    const char *given = ort->GetRunConfigEntry(options, "samebits.run");
    uint64_t number = 0;
    if (given && !parse_unsigned(span_of(given), &number)) {
        return refusal(ORT_INVALID_ARGUMENT,
                       "samebits.run is '%s'; needs an integer from 0 to 2^64 - 1", given);
    }
    active_run *run = calloc(1, sizeof *run + draws->node_count * sizeof *run->executions);
    if (!run) {
        return out_of_memory();
    }
    pthread_mutex_lock(&draws->lock);
    *run = (active_run){draws->runs, pthread_self(), given ? number : draws->next_run++};
    draws->runs = run;
    pthread_mutex_unlock(&draws->lock);
    return NULL;
}

void end_run(session_draws *draws) {
    pthread_mutex_lock(&draws->lock);
    active_run **link = link_to_own_run(draws), *run = *link;
    if (run) {
        *link = run->earlier;
    }
    pthread_mutex_unlock(&draws->lock);
    free(run);
}

/* The runtime does not tell a node which run it is in. It executes nodes on the thread that started
 * the run, except in its parallel mode, where we can only tell while there is a single run. */
static active_run *current_run(session_draws *draws) {
    active_run *own = *link_to_own_run(draws), *latest = draws->runs;
    const bool is_single = latest && (draws->runs_are_serial || !latest->earlier);
    return is_single ? latest : own;
}

OrtStatus *next_key(session_draws *draws, size_t node, sb_key *key) {
    pthread_mutex_lock(&draws->lock);
    active_run *run = current_run(draws);
    if (run) {
        *key = sb_key_fold_in(sb_key_fold_in(draws->node_keys[node], run->number),
                              run->executions[node]++);
    }
    pthread_mutex_unlock(&draws->lock);
    return run ? NULL
               : refusal(ORT_FAIL, "runs overlap in the execution mode ORT_PARALLEL; use "
                                   "ORT_SEQUENTIAL, or set the provider's option serial_runs to 1");
}
