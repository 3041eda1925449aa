/* A context: the table of ops, the plugins that serve them, and the settings. */
#pragma once

#include <samebits/plugin.h>

#include "shape/error.h"

typedef struct sb_list {
    void **items;
    size_t count;
} sb_list;

/* An op and the kernels of all backends for it. */
typedef struct sb_table_entry {
    const sb_op *op;
    sb_list kernels;
} sb_table_entry;

/* A plugin that loaded, or one of the search path that did not. */
typedef struct sb_module {
    void *handle;
    const sb_plugin *plugin; /* NULL where it failed */
    char name[64];
    sb_text failure;
} sb_module;

typedef struct sb_threading {
    int32_t threads;
    sb_parallel_for *parallel_for;
    void *parallel_host;
} sb_threading;

/* SB_TABLE_LOCK guards every field. Entries and modules are only ever added. */
struct sb_context {
    sb_list entries;
    sb_list modules;
    const char *isa; /* NULL: the fastest */
    sb_threading threading;
    /* What SB_CHECK_LATER found on the CPU, and in which process, so that a fork drops it. */
    sb_text failure;
    int failed_process; /* 0 for none */
};

/* The locks are process-wide, so that a fork can hold them. Take the loader's first. */
typedef enum { SB_LOADER_LOCK, SB_TABLE_LOCK, SB_LOCK_COUNT } sb_lock_name;
void sb_lock(sb_lock_name name);
void sb_unlock(sb_lock_name name);

/* table.c. Each takes the table's lock. */
sb_code sb_table_add(sb_context *context, const sb_plugin *plugin, sb_module *module);
const sb_backend *sb_table_backend(sb_context *context, int32_t device_type);
sb_code sb_table_kernel(sb_context *context, const sb_op *op, int32_t device_type, int32_t bits,
                        const sb_backend **backend, const sb_kernel **kernel);
void sb_table_free(sb_context *context);

/* descriptor.c */
sb_code sb_check_descriptor(const sb_op *op);

/* loader.c */
sb_code sb_load_default_plugins(sb_context *context);
void sb_unload_plugins(sb_context *context);

/* context.c */
/* The modules with a backend and those that did not load; NULL past the last. */
const sb_module *sb_backend_module(sb_context *context, size_t index);
sb_threading sb_threading_of(sb_context *context);
