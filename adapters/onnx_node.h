/* One node of the domain ai.samebits, as docs/onnx.md defines it. */
#pragma once

#include "onnx_node_run.h"

OrtStatus *create_node(const char *op, const OrtKernelInfo *info, void **made);
/* Changes nothing in the node, so runs may share it. */
bool run_node(node_run *run, const void *node);
void destroy_node(void *node);
