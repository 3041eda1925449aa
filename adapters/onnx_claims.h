/* Which nodes of a graph the provider takes. The runtime runs the others. */
#pragma once

#include "onnx_runtime.h"

/* Sets `reads_masks` if the graph uses the mask of a Dropout, and otherwise leaves it alone. */
OrtStatus *claim_nodes(const OrtGraph *graph, OrtEpGraphSupportInfo *claims, bool *reads_masks);
