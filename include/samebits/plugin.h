/* The plugin API. A plugin exports sb_plugin_entry, gets a table of host functions, and returns
 * its ops, kernels and backend as data. It needs no library of ours. */
#ifndef SAMEBITS_PLUGIN_H
#define SAMEBITS_PLUGIN_H

#include "job.h"
#include "types.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { SB_PLUGIN_ABI = 2 };

/* One build of one op's maths. */
typedef struct sb_kernel {
    size_t struct_size;
    const char *op_name;
    uint32_t op_version;
    uint32_t form; /* sb_form */
    int32_t device_type;
    const char *isa;
    int32_t bits;      /* 64 serves the 64-bit types and keys, 32 all others */
    const void *entry; /* what the backend expects: an sb_cpu_entry or an sb_cuda_entry */
    uint32_t op_flags; /* of SB_FORM_ELEMENTS: the descriptor's flags that shaped this build */
} sb_kernel;

/* A bad value that a device has found after its call returned. */
enum { SB_STAMP_BITS = 36 };
typedef struct sb_late_fault {
    uint64_t stamp; /* the job's */
    int32_t cause;  /* see SB_CAUSE_ARGUMENT */
    int32_t device_id;
} sb_late_fault;

typedef struct sb_backend {
    size_t struct_size;
    const char *name;
    int32_t device_type;
    const char *const *isa_list; /* those that this machine runs, slowest first, then NULL */
    /* Says whether the device works, and writes what it is or why it does not. */
    bool (*probe)(char *detail, size_t size);
    /* Optional. The job has no pointers yet. */
    size_t (*workspace_size)(const sb_kernel *kernel, const sb_job *job);
    /* Returns SB_BAD_VALUE, with nothing written and no message, where the kernel's set-up refuses
     * the scalar parameters. SB_INTERRUPTED needs no message either. Reports any other failure
     * through sb_host.fail. */
    sb_code (*run)(const sb_kernel *kernel, const sb_job *job);

    /* The rest is for a device with memory and a queue of its own, and else NULL. */
    /* Copies device memory to the host, in the order of the job's stream. */
    bool (*read)(const sb_job *job, void *to, const void *from, size_t size);
    /* Gives a fault once, without waiting. A device_id of -1 stands for any device. */
    bool (*take_late_fault)(int32_t device_id, sb_late_fault *fault);
    /* Waits for the devices that may still find one. Reports a failure through sb_host.fail. */
    sb_code (*synchronize)(void);
} sb_backend;

typedef struct sb_plugin {
    size_t struct_size;
    uint32_t abi; /* SB_PLUGIN_ABI */
    const char *name;
    const sb_op *const *ops;
    size_t op_count;
    const sb_kernel *const *kernels;
    size_t kernel_count;
    const sb_backend *backend; /* or NULL */
} sb_plugin;

typedef struct sb_host {
    size_t struct_size;
    uint32_t abi;
    /* Sets this thread's error message and returns `code`. */
    sb_code (*fail)(sb_code code, const char *format, ...) __attribute__((format(printf, 2, 3)));
} sb_host;

/* Called once for each context that loads the plugin, never concurrently. To refuse, call
 * host->fail and return NULL. */
SB_EXPORT const sb_plugin *sb_plugin_entry(const sb_host *host);

/* Lists that the linker gathers from a library's object files, so that no source names them all. */
#define SB_LIST_ENTRY(list, type, object)                                                          \
    static const type *list##_##object __attribute__((used, section(#list))) = &(object)
#define SB_DECLARE_LIST(list, type)                                                                \
    extern const type *const __start_##list[] __attribute__((visibility("hidden")));               \
    extern const type *const __stop_##list[] __attribute__((visibility("hidden")))
#define SB_LIST_ITEMS(list) __start_##list
#define SB_LIST_COUNT(list) ((size_t)(__stop_##list - __start_##list))

#ifdef __cplusplus
}
#endif
#endif
