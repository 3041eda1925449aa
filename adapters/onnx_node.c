#include "onnx_node.h"

#include <inttypes.h>
#include <stdio.h>

/* Beside the parameters, a node may have a key, an origin and four lists as inputs. */
enum { MAX_INPUTS = SB_MAX_PARAMS + 6, MAX_NAME = 128 };

/* A node owns its texts. */
typedef struct {
    const char *op;
    int64_t version, check;
    span input_names, scalar_names, weak_names, dtype;
    sb_value scalars[SB_MAX_PARAMS]; /* in the order of their names */
} onnx_node;

typedef struct {
    named_call named;
    int64_t input_shapes[MAX_INPUTS][SB_MAX_RANK], output_shapes[SB_MAX_OUTPUTS][SB_MAX_RANK];
} node_run;

static bool succeeded(OrtStatus *status) {
    const bool ok = status == NULL;
    ort->ReleaseStatus(status);
    return ok;
}

static bool runtime_succeeded(named_call *named, OrtStatus *status) {
    if (status) {
        refuse_call(named, SB_BAD_VALUE, "%s", ort->GetErrorMessage(status));
    }
    return succeeded(status);
}

static OrtStatus *failure_of(const named_call *named) {
    const bool bad_input = named->code == SB_BAD_VALUE || named->code == SB_BAD_TYPE;
    return ort->CreateStatus(bad_input ? ORT_INVALID_ARGUMENT : ORT_FAIL, named->message);
}

static DLDataType dtype_of(ONNXTensorElementDataType onnx_type) {
    static const ONNXTensorElementDataType onnx_types[SB_TYPE_COUNT] = {
        [SB_BOOL] = ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL,
        [SB_INT8] = ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8,
        [SB_INT16] = ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16,
        [SB_INT32] = ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32,
        [SB_INT64] = ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64,
        [SB_UINT8] = ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8,
        [SB_UINT16] = ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16,
        [SB_UINT32] = ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32,
        [SB_UINT64] = ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64,
        [SB_FLOAT16] = ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16,
        [SB_BFLOAT16] = ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16,
        [SB_FLOAT32] = ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT,
        [SB_FLOAT64] = ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE};
    for (sb_type type = 0; type < SB_TYPE_COUNT; type++) {
        if (onnx_types[type] == onnx_type) {
            return sb_describe_type(type)->dtype;
        }
    }
    return (DLDataType){0, 0, 0};
}

/* The tensor comes with room for its shape. The library refuses a rank that does not fit there. */
static OrtStatus *view(const OrtValue *value, DLTensor *tensor) {
    OrtTensorTypeAndShapeInfo *info = NULL;
    ONNXTensorElementDataType type = ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
    size_t rank = 0;
    OrtStatus *status = ort->GetTensorTypeAndShape(value, &info);
    status = status ? status : ort->GetTensorElementType(info, &type);
    status = status ? status : ort->GetDimensionsCount(info, &rank);
    if (!status && rank <= SB_MAX_RANK) {
        status = ort->GetDimensions(info, tensor->shape, rank);
    }
    status = status ? status : ort->GetTensorMutableData((OrtValue *)value, &tensor->data);
    ort->ReleaseTensorTypeAndShapeInfo(info);
    *tensor = (DLTensor){tensor->data, {kDLCPU, 0}, (int)rank, dtype_of(type), tensor->shape};
    return status;
}

/* Leaves `text` alone where there is no such attribute. False means no memory. */
static bool read_text(const OrtKernelInfo *info, const char *name, span *text) {
    size_t size = 0;
    if (!succeeded(ort->KernelInfoGetAttribute_string(info, name, NULL, &size))) {
        return true;
    }
    char *bytes = malloc(size);
    *text = (span){bytes, size - 1};
    return bytes && succeeded(ort->KernelInfoGetAttribute_string(info, name, bytes, &size));
}

/* ONNX's own float attributes have 32 bits, so a double or a uint64 comes as a tensor of rank 0. */
static sb_value read_wide_scalar(const OrtKernelInfo *info, const char *name) {
    OrtAllocator *allocator = NULL;
    OrtValue *holder = NULL;
    int64_t shape[SB_MAX_RANK];
    DLTensor tensor = {.shape = shape};
    const bool found =
        succeeded(ort->GetAllocatorWithDefaultOptions(&allocator)) &&
        succeeded(ort->KernelInfoGetAttribute_tensor(info, name, allocator, &holder)) &&
        succeeded(view(holder, &tensor)) && tensor.ndim == 0;
    const sb_value value = found ? scalar_in(&tensor) : (sb_value){SB_NONE};
    ort->ReleaseValue(holder);
    return value;
}

