/* The part of ONNX Runtime's C interface that we use. PyPI's wheel has no headers, so we declare it
 * ourselves. Its tables and structs only grow at their ends. A struct that we fill in has its size
 * of release 1.24. tests/python/test_onnx_api.py compares all of this with the runtime's own
 * header. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct OrtAllocator OrtAllocator;
typedef struct OrtApi OrtApi;
typedef struct OrtApiBase OrtApiBase;
typedef struct OrtCustomOp OrtCustomOp;
typedef struct OrtCustomOpDomain OrtCustomOpDomain;
typedef struct OrtKernelContext OrtKernelContext;
typedef struct OrtKernelInfo OrtKernelInfo;
typedef struct OrtSessionOptions OrtSessionOptions;
typedef struct OrtStatus OrtStatus;
typedef struct OrtTensorTypeAndShapeInfo OrtTensorTypeAndShapeInfo;
typedef struct OrtValue OrtValue;

typedef enum { ORT_FAIL = 1, ORT_INVALID_ARGUMENT = 2 } OrtErrorCode;
typedef enum { OrtMemTypeCPUInput = -2, OrtMemTypeDefault = 0 } OrtMemType;
typedef enum { INPUT_OUTPUT_VARIADIC = 2 } OrtCustomOpInputOutputCharacteristic;

typedef enum {
    ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED = 0,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT = 1,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8 = 2,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8 = 3,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16 = 4,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16 = 5,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32 = 6,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64 = 7,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL = 9,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16 = 10,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE = 11,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32 = 12,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64 = 13,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16 = 16
} ONNXTensorElementDataType;

/* In a union, this declares the function pointer at one position of a table. */
#define ORT_ENTRY(position, result, name, ...)                                                     \
    struct {                                                                                       \
        void *before_##name[position];                                                             \
        result (*name)(__VA_ARGS__);                                                               \
    }

struct OrtApiBase {
    const OrtApi *(*GetApi)(uint32_t);
};

struct OrtApi {
    union {
        ORT_ENTRY(0, OrtStatus *, CreateStatus, OrtErrorCode, const char *);
        ORT_ENTRY(2, const char *, GetErrorMessage, const OrtStatus *);
        ORT_ENTRY(26, OrtStatus *, CreateCustomOpDomain, const char *, OrtCustomOpDomain **);
        ORT_ENTRY(27, OrtStatus *, CustomOpDomain_Add, OrtCustomOpDomain *, const OrtCustomOp *);
        ORT_ENTRY(28, OrtStatus *, AddCustomOpDomain, OrtSessionOptions *, OrtCustomOpDomain *);
        ORT_ENTRY(51, OrtStatus *, GetTensorMutableData, OrtValue *, void **);
        ORT_ENTRY(60, OrtStatus *, GetTensorElementType, const OrtTensorTypeAndShapeInfo *,
                  ONNXTensorElementDataType *);
        ORT_ENTRY(61, OrtStatus *, GetDimensionsCount, const OrtTensorTypeAndShapeInfo *, size_t *);
        ORT_ENTRY(62, OrtStatus *, GetDimensions, const OrtTensorTypeAndShapeInfo *, int64_t *,
                  size_t);
        ORT_ENTRY(65, OrtStatus *, GetTensorTypeAndShape, const OrtValue *,
                  OrtTensorTypeAndShapeInfo **);
        ORT_ENTRY(85, OrtStatus *, KernelInfoGetAttribute_float, const OrtKernelInfo *,
                  const char *, float *);
        ORT_ENTRY(86, OrtStatus *, KernelInfoGetAttribute_int64, const OrtKernelInfo *,
                  const char *, int64_t *);
        ORT_ENTRY(87, OrtStatus *, KernelInfoGetAttribute_string, const OrtKernelInfo *,
                  const char *, char *, size_t *);
        ORT_ENTRY(89, OrtStatus *, KernelContext_GetOutputCount, const OrtKernelContext *,
                  size_t *);
        ORT_ENTRY(90, OrtStatus *, KernelContext_GetInput, const OrtKernelContext *, size_t,
                  const OrtValue **);
        ORT_ENTRY(91, OrtStatus *, KernelContext_GetOutput, OrtKernelContext *, size_t,
                  const int64_t *, size_t, OrtValue **);
        ORT_ENTRY(93, void, ReleaseStatus, OrtStatus *);
        ORT_ENTRY(99, void, ReleaseTensorTypeAndShapeInfo, OrtTensorTypeAndShapeInfo *);
        ORT_ENTRY(101, void, ReleaseCustomOpDomain, OrtCustomOpDomain *);
        ORT_ENTRY(162, OrtStatus *, KernelInfoGetAttributeArray_float, const OrtKernelInfo *,
                  const char *, float *, size_t *);
        ORT_ENTRY(163, OrtStatus *, KernelInfoGetAttributeArray_int64, const OrtKernelInfo *,
                  const char *, int64_t *, size_t *);
        ORT_ENTRY(230, OrtStatus *, KernelInfo_GetInputCount, const OrtKernelInfo *, size_t *);
    };
};

struct OrtCustomOp {
    uint32_t version;
    void *unused_1;
    const char *(*GetName)(const OrtCustomOp *);
    const char *(*GetExecutionProviderType)(const OrtCustomOp *);
    ONNXTensorElementDataType (*GetInputType)(const OrtCustomOp *, size_t);
    size_t (*GetInputTypeCount)(const OrtCustomOp *);
    ONNXTensorElementDataType (*GetOutputType)(const OrtCustomOp *, size_t);
    size_t (*GetOutputTypeCount)(const OrtCustomOp *);
    void *unused_2;
    void (*KernelDestroy)(void *);
    OrtCustomOpInputOutputCharacteristic (*GetInputCharacteristic)(const OrtCustomOp *, size_t);
    OrtCustomOpInputOutputCharacteristic (*GetOutputCharacteristic)(const OrtCustomOp *, size_t);
    OrtMemType (*GetInputMemoryType)(const OrtCustomOp *, size_t);
    int (*GetVariadicInputMinArity)(const OrtCustomOp *);
    int (*GetVariadicInputHomogeneity)(const OrtCustomOp *);
    int (*GetVariadicOutputMinArity)(const OrtCustomOp *);
    int (*GetVariadicOutputHomogeneity)(const OrtCustomOp *);
    OrtStatus *(*CreateKernelV2)(const OrtCustomOp *, const OrtApi *, const OrtKernelInfo *,
                                 void **);
    OrtStatus *(*KernelComputeV2)(void *, OrtKernelContext *);
    void *unused_3[7];
};
