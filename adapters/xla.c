/* The XLA FFI handlers behind samebits.jax. Each runs any op, from these attributes:
 *
 *   op_name, version   the op
 *   devices, meeting   how many devices run the program, and how they agree; see xla_peers.h
 *   input_names        the name of each operand; a status is also the last result
 *   weak_names         the operands that have no say in the dtype
 *   output_names       the name of each result
 *   check              an sb_check
 *   any other          an argument: a text, or an array that holds a list or one scalar */
#include <string.h>
#include <xla/ffi/api/c_api.h>

#include "named_call.h"
#include "xla_peers.h"

/* The most that XLA will promise. */
enum { WORKSPACE_ALIGNMENT = 16 };

typedef struct {
    XLA_FFI_CallFrame *frame;
    DLDevice device;
    named_call named;
} xla_call;

static DLDataType dtype_of(XLA_FFI_DataType xla_type) {
    static const XLA_FFI_DataType xla_types[SB_TYPE_COUNT] = {
        [SB_BOOL] = XLA_FFI_DataType_PRED,     [SB_INT8] = XLA_FFI_DataType_S8,
        [SB_INT16] = XLA_FFI_DataType_S16,     [SB_INT32] = XLA_FFI_DataType_S32,
        [SB_INT64] = XLA_FFI_DataType_S64,     [SB_UINT8] = XLA_FFI_DataType_U8,
        [SB_UINT16] = XLA_FFI_DataType_U16,    [SB_UINT32] = XLA_FFI_DataType_U32,
        [SB_UINT64] = XLA_FFI_DataType_U64,    [SB_FLOAT16] = XLA_FFI_DataType_F16,
        [SB_BFLOAT16] = XLA_FFI_DataType_BF16, [SB_FLOAT32] = XLA_FFI_DataType_F32,
        [SB_FLOAT64] = XLA_FFI_DataType_F64};
    for (sb_type type = 0; type < SB_TYPE_COUNT; type++) {
        if (xla_types[type] == xla_type) {
            return sb_describe_type(type)->dtype;
        }
    }
    return (DLDataType){0, 0, 0};
}

static DLTensor tensor_of(const xla_call *call, const XLA_FFI_Buffer *buffer) {
    return (DLTensor){buffer->data, call->device, (int)buffer->rank, dtype_of(buffer->dtype),
                      buffer->dims};
}

static span text_of(const XLA_FFI_ByteSpan *text) {
    return (span){text->ptr, text->len};
}

/* NULL where there is none of that name and type. */
static const void *attribute(const xla_call *call, const char *name, XLA_FFI_AttrType type) {
    const XLA_FFI_Attrs *attrs = &call->frame->attrs;
    for (int64_t i = 0; i < attrs->size; i++) {
        if (attrs->types[i] == type && span_is(text_of(attrs->names[i]), name)) {
            return attrs->attrs[i];
        }
    }
    return NULL;
}

static span text_attribute(const xla_call *call, const char *name) {
    const XLA_FFI_ByteSpan *text = attribute(call, name, XLA_FFI_AttrType_STRING);
    return text ? text_of(text) : span_of("");
}

static int64_t integer_attribute(const xla_call *call, const char *name) {
    const XLA_FFI_Scalar *scalar = attribute(call, name, XLA_FFI_AttrType_SCALAR);
    return scalar && scalar->dtype == XLA_FFI_DataType_S64 ? *(const int64_t *)scalar->value : 0;
}

static bool read_array(xla_call *call, span name, const XLA_FFI_Array *array) {
    int64_t length = (int64_t)array->size;
    const DLTensor list = {array->data, {kDLCPU, 0}, 1, dtype_of(array->dtype), &length};
    if (takes_list(&call->named, name)) {
        return set_argument(&call->named, name, sb_tensor_value(&list));
    }
    if (length != 1 || list.dtype.bits != 64) {
        return refuse_call(&call->named, SB_BAD_TYPE, "%.*s is no 64-bit scalar", (int)name.length,
                           name.bytes);
    }
    sb_value value = {list.dtype.code == kDLFloat  ? SB_FLOAT
                      : list.dtype.code == kDLUInt ? SB_UINT
                                                   : SB_INT};
    memcpy(&value.as, array->data, sizeof(int64_t));
    return set_argument(&call->named, name, value);
}

static bool read_attributes(xla_call *call) {
    static const char own[] = "op_name version input_names weak_names output_names";
    const XLA_FFI_Attrs *attrs = &call->frame->attrs;
    bool ok = start_call(&call->named, text_attribute(call, "op_name"),
                         integer_attribute(call, "version"));
    call->named.call.check = (uint64_t)integer_attribute(call, "check");
    for (int64_t i = 0; ok && i < attrs->size; i++) {
        const span name = text_of(attrs->names[i]);
        if (attrs->types[i] == XLA_FFI_AttrType_ARRAY) {
            ok = read_array(call, name, attrs->attrs[i]);
        } else if (attrs->types[i] == XLA_FFI_AttrType_STRING && !is_listed(span_of(own), name)) {
            const span text = text_of(attrs->attrs[i]);
            ok = set_argument(&call->named, name, sb_text_value(text.bytes, text.length));
        }
    }
    return ok;
}

