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
typedef struct OrtDataTransferImpl OrtDataTransferImpl;
typedef struct OrtEp OrtEp;
typedef struct OrtEpApi OrtEpApi;
typedef struct OrtEpDevice OrtEpDevice;
typedef struct OrtEpFactory OrtEpFactory;
typedef struct OrtEpGraphSupportInfo OrtEpGraphSupportInfo;
typedef struct OrtGraph OrtGraph;
typedef struct OrtHardwareDevice OrtHardwareDevice;
typedef struct OrtKernelContext OrtKernelContext;
typedef struct OrtKernelDef OrtKernelDef;
typedef struct OrtKernelDefBuilder OrtKernelDefBuilder;
typedef struct OrtKernelImpl OrtKernelImpl;
typedef struct OrtKernelInfo OrtKernelInfo;
typedef struct OrtKernelRegistry OrtKernelRegistry;
typedef struct OrtKeyValuePairs OrtKeyValuePairs;
typedef struct OrtLogger OrtLogger;
typedef struct OrtMemoryDevice OrtMemoryDevice;
typedef struct OrtMemoryInfo OrtMemoryInfo;
typedef struct OrtNode OrtNode;
typedef struct OrtRunOptions OrtRunOptions;
typedef struct OrtSessionOptions OrtSessionOptions;
typedef struct OrtStatus OrtStatus;
typedef struct OrtSyncStream OrtSyncStream;
typedef struct OrtTensorTypeAndShapeInfo OrtTensorTypeAndShapeInfo;
typedef struct OrtTypeInfo OrtTypeInfo;
typedef struct OrtValue OrtValue;
typedef struct OrtValueInfo OrtValueInfo;

typedef enum { ORT_FAIL = 1, ORT_INVALID_ARGUMENT = 2 } OrtErrorCode;
typedef enum {
    OrtMemTypeCPUInput = -2,
    OrtMemTypeCPUOutput = -1,
    OrtMemTypeDefault = 0
} OrtMemType;
typedef enum { INPUT_OUTPUT_VARIADIC = 2 } OrtCustomOpInputOutputCharacteristic;
typedef enum { OrtDeviceAllocator = 0 } OrtAllocatorType;
typedef enum { OrtDeviceMemoryType_DEFAULT = 0 } OrtDeviceMemoryType;
typedef enum { OrtHardwareDeviceType_CPU = 0 } OrtHardwareDeviceType;
typedef enum {
    OrtMemoryInfoDeviceType_CPU = 0,
    OrtMemoryInfoDeviceType_GPU = 1
} OrtMemoryInfoDeviceType;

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
        ORT_ENTRY(50, OrtStatus *, IsTensor, const OrtValue *, int *);
        ORT_ENTRY(51, OrtStatus *, GetTensorMutableData, OrtValue *, void **);
        ORT_ENTRY(55, OrtStatus *, CastTypeInfoToTensorInfo, const OrtTypeInfo *,
                  const OrtTensorTypeAndShapeInfo **);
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
        ORT_ENTRY(193, OrtStatus *, KernelContext_GetGPUComputeStream, const OrtKernelContext *,
                  void **);
        ORT_ENTRY(230, OrtStatus *, KernelInfo_GetInputCount, const OrtKernelInfo *, size_t *);
        ORT_ENTRY(233, OrtStatus *, KernelInfo_GetOutputName, const OrtKernelInfo *, size_t, char *,
                  size_t *);
        ORT_ENTRY(244, OrtStatus *, KernelInfo_GetNodeName, const OrtKernelInfo *, char *,
                  size_t *);
        ORT_ENTRY(290, OrtStatus *, GetValueInfoTypeInfo, const OrtValueInfo *,
                  const OrtTypeInfo **);
        ORT_ENTRY(295, void, CreateKeyValuePairs, OrtKeyValuePairs **);
        ORT_ENTRY(296, void, AddKeyValuePair, OrtKeyValuePairs *, const char *, const char *);
        ORT_ENTRY(297, const char *, GetKeyValue, const OrtKeyValuePairs *, const char *);
        ORT_ENTRY(300, void, ReleaseKeyValuePairs, OrtKeyValuePairs *);
        ORT_ENTRY(307, OrtHardwareDeviceType, HardwareDevice_Type, const OrtHardwareDevice *);
        ORT_ENTRY(317, const OrtEpApi *, GetEpApi, void);
        ORT_ENTRY(318, OrtStatus *, GetTensorSizeInBytes, const OrtValue *, size_t *);
        ORT_ENTRY(320, OrtStatus *, CreateMemoryInfo_V2, const char *, OrtMemoryInfoDeviceType,
                  uint32_t, int32_t, OrtDeviceMemoryType, size_t, OrtAllocatorType,
                  OrtMemoryInfo **);
        ORT_ENTRY(324, OrtStatus *, ValueInfo_GetValueNumConsumers, const OrtValueInfo *, size_t *);
        ORT_ENTRY(326, OrtStatus *, ValueInfo_GetInitializerValue, const OrtValueInfo *,
                  const OrtValue **);
        ORT_ENTRY(330, OrtStatus *, ValueInfo_IsGraphOutput, const OrtValueInfo *, bool *);
        ORT_ENTRY(331, OrtStatus *, ValueInfo_IsConstantInitializer, const OrtValueInfo *, bool *);
        ORT_ENTRY(344, OrtStatus *, Graph_GetNumNodes, const OrtGraph *, size_t *);
        ORT_ENTRY(345, OrtStatus *, Graph_GetNodes, const OrtGraph *, const OrtNode **, size_t);
        ORT_ENTRY(350, OrtStatus *, Node_GetOperatorType, const OrtNode *, const char **);
        ORT_ENTRY(353, OrtStatus *, Node_GetNumInputs, const OrtNode *, size_t *);
        ORT_ENTRY(354, OrtStatus *, Node_GetInputs, const OrtNode *, const OrtValueInfo **, size_t);
        ORT_ENTRY(356, OrtStatus *, Node_GetOutputs, const OrtNode *, const OrtValueInfo **,
                  size_t);
        ORT_ENTRY(373, const char *, GetRunConfigEntry, const OrtRunOptions *, const char *);
        ORT_ENTRY(378, OrtStatus *, GetTensorData, const OrtValue *, const void **);
        ORT_ENTRY(379, OrtStatus *, GetSessionOptionsConfigEntries, const OrtSessionOptions *,
                  OrtKeyValuePairs **);
        ORT_ENTRY(384, void *, SyncStream_GetHandle, OrtSyncStream *);
    };
};

