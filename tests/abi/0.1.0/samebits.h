/* The ABI of a release, as `./dev freeze` kept it. Never edit it. */
/* clang-format off */
#ifndef SAMEBITS_OP_H
#define SAMEBITS_OP_H
#include <stddef.h>
#include <stdint.h>
enum { SB_MAX_RANK = 32, SB_MAX_PARAMS = 16, SB_MAX_OUTPUTS = 4 };
#define SB_MAX_ELEMENTS (INT64_C(1) << 48)
#define SB_MAX_BINS (INT64_C(1) << 24)
typedef enum sb_type {
    SB_BOOL,
    SB_INT8,
    SB_INT16,
    SB_INT32,
    SB_INT64,
    SB_UINT8,
    SB_UINT16,
    SB_UINT32,
    SB_UINT64,
    SB_FLOAT16,
    SB_BFLOAT16,
    SB_FLOAT32,
    SB_FLOAT64,
    SB_TYPE_COUNT
} sb_type;
#define SB_TYPE_BIT(type) (1U << (type))
#define SB_INTEGER_TYPES (SB_TYPE_BIT(SB_FLOAT16) - SB_TYPE_BIT(SB_INT8))
#define SB_FLOAT_TYPES (SB_TYPE_BIT(SB_FLOAT64 + 1) - SB_TYPE_BIT(SB_FLOAT16))
#define SB_KEY_TYPES (SB_TYPE_BIT(SB_UINT32) | SB_TYPE_BIT(SB_INT32))
typedef enum sb_form {
    SB_FORM_ELEMENTS,
    SB_FORM_ROWS,
    SB_FORM_KEYS,
    SB_FORM_TERMS,
    SB_FORM_SHAPED
} sb_form;
typedef enum sb_role {
    SB_ROLE_PARAMETER,
    SB_ROLE_INPUT,
    SB_ROLE_EDGES,
    SB_ROLE_COUNT,
    SB_ROLE_FLAG,
    SB_ROLE_CHOICE,
    SB_ROLE_WEIGHTS,
    SB_ROLE_UPSTREAM,
    SB_ROLE_REDUCTION,
    SB_ROLE_GRADIENT,
    SB_ROLE_COLUMNS,
    SB_ROLE_AXIS,
    SB_ROLE_TENSOR,
    SB_ROLE_SIZES
} sb_role;
typedef enum sb_reduction {
    SB_REDUCE_NONE,
    SB_REDUCE_SUM,
    SB_REDUCE_MEAN,
    SB_REDUCE_MEAN_NONZERO
} sb_reduction;
typedef enum sb_precision {
    SB_PRECISION_COMPUTE,
    SB_PRECISION_FLOAT64,
    SB_PRECISION_INT64
} sb_precision;
enum {
    SB_PARAM_REQUIRED = 1,
    SB_PARAM_OPTIONAL = 2,
    SB_PARAM_TAKES_TEXT = 4,
    SB_PARAM_DIFFERENTIABLE = 8,
    SB_PARAM_PER_ROW = 16,
    SB_PARAM_LABEL = 32,
    SB_PARAM_OFFSETS = 64,
    SB_PARAM_COPIED = 128,
    SB_PARAM_FOUND_SIZE = 256
};
enum {
    SB_WHOLE = -1,
    SB_AFTER_KEYS = -2
};
typedef struct sb_domain {
    const char *needs;
    double low, high;
    uint8_t low_open, high_open;
} sb_domain;
typedef struct sb_param {
    size_t struct_size;
    const char *name;
    const char *summary;
    uint32_t role;
    uint32_t precision;
    uint32_t flags;
    double default_value;
    sb_domain domain;
    const char *const *choices;
    double example_low, example_high;
    uint32_t example_sets;
    const char *derivative;
    int32_t inner_axes;
    const char *example_axes;
    uint32_t types;
} sb_param;
typedef enum sb_extent {
    SB_EXTENT_ELEMENTS,
    SB_EXTENT_ROWS,
    SB_EXTENT_LOSS,
    SB_EXTENT_GRADIENT,
    SB_EXTENT_TYPED
} sb_extent;
typedef struct sb_output {
    size_t struct_size;
    const char *name;
    uint32_t extent;
} sb_output;
enum {
    SB_OP_KEYED = 1,
    SB_OP_RAW_KEY = 2,
    SB_OP_WIDE = 4,
    SB_OP_BAD_RESULTS = 8,
    SB_OP_CHAINED = 16,
    SB_OP_JOINT = 32,
    SB_OP_TAKES_SHAPE = 64,
    SB_OP_COUNTS_SHAPE = 128
};
struct sb_shaping;
struct sb_value;
typedef struct sb_op {
    size_t struct_size;
    const char *name;
    uint32_t version;
    const char *summary;
    uint32_t form;
    uint32_t flags;
    uint32_t types;
    uint32_t default_type;
    const sb_param *const *params;
    const sb_output *const *outputs;
    const char *needs;
    const char *(*check)(const struct sb_value *args);
    const char *(*shapes)(struct sb_shaping *call);
} sb_op;
#endif
#ifndef SAMEBITS_SAMEBITS_H
#define SAMEBITS_SAMEBITS_H
#include <dlpack/dlpack.h>
#include <stddef.h>
#include <stdint.h>
#ifdef __cplusplus
extern "C" {
#endif
#define SB_EXPORT __attribute__((visibility("default")))
enum { SB_API_VERSION = 1 };
typedef enum sb_code {
    SB_OK = 0,
    SB_BAD_VALUE = 1,
    SB_BAD_TYPE = 2,
    SB_NOT_FOUND = 3,
    SB_PLUGIN_ERROR = 4,
    SB_DEVICE_ERROR = 5,
    SB_NO_MEMORY = 6,
    SB_INTERRUPTED = 7
} sb_code;
typedef struct sb_context sb_context;
typedef struct sb_plan sb_plan;
typedef struct sb_key {
    uint32_t words[4];
} sb_key;
typedef enum sb_kind {
    SB_NONE = 0,
    SB_INT = 1,
    SB_UINT = 2,
    SB_FLOAT = 3,
    SB_TENSOR = 4,
    SB_TEXT = 5,
    SB_SIZES = 6
} sb_kind;
enum {
    SB_READ_ONLY = 1,
    SB_WEAK = 2
};
typedef struct sb_value {
    uint32_t kind;
    uint32_t flags;
    union {
        int64_t integer;
        uint64_t unsigned_integer;
        double real;
        const DLTensor *tensor;
        struct {
            const char *bytes;
            size_t length;
        } text;
        struct {
            const int64_t *extents;
            size_t count;
        } sizes;
    } as;
} sb_value;
typedef struct sb_region {
    size_t struct_size;
    int32_t rank;
    const int64_t *shape;
    const int64_t *origin;
    const int64_t *extent;
    const int64_t *step;
    const DLTensor *shift;
} sb_region;
typedef int sb_interrupt(void *data);
typedef struct sb_call {
    size_t struct_size;
    const sb_value *args;
    size_t arg_count;
    const sb_value *outputs;
    size_t output_count;
    sb_key key;
    const DLTensor *keys;
    const sb_region *region;
    DLDataType dtype;
    const DLTensor *status;
    void *workspace;
    size_t workspace_size;
    void *stream;
    sb_interrupt *interrupt;
    void *interrupt_data;
} sb_call;
typedef struct sb_output_spec {
    size_t struct_size;
    int32_t present;
    DLDataType dtype;
    int32_t rank;
    int64_t shape[SB_MAX_RANK];
} sb_output_spec;
typedef struct sb_backend_info {
    size_t struct_size;
    const char *name;
    int32_t device_type;
    int32_t available;
    const char *isa;
    const char *const *isa_list;
    char detail[512];
} sb_backend_info;
typedef void sb_task(void *data, size_t index);
typedef void sb_parallel_for(void *host, size_t count, sb_task *task, void *data);
SB_EXPORT const char *sb_version(void);
SB_EXPORT const char *sb_last_error(void);
SB_EXPORT sb_code sb_context_create(sb_context **context);
SB_EXPORT void sb_context_destroy(sb_context *context);
SB_EXPORT sb_code sb_set_threads(sb_context *context, int32_t threads);
SB_EXPORT sb_code sb_set_parallel_for(sb_context *context, sb_parallel_for *run, void *host);
SB_EXPORT sb_code sb_set_isa(sb_context *context, const char *isa);
SB_EXPORT sb_code sb_load_plugin(sb_context *context, const char *path);
SB_EXPORT sb_code sb_get_backend(sb_context *context, size_t index, sb_backend_info *info);
SB_EXPORT sb_code sb_register_op(sb_context *context, const sb_op *op);
SB_EXPORT const sb_op *sb_get_op(sb_context *context, size_t index);
SB_EXPORT sb_code sb_find_op(sb_context *context, const char *name, uint32_t version,
                             const sb_op **op);
SB_EXPORT sb_code sb_infer(const sb_op *op, const sb_call *call, size_t output,
                           sb_output_spec *spec);
SB_EXPORT sb_key sb_key_fold_in(sb_key key, uint64_t data);
SB_EXPORT sb_key sb_key_fold_in_text(sb_key key, const char *bytes, size_t length);
SB_EXPORT sb_key sb_key_split(sb_key key, uint64_t index);
SB_EXPORT sb_code sb_plan_create(sb_context *context, const sb_op *op, const sb_call *call,
                                 sb_plan **plan);
SB_EXPORT size_t sb_plan_workspace_size(const sb_plan *plan);
SB_EXPORT sb_code sb_plan_run(const sb_plan *plan, const sb_call *call);
SB_EXPORT void sb_plan_destroy(sb_plan *plan);
SB_EXPORT sb_code sb_run(sb_context *context, const sb_op *op, const sb_call *call);
enum { SB_MAX_SHAPE_INFO = 2 * SB_MAX_RANK + 4 };
SB_EXPORT sb_code sb_tensor_from_shape_info(const int64_t *words, size_t count, DLTensor *tensor);
SB_EXPORT sb_code sb_tensor_to_shape_info(const DLTensor *tensor, int64_t *words, size_t *count);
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
} sb_api;
SB_EXPORT const sb_api *sb_get_api(uint32_t version);
static inline sb_key sb_make_key(uint64_t seed, uint64_t stream) {
    const sb_key key = {
        {(uint32_t)seed, (uint32_t)(seed >> 32), (uint32_t)stream, (uint32_t)(stream >> 32)}};
    return key;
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
#ifndef SAMEBITS_JOB_H
#define SAMEBITS_JOB_H
#include <stdbool.h>
enum {
    SB_SLOT_LOGICAL,
    SB_SLOT_INDEX,
    SB_SLOT_KEYS,
    SB_SLOT_OUTPUT,
    SB_SLOT_ARGS = SB_SLOT_OUTPUT + SB_MAX_OUTPUTS,
    SB_MAX_SLOTS = SB_SLOT_ARGS + SB_MAX_PARAMS,
    SB_NO_SLOT = SB_SLOT_LOGICAL
};
typedef struct sb_axis {
    int64_t extent;
    int64_t stride[SB_MAX_SLOTS];
} sb_axis;
typedef struct sb_loop {
    int32_t rank;
    int32_t run_axis;
    int64_t count;
    sb_axis axes[SB_MAX_RANK + 1];
} sb_loop;
typedef struct sb_inner {
    int32_t rank;
    int64_t extents[SB_MAX_RANK];
    int64_t strides[SB_MAX_RANK];
} sb_inner;
typedef struct sb_operand {
    char *data;
    int64_t last_stride;
    union {
        double real;
        uint64_t words[2];
    } scalar;
    double low, high;
    uint8_t type;
    uint8_t precision;
    uint8_t kind;
    bool has_domain;
    float real32, low32, high32;
} sb_operand;
typedef struct sb_shift {
    const char *data;
    int64_t stride;
    int32_t type;
    int32_t rank;
    struct {
        int64_t logical_stride;
        int64_t low, high;
    } axes[SB_MAX_RANK];
} sb_shift;
typedef struct sb_row_slots {
    uint8_t edges, weights, upstream;
    uint8_t per_row;
    uint8_t per_column;
    uint8_t shared;
} sb_row_slots;
typedef struct sb_job {
    size_t struct_size;
    const sb_op *op;
    const sb_loop *loop;
    int32_t slot_count;
    int32_t type;
    int32_t device_id;
    bool varying;
    bool in_place;
    uint8_t reduction;
    sb_row_slots rows;
    int64_t columns;
    const sb_inner *inner;
    int64_t full_count;
    sb_key key;
    uint64_t tag;
    int64_t origin;
    const sb_shift *shift;
    char *status;
    int64_t status_stride;
    void *workspace;
    void *stream;
    int32_t threads;
    sb_parallel_for *parallel_for;
    void *parallel_host;
    sb_interrupt *interrupt;
    void *interrupt_data;
    sb_operand operands[SB_MAX_SLOTS];
} sb_job;
#endif
#ifndef SAMEBITS_SHAPING_H
#define SAMEBITS_SHAPING_H
typedef struct sb_problem_output {
    bool present;
    sb_type type;
    int32_t rank;
    int64_t extents[SB_MAX_RANK];
} sb_problem_output;
typedef struct sb_shaping {
    size_t struct_size;
    sb_type type;
    const sb_value *args;
    const sb_inner *inner;
    const int64_t *options;
    int64_t full_count;
    sb_problem_output outputs[SB_MAX_OUTPUTS];
} sb_shaping;
#endif
#ifndef SAMEBITS_PLUGIN_H
#define SAMEBITS_PLUGIN_H
#ifdef __cplusplus
extern "C" {
#endif
enum { SB_PLUGIN_ABI = 1 };
typedef struct sb_kernel {
    size_t struct_size;
    const char *op_name;
    uint32_t op_version;
    uint32_t form;
    int32_t device_type;
    const char *isa;
    int32_t bits;
    const void *entry;
    uint32_t op_flags;
} sb_kernel;
typedef struct sb_backend {
    size_t struct_size;
    const char *name;
    int32_t device_type;
    const char *const *isa_list;
    bool (*probe)(char *detail, size_t size);
    size_t (*workspace_size)(const sb_kernel *kernel, const sb_job *job);
    sb_code (*run)(const sb_kernel *kernel, const sb_job *job);
} sb_backend;
typedef struct sb_plugin {
    size_t struct_size;
    uint32_t abi;
    const char *name;
    const sb_op *const *ops;
    size_t op_count;
    const sb_kernel *const *kernels;
    size_t kernel_count;
    const sb_backend *backend;
} sb_plugin;
typedef struct sb_host {
    size_t struct_size;
    uint32_t abi;
    sb_code (*fail)(sb_code code, const char *format, ...) __attribute__((format(printf, 2, 3)));
} sb_host;
SB_EXPORT const sb_plugin *sb_plugin_entry(const sb_host *host);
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
#ifndef SAMEBITS_CPU_ENTRY_H
#define SAMEBITS_CPU_ENTRY_H
enum { SB_MAX_TASKS = 512 };
typedef struct sb_tally {
    int64_t count, first;
} sb_tally;
typedef void sb_range_work(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad);
typedef size_t sb_range_runner(const sb_job *job, int64_t items, int64_t item_size,
                               sb_range_work *work, void *data);
typedef struct sb_cpu_entry {
    size_t struct_size;
    size_t (*workspace_size)(const sb_job *job);
    sb_code (*run)(const sb_job *job, sb_range_runner *run_ranges);
} sb_cpu_entry;
#endif
#ifndef SAMEBITS_CUDA_ENTRY_H
#define SAMEBITS_CUDA_ENTRY_H
enum { SB_CUDA_REFUSED = -1 };
typedef struct sb_cuda_entry {
    size_t struct_size;
    size_t (*workspace_size)(const sb_job *job);
    int (*launch)(const sb_job *job);
} sb_cuda_entry;
#endif
