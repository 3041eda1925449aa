#include "onnx_runtime.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>

const OrtApi *ort;

OrtStatus *join_runtime(const OrtApiBase *base, uint32_t api_version) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    const OrtApi *api = base->GetApi(api_version);
    if (!api) {
        char message[99];
        (void)snprintf(message, sizeof message,
                       "samebits needs ONNX Runtime 1.%u or later for this; upgrade it",
                       api_version);
        return base->GetApi(1)->CreateStatus(ORT_FAIL, message);
    }
    pthread_mutex_lock(&lock);
    if (!ort) {
        ort = api;
    }
    pthread_mutex_unlock(&lock);
    return adapter_context() ? NULL : refusal(ORT_FAIL, "%s", sb_last_error());
}

OrtStatus *refusal(OrtErrorCode code, const char *format, ...) {
    char message[1024] = "samebits: ";
    const size_t used = span_of(message).length;
    va_list values;
    va_start(values, format);
    (void)vsnprintf(message + used, sizeof message - used, format, values);
    va_end(values);
    return ort->CreateStatus(code, message);
}

OrtStatus *out_of_memory(void) {
    return refusal(ORT_FAIL, "out of memory");
}

bool succeeded(OrtStatus *status) {
    const bool ok = status == NULL;
    ort->ReleaseStatus(status);
    return ok;
}

bool runtime_succeeded(named_call *named, OrtStatus *status) {
    if (status) {
        refuse_call(named, SB_BAD_VALUE, "%s", ort->GetErrorMessage(status));
    }
    return succeeded(status);
}

OrtStatus *failure_of(const named_call *named) {
    const bool bad_input =
        named->code == SB_BAD_VALUE || named->code == SB_BAD_TYPE || named->code == SB_CHECK_FAILED;
    return ort->CreateStatus(bad_input ? ORT_INVALID_ARGUMENT : ORT_FAIL, named->message);
}

DLDataType dtype_of(ONNXTensorElementDataType onnx_type) {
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
