/* The ONNX Runtime that loaded us: its functions, its errors and its element types. */
#pragma once

#include "named_call.h"
#include "onnx_api.h"

/* Release 1.N serves every version of the API up to N. A provider can register kernels from 1.24.
 * It could only fuse nodes before, and 1.23 fails where two graphs of a model have such nodes. */
enum { CUSTOM_OP_API = 17, PROVIDER_API = 24 };

extern const OrtApi *ort;

/* Sets `ort`, and makes sure that there is an adapter_context. */
OrtStatus *join_runtime(const OrtApiBase *base, uint32_t api_version);

__attribute__((format(printf, 2, 3))) OrtStatus *refusal(OrtErrorCode code, const char *format,
                                                         ...);
OrtStatus *out_of_memory(void);
OrtStatus *failure_of(const named_call *named);

/* These two release the status. The second gives its message to the call. */
bool succeeded(OrtStatus *status);
bool runtime_succeeded(named_call *named, OrtStatus *status);

/* All zeros for a type that we do not have. */
DLDataType dtype_of(ONNXTensorElementDataType onnx_type);