static bool read_buffers(xla_call *call) {
    const XLA_FFI_CallFrame *frame = call->frame;
    const span weak = text_attribute(call, "weak_names");
    const span outputs = text_attribute(call, "output_names");
    span inputs = text_attribute(call, "input_names");
    for (int64_t i = 0; i < frame->args.size; i++) {
        const DLTensor tensor = tensor_of(call, frame->args.args[i]);
        if (!set_tensor(&call->named, next_name(&inputs), &tensor, weak)) {
            return false;
        }
    }
    int64_t result = 0;
    for (size_t i = 0; i < call->named.call.output_count && result < frame->rets.size; i++) {
        const char *name = call->named.op->outputs[i]->name;
        if (is_listed(outputs, span_of(name))) {
            set_output(&call->named, i, tensor_of(call, frame->rets.rets[result++]));
        }
    }
    return true;
}

/* Whether XLA only asks about the handler. It loads one that claims 0.1 in every release. */
static bool answer_query(XLA_FFI_CallFrame *frame, XLA_FFI_Handler_Traits traits) {
    if (!frame->extension_start || frame->extension_start->type != XLA_FFI_Extension_Metadata) {
        return false;
    }
    XLA_FFI_Metadata *metadata = ((XLA_FFI_Metadata_Extension *)frame->extension_start)->metadata;
    metadata->api_version = (XLA_FFI_Api_Version){XLA_FFI_Api_Version_STRUCT_SIZE, NULL, 0, 1};
    metadata->traits = traits;
    return true;
}

/* XLA's allocator follows the stream, so a workspace may go back while the kernel still runs. */
static XLA_FFI_Error *run_with_workspace(const XLA_FFI_CallFrame *frame, named_call *named) {
    sb_plan *plan = NULL;
    if (!call_succeeded(named, sb_plan_create(adapter_context(), named->op, &named->call, &plan))) {
        return error_of(frame->api, named);
    }
    const size_t size = named->call.workspace_size = sb_plan_workspace_size(plan);
    XLA_FFI_DeviceMemory_Allocate_Args taken = {XLA_FFI_DeviceMemory_Allocate_Args_STRUCT_SIZE,
                                                NULL, frame->ctx, size, WORKSPACE_ALIGNMENT};
    XLA_FFI_Error *refusal = size > 0 ? frame->api->XLA_FFI_DeviceMemory_Allocate(&taken) : NULL;
    if (!refusal) {
        named->call.workspace = taken.data;
        call_succeeded(named, sb_plan_run(plan, &named->call));
    }
    if (!refusal && size > 0) {
        XLA_FFI_DeviceMemory_Free_Args args = {XLA_FFI_DeviceMemory_Free_Args_STRUCT_SIZE, NULL,
                                               frame->ctx, size, taken.data};
        discard_error(frame->api, frame->api->XLA_FFI_DeviceMemory_Free(&args));
    }
    sb_plan_destroy(plan);
    return refusal ? refusal : error_of(frame->api, named);
}

static XLA_FFI_Error *execute(XLA_FFI_CallFrame *frame, DLDevice device, void *stream,
                              bool lends_workspace) {
    xla_call call;
    call.frame = frame;
    call.device = device;
    if (!read_attributes(&call) || !read_buffers(&call) || !call_is_complete(&call.named)) {
        return error_of(frame->api, &call.named);
    }
    sb_call *own = &call.named.call;
    own->stream = stream;
    const int64_t devices = integer_attribute(&call, "devices");
    const int64_t meeting = integer_attribute(&call, "meeting");
    const bool may_fail = own->check == SB_CHECK_ALL || own->check == SB_CHECK_ARGUMENTS;
    const bool meets = may_fail && meeting != 0 && device.device_type == kDLCPU;
    const bool defers = !meets && devices > 1 && own->check == SB_CHECK_ARGUMENTS;
    own->check = defers ? SB_CHECK_LATER : own->check;
    if (defers && !run_may_go_on(frame, &call.named)) {
        return error_of(frame->api, &call.named);
    }
    if (lends_workspace) {
        return run_with_workspace(frame, &call.named);
    }
    run_call(&call.named);
    return meets ? meet_peers(frame, &call.named, meeting, devices)
                 : error_of(frame->api, &call.named);
}

static XLA_FFI_Error *execute_on_cuda(XLA_FFI_CallFrame *frame, bool lends_workspace) {
    XLA_FFI_Stream_Get_Args stream = {XLA_FFI_Stream_Get_Args_STRUCT_SIZE, NULL, frame->ctx};
    XLA_FFI_DeviceOrdinal_Get_Args device = {XLA_FFI_DeviceOrdinal_Get_Args_STRUCT_SIZE, NULL,
                                             frame->ctx};
    XLA_FFI_Error *error = frame->api->XLA_FFI_Stream_Get(&stream);
    error = error ? error : frame->api->XLA_FFI_DeviceOrdinal_Get(&device);
    return error ? error
                 : execute(frame, (DLDevice){kDLCUDA, device.device_ordinal}, stream.stream,
                           lends_workspace);
}

SB_EXPORT XLA_FFI_Error *sb_xla_cpu(XLA_FFI_CallFrame *frame) {
    return answer_query(frame, 0) ? NULL : execute(frame, (DLDevice){kDLCPU, 0}, NULL, false);
}

SB_EXPORT XLA_FFI_Error *sb_xla_cuda(XLA_FFI_CallFrame *frame) {
    return answer_query(frame, 0) ? NULL : execute_on_cuda(frame, true);
}

/* XLA may put this one in a CUDA graph, which would outlive a workspace. So it offers none. */
SB_EXPORT XLA_FFI_Error *sb_xla_cuda_capturable(XLA_FFI_CallFrame *frame) {
    return answer_query(frame, XLA_FFI_HANDLER_TRAITS_COMMAND_BUFFER_COMPATIBLE)
               ? NULL
               : execute_on_cuda(frame, false);
}