/* SB_NONE where the attribute is missing or holds no scalar. */
static sb_value read_scalar(const OrtKernelInfo *info, const char *name) {
    int64_t integer = 0;
    float real = 0;
    span text = {NULL, 0};
    if (succeeded(ort->KernelInfoGetAttribute_int64(info, name, &integer))) {
        return sb_int_value(integer);
    }
    if (succeeded(ort->KernelInfoGetAttribute_float(info, name, &real))) {
        return sb_float_value((double)real);
    }
    (void)read_text(info, name, &text);
    return text.bytes ? sb_text_value(text.bytes, text.length) : read_wide_scalar(info, name);
}

static bool read_scalars(named_call *named, const OrtKernelInfo *info, onnx_node *node) {
    span names = node->scalar_names;
    for (int i = 0; i < SB_MAX_PARAMS; i++) {
        const span name = next_name(&names);
        char attribute[MAX_NAME];
        if (name.length == 0) {
            return true;
        }
        (void)snprintf(attribute, sizeof attribute, "%.*s", (int)name.length, name.bytes);
        node->scalars[i] = read_scalar(info, attribute);
        if (node->scalars[i].kind == SB_NONE) {
            return refuse_call(named, SB_BAD_TYPE,
                               "scalar_names lists %s; needs an attribute of that name, with a "
                               "number, a text, or a 64-bit tensor of rank 0",
                               attribute);
        }
    }
    return count_names(names) == 0 ||
           refuse_call(named, SB_BAD_TYPE, "scalar_names lists more than any op takes");
}

static bool check_input_count(named_call *named, const OrtKernelInfo *info, span names) {
    size_t count = 0;
    return runtime_succeeded(named, ort->KernelInfo_GetInputCount(info, &count)) &&
           ((count == count_names(names) && count <= MAX_INPUTS) ||
            refuse_call(named, SB_BAD_TYPE,
                        "input_names lists %zu for %zu inputs; needs a name for each, at most %d",
                        count_names(names), count, MAX_INPUTS));
}

static bool set_scalars(named_call *named, const onnx_node *node) {
    span names = node->scalar_names;
    bool ok =
        !node->dtype.bytes ||
        set_argument(named, span_of("dtype"), sb_text_value(node->dtype.bytes, node->dtype.length));
    for (int i = 0; ok && i < SB_MAX_PARAMS && node->scalars[i].kind != SB_NONE; i++) {
        ok = set_argument(named, next_name(&names), node->scalars[i]);
    }
    return ok;
}

static bool has_its_size(named_call *named) {
    for (size_t i = 0; i < named->call.arg_count; i++) {
        const sb_param *param = named->op->params[i];
        if ((param->flags & SB_PARAM_FOUND_SIZE) && named->args[i].kind == SB_NONE) {
            return refuse_call(named, SB_BAD_TYPE, "%s is missing; a node needs it", param->name);
        }
    }
    return true;
}

OrtStatus *create_node(const char *op, const OrtKernelInfo *info, void **made) {
    onnx_node *node = calloc(1, sizeof *node);
    if (!node || !read_text(info, "input_names", &node->input_names) ||
        !read_text(info, "scalar_names", &node->scalar_names) ||
        !read_text(info, "weak_names", &node->weak_names) ||
        !read_text(info, "dtype", &node->dtype)) {
        destroy_node(node);
        return ort->CreateStatus(ORT_FAIL, "samebits: out of memory");
    }
    node->op = op;
    if (!succeeded(ort->KernelInfoGetAttribute_int64(info, "version", &node->version))) {
        node->version = 1;
    }
    (void)succeeded(ort->KernelInfoGetAttribute_int64(info, "check", &node->check));
    named_call named;
    if (start_call(&named, span_of(op), node->version) && read_scalars(&named, info, node) &&
        set_scalars(&named, node) && has_its_size(&named) &&
        check_input_count(&named, info, node->input_names)) {
        *made = node;
        return NULL;
    }
    destroy_node(node);
    return failure_of(&named);
}

