/* Offers every op as a type of node, with a kernel for ONNX Runtime's own CPU provider. */
#pragma once

#include "onnx_runtime.h"

#define OWN_DOMAIN "ai.samebits"

/* The domain holds the ops that the context has now, and is never freed. */
OrtStatus *get_domain(OrtCustomOpDomain **domain);
/* All versions of an op are one type of node. Whether the op at `index` is the first of its name.
 */
bool is_first_version(sb_context *context, size_t index);
