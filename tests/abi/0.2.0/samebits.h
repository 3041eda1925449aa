/* The ABI of a release, as `./dev freeze` kept it. Never edit it. */
/* clang-format off */
#ifndef SAMEBITS_OP_H
#define SAMEBITS_OP_H
#include <stdbool.h>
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
    SB_PARAM_SHARED = 16,
    SB_PARAM_AXES = 32,
    SB_PARAM_COPIED = 128,
    SB_PARAM_FOUND_SIZE = 256
};
typedef struct sb_domain {
    const char *needs;
    double low, high;
    uint8_t low_open, high_open;
} sb_domain;
struct sb_backward;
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
    const char *axes;
    const struct sb_example *example;
    uint32_t types;
    const struct sb_backward *backward;
} sb_param;
enum {
    SB_OUTPUT_WIDENED = 1,
    SB_OUTPUT_TYPED = 2,
    SB_OUTPUT_REDUCED = 4,
    SB_OUTPUT_SHARED = 8,
    SB_OUTPUT_GRADIENT = 16,
    SB_OUTPUT_SAVED = 32,
    SB_OUTPUT_UPDATE = 64
};
typedef struct sb_output {
    size_t struct_size;
    const char *name;
    const char *axes;
    uint32_t flags;
    const char *when;
} sb_output;
enum {
    SB_OP_KEYED = 1,
    SB_OP_RAW_KEY = 2,
    SB_OP_WIDE = 4,
    SB_OP_BAD_RESULTS = 8,
    SB_OP_CHAINED = 16,
    SB_OP_JOINT = 32,
    SB_OP_TAKES_SHAPE = 64,
    SB_OP_COUNTS_SHAPE = 128,
    SB_OP_DEFAULT = 256,
    SB_OP_BACKWARD = 512
};
struct sb_inquiry;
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
    const char *(*rule)(struct sb_shaping *call);
    const char *draws_as;
    bool (*explain)(struct sb_inquiry *inquiry);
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
enum { SB_API_VERSION = 2 };
typedef enum sb_code {
    SB_OK = 0,
    SB_BAD_VALUE = 1,
    SB_BAD_TYPE = 2,
    SB_NOT_FOUND = 3,
    SB_PLUGIN_ERROR = 4,
    SB_DEVICE_ERROR = 5,
    SB_NO_MEMORY = 6,
    SB_INTERRUPTED = 7,
    SB_CHECK_FAILED = 8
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
    SB_WEAK = 2,
    SB_WANTED = 4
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
typedef enum sb_check {
    SB_CHECK_NONE = 0,
    SB_CHECK_ALL = 1,
    SB_CHECK_ARGUMENTS = 2,
    SB_CHECK_LATER = 3
} sb_check;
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
    uint64_t check;
} sb_call;
typedef struct sb_output_spec {
    size_t struct_size;
    int32_t present;
    DLDataType dtype;
    int32_t rank;
    int64_t shape[SB_MAX_RANK];
} sb_output_spec;
enum { SB_MAX_DIMS = 3 * SB_MAX_RANK, SB_MAX_DIM_NAME = 16, SB_NO_DIM = -1 };
typedef enum sb_dim_kind {
    SB_DIM_BATCH,
    SB_DIM_REDUCED,
    SB_DIM_CORE
} sb_dim_kind;
typedef enum sb_split {
    SB_SPLIT_NEVER,
    SB_SPLIT_FREELY,
    SB_SPLIT_BY_REGION
} sb_split;
typedef enum sb_dim_source {
    SB_FROM_CONSTANT,
    SB_FROM_REGION,
    SB_FROM_KEYS,
    SB_FROM_ARGUMENT,
    SB_FROM_OUTPUT
} sb_dim_source;
typedef struct sb_dim {
    char name[SB_MAX_DIM_NAME];
    int64_t extent;
    uint8_t kind;
    uint8_t split;
    uint8_t source;
    int8_t param;
    int32_t axis;
    int32_t offset;
} sb_dim;
typedef struct sb_tensor_axes {
    int32_t present;
    DLDataType dtype;
    int32_t rank;
    int32_t missing;
    int32_t is_whole;
    int8_t dims[SB_MAX_RANK];
    int32_t offsets[SB_MAX_RANK];
} sb_tensor_axes;
typedef struct sb_description {
    size_t struct_size;
    int32_t batch_rank;
    int32_t dim_count;
    int32_t region_rank;
    int32_t status_dim;
    int32_t may_be_bad;
    sb_dim dims[SB_MAX_DIMS];
    sb_tensor_axes keys, args[SB_MAX_PARAMS], outputs[SB_MAX_OUTPUTS];
} sb_description;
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
SB_EXPORT sb_code sb_describe(sb_context *context, const sb_op *op, const sb_call *call,
                              sb_description *description);
