/* The host API: find an op, describe a call over DLPack tensors, run it.
 *
 * A struct that starts with `struct_size` only ever grows at its end: zero it, then set that field
 * to its sizeof. A library that is older than a field refuses a struct that sets it. Every function
 * may be called from any thread. */
#ifndef SAMEBITS_SAMEBITS_H
#define SAMEBITS_SAMEBITS_H

#include <dlpack/dlpack.h>
#include <stddef.h>
#include <stdint.h>

#include "op.h"

#ifdef __cplusplus
extern "C" {
#endif

#define SB_EXPORT __attribute__((visibility("default")))

enum { SB_API_VERSION = 2 };

typedef enum sb_code {
    SB_OK = 0,
    SB_BAD_VALUE = 1, /* a shape, size, scalar, device or overlap; nothing was written */
    SB_BAD_TYPE = 2,  /* a dtype or the kind of an argument; nothing was written */
    SB_NOT_FOUND = 3, /* no such op, version, backend or kernel */
    SB_PLUGIN_ERROR = 4,
    SB_DEVICE_ERROR = 5,
    SB_NO_MEMORY = 6,
    SB_INTERRUPTED = 7, /* by sb_call.interrupt; the outputs are partly written */
    SB_CHECK_FAILED = 8 /* a bad value inside a tensor; see sb_check */
} sb_code;

typedef struct sb_context sb_context;
typedef struct sb_plan sb_plan;

/* Seed low, seed high, stream low, stream high. */
typedef struct sb_key {
    uint32_t words[4];
} sb_key;

typedef enum sb_kind {
    SB_NONE = 0, /* left out: the parameter's default */
    SB_INT = 1,
    SB_UINT = 2,
    SB_FLOAT = 3,
    SB_TENSOR = 4,
    SB_TEXT = 5,
    SB_SIZES = 6
} sb_kind;

enum {
    SB_READ_ONLY = 1, /* DLPack's read-only flag; such a tensor is refused as an output */
    SB_WEAK = 2,      /* like a scalar, this tensor has no say in the result's dtype */
    SB_WANTED = 4     /* with SB_NONE: the call will give a tensor for this saved output */
};

/* An argument or an output. */
typedef struct sb_value {
    uint32_t kind; /* sb_kind */
    uint32_t flags;
    union {
        int64_t integer;
        uint64_t unsigned_integer;
        double real;
        const DLTensor *tensor;
        struct {
            const char *bytes; /* UTF-8 */
            size_t length;
        } text;
        struct {
            const int64_t *extents; /* in host memory */
            size_t count;
        } sizes;
    } as;
} sb_value;

/* The full tensor of an element-wise op, and the part of it to make. Each array has `rank` entries.
 * Along axis d, the part holds the positions origin[d] + shift[d] + i * step[d], i < extent[d]. */
typedef struct sb_region {
    size_t struct_size;
    int32_t rank;
    const int64_t *shape;
    const int64_t *origin; /* NULL: zeros */
    const int64_t *extent; /* NULL: the output's shape if there is an origin or shift, else all */
    const int64_t *step;   /* NULL: ones */
    const DLTensor *shift; /* optional integers [rank], read on the device when the op runs */
} sb_region;

/* Returns other than 0 to end the call that asks. It may call the library. */
typedef int sb_interrupt(void *data);

/* Which bad values inside tensors fail a call, with SB_CHECK_FAILED and a message that names the
 * cause. The outputs and the status are written as without a check. */
typedef enum sb_check {
    SB_CHECK_NONE = 0,
    SB_CHECK_ALL = 1, /* on a GPU, a call that could have one waits for its stream */
    /* All but those that come from a prediction or an upstream gradient that is not finite. On a
     * GPU nothing waits: a later checked call on that device fails instead, before it runs, or
     * else sb_synchronize does. */
    SB_CHECK_ARGUMENTS = 2,
    /* Judges as the one above, but never fails the call that asks for it, even on the CPU. That is
     * left to a later call with another check, to sb_poll_checks or to sb_synchronize. */
    SB_CHECK_LATER = 3
} sb_check;

typedef struct sb_call {
    size_t struct_size;
    const sb_value *args; /* in the descriptor's order; missing ones at the end are SB_NONE */
    size_t arg_count;
    const sb_value *outputs; /* tensors, in the descriptor's order */
    size_t output_count;
    sb_key key;
    const DLTensor *keys;    /* 32-bit integers [..., 4] on the device; replaces `key` */
    const sb_region *region; /* NULL: the output is the full tensor */
    DLDataType dtype;        /* zero: that of the output, else of the tensor arguments */
    /* Optional int64[2] on the device. Bad values inside tensors add to [0]; while that is above
     * zero, [1] is the lowest row-major index of a bad element or row. Clear it with zeros. */
    const DLTensor *status;
    void *workspace; /* device memory, aligned to 8 bytes; see sb_plan_workspace_size */
    size_t workspace_size;
    void *stream; /* a cudaStream_t */
    /* Optional. On the CPU, an op whose work can far outgrow its tensors asks this on the calling
     * thread, after every few milliseconds of work. */
    sb_interrupt *interrupt;
    void *interrupt_data;
    uint64_t check; /* sb_check; a plan fixes it */
} sb_call;

/* What sb_infer says of one output. */
typedef struct sb_output_spec {
    size_t struct_size;
    int32_t present; /* 0 where the arguments do not ask for this output */
    DLDataType dtype;
    int32_t rank;
    int64_t shape[SB_MAX_RANK];
} sb_output_spec;

enum { SB_MAX_DIMS = 3 * SB_MAX_RANK, SB_MAX_DIM_NAME = 16, SB_NO_DIM = -1 };

typedef enum sb_dim_kind {
    SB_DIM_BATCH,   /* its elements, rows or problems are independent */
    SB_DIM_REDUCED, /* a batch dimension that some output sums over */
    SB_DIM_CORE     /* it lies inside one problem */
} sb_dim_kind;

/* How a host may cut a call along a dimension, so that the parts have the bits of the whole. */
typedef enum sb_split {
    SB_SPLIT_NEVER,
    SB_SPLIT_FREELY,   /* by cutting each tensor that follows the dimension */
    SB_SPLIT_BY_REGION /* likewise, with a region for the part; its axis i is dimension i */
} sb_split;

/* What gives a dimension its extent. */
typedef enum sb_dim_source {
    SB_FROM_CONSTANT,
    SB_FROM_REGION,   /* the part's extent along `axis` */
    SB_FROM_KEYS,     /* an axis of the keys */
    SB_FROM_ARGUMENT, /* an axis of a tensor, an entry in a list of sizes, or a count (axis -1) */
    SB_FROM_OUTPUT    /* an axis of the first output */
} sb_dim_source;

typedef struct sb_dim {
    char name[SB_MAX_DIM_NAME]; /* empty where the descriptor gives it none */
    int64_t extent;
    uint8_t kind;   /* sb_dim_kind */
    uint8_t split;  /* sb_split */
    uint8_t source; /* sb_dim_source */
    int8_t param;   /* with SB_FROM_ARGUMENT: which one */
    int32_t axis;
    int32_t offset; /* the source's extent is this much larger */
} sb_dim;

/* A tensor of a call. Axis i has the extent of dimension dims[i], plus offsets[i]. An axis that is
 * constant or broadcast has SB_NO_DIM, and its extent is its offset. */
typedef struct sb_tensor_axes {
    int32_t present; /* 0 for a scalar, and for an output that the call does not make */
    DLDataType dtype;
    int32_t rank;
    int32_t missing;  /* the leading axes that it leaves to broadcasting; -1 if it has no batch */
    int32_t is_whole; /* whether it must have a new first batch axis in full, and not as a 1 */
    int8_t dims[SB_MAX_RANK];
    int32_t offsets[SB_MAX_RANK];
} sb_tensor_axes;

/* What sb_describe says of a call. */
typedef struct sb_description {
    size_t struct_size;
    int32_t batch_rank; /* the first so many dimensions are the batch */
    int32_t dim_count;
    int32_t region_rank; /* the first so many make up the region; -1 if the op takes none */
    /* The index of a bad value counts through the batch, and through this dimension if any. */
    int32_t status_dim;
    int32_t may_be_bad; /* 0 where no value in its tensors could fail a check */
    sb_dim dims[SB_MAX_DIMS];
    sb_tensor_axes keys, args[SB_MAX_PARAMS], outputs[SB_MAX_OUTPUTS];
} sb_description;

typedef struct sb_backend_info {
    size_t struct_size;
    const char *name; /* "cpu", "cuda", or the name of a plugin that did not load */
    int32_t device_type;
    int32_t available;
    const char *isa;             /* the instruction set in use; NULL where nothing loaded */
    const char *const *isa_list; /* those that this machine runs, slowest first, then NULL */
    char detail[512];            /* the hardware, or why the backend is not available */
} sb_backend_info;

/* Calls task(data, i) once for each i < count, on any threads, and returns when all are done. */
typedef void sb_task(void *data, size_t index);
typedef void sb_parallel_for(void *host, size_t count, sb_task *task, void *data);

SB_EXPORT const char *sb_version(void);
/* The message of this thread's latest failure; valid until its next one. */
SB_EXPORT const char *sb_last_error(void);

/* Registers the built-in ops and loads the plugins in SAMEBITS_PLUGIN_PATH and beside the library.
 * A plugin that fails to load does not fail this call: sb_get_backend gives the cause. */
SB_EXPORT sb_code sb_context_create(sb_context **context);
/* Destroy the context's plans first. */
SB_EXPORT void sb_context_destroy(sb_context *context);
/* 0 means one thread for each CPU that the process may use. */
SB_EXPORT sb_code sb_set_threads(sb_context *context, int32_t threads);
/* Lends the host's threads in place of our pool; NULL takes them back. */
SB_EXPORT sb_code sb_set_parallel_for(sb_context *context, sb_parallel_for *run, void *host);
/* Picks the CPU instruction set for plans made from now on; NULL picks the fastest. */
SB_EXPORT sb_code sb_set_isa(sb_context *context, const char *isa);

/* Adds all of a plugin's ops, kernels and backend, or none. */
SB_EXPORT sb_code sb_load_plugin(sb_context *context, const char *path);
/* SB_NOT_FOUND past the last. Asking about CUDA starts its driver. */
SB_EXPORT sb_code sb_get_backend(sb_context *context, size_t index, sb_backend_info *info);

/* The descriptor must outlive the context. */
SB_EXPORT sb_code sb_register_op(sb_context *context, const sb_op *op);
/* NULL past the last. */
SB_EXPORT const sb_op *sb_get_op(sb_context *context, size_t index);
/* Version 0 means the op's default: the highest with SB_OP_DEFAULT, or else 1. */
SB_EXPORT sb_code sb_find_op(sb_context *context, const char *name, uint32_t version,
                             const sb_op **op);

/* The shape and dtype of one output. Reads no tensor's data; the call may lack its outputs. */
SB_EXPORT sb_code sb_infer(const sb_op *op, const sb_call *call, size_t output,
                           sb_output_spec *spec);

/* Says how the axes of a call's tensors relate, and checks its scalars as a run would. Like
 * sb_infer, it reads no tensor's data, and the call may lack its outputs. */
SB_EXPORT sb_code sb_describe(sb_context *context, const sb_op *op, const sb_call *call,
                              sb_description *description);

SB_EXPORT sb_key sb_key_fold_in(sb_key key, uint64_t data);
SB_EXPORT sb_key sb_key_fold_in_text(sb_key key, const char *bytes, size_t length);
/* Key number `index` of a split into any number of keys. */
SB_EXPORT sb_key sb_key_split(sb_key key, uint64_t index);

/* A plan fixes shapes, strides, dtypes, the device, which arguments are tensors or left out, and
 * the scalars that decide a shape. Pointers, key, origin, other scalars and stream bind at each
 * run. A run allocates nothing, and waits for a device only under SB_CHECK_ALL; threads may share a
 * plan. */
SB_EXPORT sb_code sb_plan_create(sb_context *context, const sb_op *op, const sb_call *call,
                                 sb_plan **plan);
SB_EXPORT size_t sb_plan_workspace_size(const sb_plan *plan);
SB_EXPORT sb_code sb_plan_run(const sb_plan *plan, const sb_call *call);
SB_EXPORT void sb_plan_destroy(sb_plan *plan);
/* Plans and runs in one step. On the CPU, it allocates a workspace if the call has none. */
SB_EXPORT sb_code sb_run(sb_context *context, const sb_op *op, const sb_call *call);
/* Fails, once, for a bad value that a check has found since its call returned. Never waits. */
SB_EXPORT sb_code sb_poll_checks(sb_context *context);
/* The same, but first waits for each device that may still find one. */
SB_EXPORT sb_code sb_synchronize(sb_context *context);

/* Writes the gradient of the parameter `param` to `gradient`, which has that parameter's shape.
 * `call` is the forward call as it ran, and `grads` holds the gradient that arrives at each of its
 * outputs, or SB_NONE. On the CPU, this allocates a workspace if the call has none. If
 * `workspace_size` is not NULL, nothing runs, and it gets the size that a workspace needs. */
SB_EXPORT sb_code sb_run_backward(sb_context *context, const sb_op *op, const sb_call *call,
                                  const sb_value *grads, const char *param,
                                  const DLTensor *gradient, size_t *workspace_size);

/* libnd4j's shapeInfo has 2 * rank + 4 words; a scalar's has 4 or 6. */
enum { SB_MAX_SHAPE_INFO = 2 * SB_MAX_RANK + 4 };
/* Sets the tensor's ndim, dtype, shape and strides, or on failure nothing. The last two point into
 * `words`, of which there are exactly `count`. Its data, device and byte_offset are
 * the caller's. */
SB_EXPORT sb_code sb_tensor_from_shape_info(const int64_t *words, size_t count, DLTensor *tensor);
/* `count` gives the room in `words`, and gets their number. They describe the buffer that starts
 * at data + byte_offset. */
SB_EXPORT sb_code sb_tensor_to_shape_info(const DLTensor *tensor, int64_t *words, size_t *count);

/* Every function above, for a host that dlopens the library. */
typedef struct sb_api {
    size_t struct_size;
    __typeof__(sb_version) *version;
    __typeof__(sb_last_error) *last_error;
    __typeof__(sb_context_create) *context_create;
    __typeof__(sb_context_destroy) *context_destroy;
    __typeof__(sb_set_threads) *set_threads;
    __typeof__(sb_set_parallel_for) *set_parallel_for;
    __typeof__(sb_set_isa) *set_isa;
    __typeof__(sb_load_plugin) *load_plugin;
    __typeof__(sb_get_backend) *get_backend;
    __typeof__(sb_register_op) *register_op;
    __typeof__(sb_get_op) *get_op;
    __typeof__(sb_find_op) *find_op;
    __typeof__(sb_infer) *infer;
    __typeof__(sb_key_fold_in) *key_fold_in;
    __typeof__(sb_key_fold_in_text) *key_fold_in_text;
    __typeof__(sb_key_split) *key_split;
    __typeof__(sb_plan_create) *plan_create;
    __typeof__(sb_plan_workspace_size) *plan_workspace_size;
    __typeof__(sb_plan_run) *plan_run;
    __typeof__(sb_plan_destroy) *plan_destroy;
    __typeof__(sb_run) *run;
    __typeof__(sb_tensor_from_shape_info) *tensor_from_shape_info;
    __typeof__(sb_tensor_to_shape_info) *tensor_to_shape_info;
    __typeof__(sb_poll_checks) *poll_checks;
    __typeof__(sb_synchronize) *synchronize;
    __typeof__(sb_describe) *describe;
    __typeof__(sb_run_backward) *run_backward;
} sb_api;

/* Pass SB_API_VERSION. NULL means that the library is older than the host's header. */
SB_EXPORT const sb_api *sb_get_api(uint32_t version);

static inline sb_key sb_make_key(uint64_t seed, uint64_t stream) {
    const sb_key key = {
        {(uint32_t)seed, (uint32_t)(seed >> 32), (uint32_t)stream, (uint32_t)(stream >> 32)}};
    return key;
}

static inline int64_t sb_axis_extent(const sb_description *description,
                                     const sb_tensor_axes *tensor, int axis) {
    const int8_t dim = tensor->dims[axis];
    return (dim == SB_NO_DIM ? 0 : description->dims[dim].extent) + tensor->offsets[axis];
}

static inline sb_value sb_int_value(int64_t integer) {
    const sb_value value = {SB_INT, 0, {integer}};
    return value;
}

static inline sb_value sb_float_value(double real) {
    sb_value value = {SB_FLOAT, 0, {0}};
    value.as.real = real;
    return value;
}

static inline sb_value sb_tensor_value(const DLTensor *tensor) {
    sb_value value = {SB_TENSOR, 0, {0}};
    value.as.tensor = tensor;
    return value;
}

static inline sb_value sb_text_value(const char *bytes, size_t length) {
    sb_value value = {SB_TEXT, 0, {0}};
    value.as.text.bytes = bytes;
    value.as.text.length = length;
    return value;
}

static inline sb_value sb_sizes_value(const int64_t *extents, size_t count) {
    sb_value value = {SB_SIZES, 0, {0}};
    value.as.sizes.extents = extents;
    value.as.sizes.count = count;
    return value;
}

#ifdef __cplusplus
}
#endif
#endif