typedef OrtStatus *(*OrtKernelCreateFunc)(void *, const OrtKernelInfo *, OrtKernelImpl **);

struct OrtEpApi {
    union {
        ORT_ENTRY(0, OrtStatus *, CreateEpDevice, OrtEpFactory *, const OrtHardwareDevice *,
                  const OrtKeyValuePairs *, const OrtKeyValuePairs *, OrtEpDevice **);
        ORT_ENTRY(3, OrtStatus *, EpGraphSupportInfo_AddSingleNode, OrtEpGraphSupportInfo *,
                  const OrtNode *);
        ORT_ENTRY(5, OrtStatus *, EpDevice_AddAllocatorInfo, OrtEpDevice *, const OrtMemoryInfo *);
        ORT_ENTRY(6, const OrtMemoryDevice *, MemoryInfo_GetMemoryDevice, const OrtMemoryInfo *);
        ORT_ENTRY(7, const OrtMemoryDevice *, Value_GetMemoryDevice, const OrtValue *);
        ORT_ENTRY(8, bool, MemoryDevice_AreEqual, const OrtMemoryDevice *, const OrtMemoryDevice *);
        ORT_ENTRY(9, OrtMemoryInfoDeviceType, MemoryDevice_GetDeviceType, const OrtMemoryDevice *);
        ORT_ENTRY(18, OrtStatus *, CreateKernelRegistry, OrtKernelRegistry **);
        ORT_ENTRY(19, void, ReleaseKernelRegistry, OrtKernelRegistry *);
        ORT_ENTRY(20, OrtStatus *, KernelRegistry_AddKernel, OrtKernelRegistry *,
                  const OrtKernelDef *, OrtKernelCreateFunc, void *);
        ORT_ENTRY(21, OrtStatus *, CreateKernelDefBuilder, OrtKernelDefBuilder **);
        ORT_ENTRY(22, void, ReleaseKernelDefBuilder, OrtKernelDefBuilder *);
        ORT_ENTRY(23, OrtStatus *, KernelDefBuilder_SetOperatorType, OrtKernelDefBuilder *,
                  const char *);
        ORT_ENTRY(24, OrtStatus *, KernelDefBuilder_SetDomain, OrtKernelDefBuilder *, const char *);
        ORT_ENTRY(25, OrtStatus *, KernelDefBuilder_SetSinceVersion, OrtKernelDefBuilder *, int,
                  int);
        ORT_ENTRY(26, OrtStatus *, KernelDefBuilder_SetExecutionProvider, OrtKernelDefBuilder *,
                  const char *);
        ORT_ENTRY(27, OrtStatus *, KernelDefBuilder_SetInputMemType, OrtKernelDefBuilder *, size_t,
                  OrtMemType);
        ORT_ENTRY(28, OrtStatus *, KernelDefBuilder_SetOutputMemType, OrtKernelDefBuilder *, size_t,
                  OrtMemType);
        ORT_ENTRY(32, OrtStatus *, KernelDefBuilder_Build, OrtKernelDefBuilder *, OrtKernelDef **);
        ORT_ENTRY(33, void, ReleaseKernelDef, OrtKernelDef *);
        ORT_ENTRY(41, OrtStatus *, EpGraphSupportInfo_LookUpKernel, OrtEpGraphSupportInfo *,
                  const OrtNode *, const OrtKernelDef **);
        ORT_ENTRY(43, OrtStatus *, KernelInfo_GetEp, const OrtKernelInfo *, const OrtEp **);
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

struct OrtEpFactory {
    uint32_t ort_version_supported;
    const char *(*GetName)(const OrtEpFactory *);
    const char *(*GetVendor)(const OrtEpFactory *);
    OrtStatus *(*GetSupportedDevices)(OrtEpFactory *, const OrtHardwareDevice *const *, size_t,
                                      OrtEpDevice **, size_t, size_t *);
    OrtStatus *(*CreateEp)(OrtEpFactory *, const OrtHardwareDevice *const *,
                           const OrtKeyValuePairs *const *, size_t, const OrtSessionOptions *,
                           const OrtLogger *, OrtEp **);
    void (*ReleaseEp)(OrtEpFactory *, OrtEp *);
    uint32_t (*GetVendorId)(const OrtEpFactory *);
    const char *(*GetVersion)(const OrtEpFactory *);
    void *unused_1;
    OrtStatus *(*CreateAllocator)(OrtEpFactory *, const OrtMemoryInfo *, const OrtKeyValuePairs *,
                                  OrtAllocator **);
    void (*ReleaseAllocator)(OrtEpFactory *, OrtAllocator *);
    OrtStatus *(*CreateDataTransfer)(OrtEpFactory *, OrtDataTransferImpl **);
    bool (*IsStreamAware)(const OrtEpFactory *);
    void *unused_2[3];
    OrtStatus *(*GetNumCustomOpDomains)(OrtEpFactory *, size_t *);
    OrtStatus *(*GetCustomOpDomains)(OrtEpFactory *, OrtCustomOpDomain **, size_t);
};

struct OrtEp {
    uint32_t ort_version_supported;
    const char *(*GetName)(const OrtEp *);
    OrtStatus *(*GetCapability)(OrtEp *, const OrtGraph *, OrtEpGraphSupportInfo *);
    void *unused_1[5];
    OrtStatus *(*OnRunStart)(OrtEp *, const OrtRunOptions *);
    OrtStatus *(*OnRunEnd)(OrtEp *, const OrtRunOptions *, bool);
    void *unused_2[3];
    OrtStatus *(*GetKernelRegistry)(OrtEp *, const OrtKernelRegistry **);
    OrtStatus *(*IsConcurrentRunSupported)(OrtEp *, bool *);
};

struct OrtKernelImpl {
    uint32_t ort_version_supported;
    uint32_t flags;
    OrtStatus *(*Compute)(OrtKernelImpl *, OrtKernelContext *);
    void (*Release)(OrtKernelImpl *);
    void *unused[2];
};

struct OrtAllocator {
    uint32_t version;
    void *(*Alloc)(OrtAllocator *, size_t);
    void (*Free)(OrtAllocator *, void *);
    const OrtMemoryInfo *(*Info)(const OrtAllocator *);
    void *unused[2];
    void *(*AllocOnStream)(OrtAllocator *, size_t, OrtSyncStream *);
};

struct OrtDataTransferImpl {
    uint32_t ort_version_supported;
    void (*Release)(OrtDataTransferImpl *);
    bool (*CanCopy)(const OrtDataTransferImpl *, const OrtMemoryDevice *, const OrtMemoryDevice *);
    OrtStatus *(*CopyTensors)(OrtDataTransferImpl *, const OrtValue **, OrtValue **,
                              OrtSyncStream **, size_t);
};