SB_EXPORT sb_key sb_key_fold_in(sb_key key, uint64_t data);
SB_EXPORT sb_key sb_key_fold_in_text(sb_key key, const char *bytes, size_t length);
SB_EXPORT sb_key sb_key_split(sb_key key, uint64_t index);
SB_EXPORT sb_code sb_plan_create(sb_context *context, const sb_op *op, const sb_call *call,
                                 sb_plan **plan);
SB_EXPORT size_t sb_plan_workspace_size(const sb_plan *plan);
SB_EXPORT sb_code sb_plan_run(const sb_plan *plan, const sb_call *call);
SB_EXPORT void sb_plan_destroy(sb_plan *plan);
SB_EXPORT sb_code sb_run(sb_context *context, const sb_op *op, const sb_call *call);
SB_EXPORT sb_code sb_poll_checks(sb_context *context);
SB_EXPORT sb_code sb_synchronize(sb_context *context);
SB_EXPORT sb_code sb_run_backward(sb_context *context, const sb_op *op, const sb_call *call,
                                  const sb_value *grads, const char *param,
                                  const DLTensor *gradient, size_t *workspace_size);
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
    __typeof__(sb_poll_checks) *poll_checks;
    __typeof__(sb_synchronize) *synchronize;
    __typeof__(sb_describe) *describe;
    __typeof__(sb_run_backward) *run_backward;
} sb_api;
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
#ifndef SAMEBITS_BACKWARD_H
#define SAMEBITS_BACKWARD_H
#include <string.h>
typedef enum sb_binding_kind {
    SB_BIND_NOTHING,
    SB_BIND_SAVED,
    SB_BIND_GRADIENT,
    SB_BIND_NUMBER,
    SB_BIND_CHOICE,
    SB_BIND_SHAPE,
    SB_BIND_RESULT,
    SB_BIND_EXTENT
} sb_binding_kind;
typedef struct sb_binding {
    const char *param;
    uint32_t kind;
    const char *name;
    double number;
    const struct sb_backward *call;
} sb_binding;
typedef struct sb_backward {
    size_t struct_size;
    const char *op;
    const sb_binding *bindings;
    uint32_t output;
    uint32_t keeps_type;
    const char *unless;
    const struct sb_backward *otherwise;
} sb_backward;
#define SB_SELF "self"
static inline int sb_param_index(const sb_op *op, const char *name) {
    for (int i = 0; name && op->params[i]; i++) {
        if (strcmp(op->params[i]->name, name) == 0) {
            return i;
        }
    }
    return -1;
}
static inline int sb_output_index(const sb_op *op, const char *name) {
    for (int i = 0; name && op->outputs[i]; i++) {
        if (strcmp(op->outputs[i]->name, name) == 0) {
            return i;
        }
    }
    return -1;
}
static inline sb_binding sb_binding_of(const sb_op *forward, const sb_backward *backward,
                                       const char *param) {
    for (const sb_binding *each = backward->bindings; each && each->param; each++) {
        if (strcmp(each->param, param) == 0) {
            return *each;
        }
    }
    const int saved = sb_param_index(forward, param) >= 0 || sb_output_index(forward, param) >= 0;
    const sb_binding same_name = {param, saved ? SB_BIND_SAVED : SB_BIND_NOTHING, param, 0, NULL};
    return same_name;
}
#define SB_BACKWARD(op, ...) SB_BACKWARD_WITH(op, SB_BINDINGS(__VA_ARGS__))
#define SB_BACKWARD_WITH(...) (&(const sb_backward){sizeof(sb_backward), __VA_ARGS__})
#define SB_BINDINGS(...) ((const sb_binding[]){__VA_ARGS__, {NULL}})
#define SB_PASS_GRADIENT SB_BACKWARD_WITH(NULL)
#define SB_LEFT_OUT(param) {param, SB_BIND_NOTHING}
#define SB_SAVED(param, name) {param, SB_BIND_SAVED, name}
#define SB_GRAD(param) SB_GRAD_AT(param, "out")
#define SB_GRAD_AT(param, output) {param, SB_BIND_GRADIENT, output}
#define SB_NUMBER(param, value) {param, SB_BIND_NUMBER, .number = (value)}
#define SB_CHOICE(param, name) {param, SB_BIND_CHOICE, name}
#define SB_OWN_SHAPE(param) {param, SB_BIND_SHAPE}
#define SB_EXTENT(param, name, axis) {param, SB_BIND_EXTENT, name, axis}
#define SB_LAST_EXTENT(param, name) SB_EXTENT(param, name, -1)
#define SB_RESULT(param, backward) {param, SB_BIND_RESULT, .call = (backward)}
#endif
typedef enum sb_example_kind {
    SB_EXAMPLE_ANY,
    SB_EXAMPLE_LABEL,
    SB_EXAMPLE_OFFSETS
} sb_example_kind;
typedef struct sb_example {
    double low, high;
    uint32_t sets;
    const char *axes;
    sb_example_kind kind;
} sb_example;
static inline sb_example sb_example_of(const sb_param *param) {
    const sb_example none = {0, 0, 0, NULL, SB_EXAMPLE_ANY};
    return param->example ? *param->example : none;
}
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
enum {
    SB_CAUSE_PREDICTION,
    SB_CAUSE_ARGUMENT
};
typedef struct sb_bad_values {
    int64_t count, first;
} sb_bad_values;
static inline void sb_add_bad_values(sb_bad_values *total, sb_bad_values more) {
    if (more.count > 0) {
        total->first = total->count <= 0 || more.first < total->first ? more.first : total->first;
        total->count = (int64_t)((uint64_t)total->count + (uint64_t)more.count);
    }
}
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
    uint32_t check;
    sb_bad_values *found;
    uint64_t stamp;
    struct sb_mailbox *mailbox;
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
typedef struct sb_ruled_axis {
    int32_t param;
    int64_t index;
} sb_ruled_axis;
typedef struct sb_problem_output {
    sb_type type;
    int32_t rank;
    sb_ruled_axis axes[SB_MAX_RANK];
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
static inline void sb_follow_axis(sb_problem_output *output, int param, int index) {
    output->axes[output->rank++] = (sb_ruled_axis){param, index};
}
static inline void sb_constant_axis(sb_problem_output *output, int64_t extent) {
    output->axes[output->rank++] = (sb_ruled_axis){-1, extent};
}
#endif
#define SB_ORIGIN_NEED "needs an origin that keeps the part inside the shape"
typedef struct sb_inquiry sb_inquiry;
struct sb_inquiry {
    size_t struct_size;
    const sb_job *job;
    int64_t row;
    int64_t entries[SB_MAX_SLOTS];
    double (*read)(sb_inquiry *inquiry, int slot, int64_t entry);
    bool (*blame)(sb_inquiry *inquiry, int slot, int64_t entry, const char *format, ...)
        __attribute__((format(printf, 4, 5)));
};
#ifndef SAMEBITS_PLUGIN_H
#define SAMEBITS_PLUGIN_H
#ifdef __cplusplus
extern "C" {
#endif
enum { SB_PLUGIN_ABI = 2 };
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
enum { SB_STAMP_BITS = 36 };
typedef struct sb_late_fault {
    uint64_t stamp;
    int32_t cause;
    int32_t device_id;
} sb_late_fault;
typedef struct sb_backend {
    size_t struct_size;
    const char *name;
    int32_t device_type;
    const char *const *isa_list;
    bool (*probe)(char *detail, size_t size);
    size_t (*workspace_size)(const sb_kernel *kernel, const sb_job *job);
    sb_code (*run)(const sb_kernel *kernel, const sb_job *job);
    bool (*read)(const sb_job *job, void *to, const void *from, size_t size);
    bool (*take_late_fault)(int32_t device_id, sb_late_fault *fault);
    sb_code (*synchronize)(void);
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
    sb_bad_values all;
    sb_bad_values arguments;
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
typedef struct sb_mailbox {
    uint64_t posted, reported;
} sb_mailbox;
enum { SB_CAUSE_BITS = 5 };
#define sb_is_same_call(a, b) (((a) ^ (b)) >> SB_CAUSE_BITS == 0)
typedef struct sb_cuda_entry {
    size_t struct_size;
    size_t (*workspace_size)(const sb_job *job);
    int (*launch)(const sb_job *job);
} sb_cuda_entry;
#endif
