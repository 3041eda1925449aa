/* One node of the domain ai.samebits, as docs/onnx.md defines it. */
#pragma once

#include "onnx_attribute.h"

OrtStatus *create_node(const char *op, const OrtKernelInfo *info, void **made);
/* Changes nothing in the node, so runs may share it. */
OrtStatus *run_node(void *node, OrtKernelContext *run);
void destroy_node(void *node);
