/* A context: the table of ops, the plugins that serve them, and the settings. */
#pragma once

#include <pthread.h>
#include <samebits/plugin.h>

#include "shape/error.h"

/* Fails the function, by its name and the pointer's, where that is NULL. */
#define SB_REFUSE_NULL(pointer)                                                                    \
    SB_TRY((pointer) ? SB_OK : SB_FAIL(SB_BAD_VALUE, "%s: " #pointer " is NULL", __func__))

/* An op and the kernels of all backends for it. */
typedef struct sb_table_entry {
    const sb_op *op;
    const sb_kernel **kernels;
    size_t kernel_count;
} sb_table_entry;

/* A plugin that loaded, or one of the search path that did not. */
typedef struct sb_module {
    struct sb_module *_Atomic next;
    void *handle;
    const sb_plugin *plugin; /* NULL where it failed */
    char name[64];
    sb_text failure;
} sb_module;

/* The table's lock guards the fields that are not atomic. Entries and modules are only ever added.
 */
struct sb_context {
    sb_table_entry *entries;
    size_t entry_count;
    sb_module *_Atomic modules;
    const char *_Atomic isa; /* NULL: the fastest */
    _Atomic int32_t threads;
    sb_parallel_for *parallel_for;
    void *parallel_host;
    struct sb_workspace
        *_Atomic spare_workspace; /* the last that sb_run took from malloc, or NULL */
    /* What SB_CHECK_LATER found on the CPU, and in which process, so that a fork drops it. */
    sb_text failure;
    _Atomic int failed_process; /* 0 for none */
};

/* lock.c. The locks are process-wide, so that a fork can hold them. Take the loader's first. */
extern pthread_mutex_t sb_loader_lock, sb_table_lock;
typedef pthread_mutex_t *sb_held_lock;
void sb_unlock(sb_held_lock *lock);
/* Holds a lock to the end of the scope. */
#define SB_HOLD(lock)                                                                              \
    sb_held_lock held __attribute__((cleanup(sb_unlock), unused)) =                                \
        (pthread_mutex_lock(&(lock)), &(lock))

/* table.c */
/* Adds all of a plugin's ops and kernels, or none. */
sb_code sb_table_add(sb_context *context, const sb_plugin *plugin);
/* NULL, with the error message set, where none is loaded. */
const sb_backend *sb_table_backend(const sb_context *context, int32_t device_type);
/* The fastest that the context allows, or NULL. All give the same bits, so any will do. */
const sb_kernel *sb_table_kernel(const sb_context *context, const sb_op *op,
                                 const sb_backend *backend, int32_t bits);
void sb_table_truncate(sb_context *context, size_t entry_count);

/* descriptor.c */
sb_code sb_check_descriptor(const sb_op *op);

/* loader.c. A context needs both, even if the first fails. */
sb_code sb_load_defaults(sb_context *context);
void sb_unload_plugins(sb_context *context);