void destroy_node(void *node) {
    onnx_node *own = node;
    if (!own) {
        return;
    }
    for (int i = 0; i < SB_MAX_PARAMS; i++) {
        free(own->scalars[i].kind == SB_TEXT ? (void *)own->scalars[i].as.text.bytes : NULL);
    }
    free((void *)own->input_names.bytes);
    free((void *)own->scalar_names.bytes);
    free((void *)own->weak_names.bytes);
    free((void *)own->dtype.bytes);
    free(own);
}

static bool set_inputs(node_run *state, const onnx_node *node, const OrtKernelContext *run) {
    named_call *named = &state->named;
    span names = node->input_names;
    size_t i = 0;
    for (span name = next_name(&names); name.length > 0; name = next_name(&names), i++) {
        const OrtValue *input = NULL;
        DLTensor tensor = {.shape = state->input_shapes[i]};
        if (span_is(name, "status")) {
            return refuse_call(named, SB_BAD_TYPE, "an input cannot be a status; use check");
        }
        if (!runtime_succeeded(named, ort->KernelContext_GetInput(run, i, &input)) ||
            (input && !(runtime_succeeded(named, view(input, &tensor)) &&
                        set_tensor(named, name, &tensor, node->weak_names)))) {
            return false;
        }
    }
    return true;
}

static bool make_output(node_run *state, OrtKernelContext *run, size_t position, size_t output,
                        const sb_output_spec *spec) {
    named_call *named = &state->named;
    OrtValue *value = NULL;
    DLTensor tensor = {.shape = state->output_shapes[output]};
    if (!runtime_succeeded(named, ort->KernelContext_GetOutput(run, position, spec->shape,
                                                               (size_t)spec->rank, &value)) ||
        (value && !runtime_succeeded(named, view(value, &tensor)))) {
        return false;
    }
    if (!value || !sb_same_dtype(tensor.dtype, spec->dtype)) {
        return refuse_call(named, SB_BAD_TYPE, "the result %s needs an output of type %s",
                           named->op->outputs[output]->name,
                           sb_describe_type(sb_type_of(spec->dtype))->name);
    }
    set_output(named, output, tensor);
    return true;
}

/* The node's outputs are those that its arguments ask for, in the descriptor's order. */
static bool make_outputs(node_run *state, OrtKernelContext *run) {
    named_call *named = &state->named;
    sb_output_spec specs[SB_MAX_OUTPUTS];
    const size_t known = named->call.output_count;
    size_t declared = 0, wanted = 0;
    for (size_t i = 0; i < known; i++) {
        specs[i].struct_size = sizeof *specs;
        if (!call_succeeded(named, sb_infer(named->op, &named->call, i, &specs[i]))) {
            return false;
        }
        wanted += specs[i].present != 0;
    }
    if (!runtime_succeeded(named, ort->KernelContext_GetOutputCount(run, &declared))) {
        return false;
    }
    bool ok = declared == wanted ||
              refuse_call(named, SB_BAD_TYPE, "the node has %zu outputs; its arguments make %zu",
                          declared, wanted);
    for (size_t i = 0, position = 0; ok && i < known; i++) {
        ok = !specs[i].present || make_output(state, run, position++, i, &specs[i]);
    }
    return ok;
}

static bool run_checked(named_call *named) {
    int64_t bad[2] = {0, 0}, extent = 2;
    const DLTensor status = {bad, {kDLCPU, 0}, 1, {kDLInt, 64, 1}, &extent};
    return set_argument(named, span_of("status"), sb_tensor_value(&status)) &&
           run_call(named, &heap_workspaces) &&
           (bad[0] == 0 ||
            refuse_call(named, SB_BAD_VALUE,
                        "the inputs spoil %" PRId64 " of the results, the first at index %" PRId64,
                        bad[0], bad[1]));
}

OrtStatus *run_node(void *node, OrtKernelContext *run) {
    const onnx_node *own = node;
    node_run state;
    named_call *named = &state.named;
    const bool ran = start_call(named, span_of(own->op), own->version) && set_scalars(named, own) &&
                     set_inputs(&state, own, run) && call_is_complete(named) &&
                     make_outputs(&state, run) &&
                     (own->check ? run_checked(named) : run_call(named, &heap_workspaces));
    return ran ? NULL : failure_of(named);
}
