/* Which nodes of a graph the provider takes. The runtime runs the others. */
#pragma once

#include "onnx_runtime.h"

OrtStatus *claim_nodes(OrtEp *provider, const OrtGraph *graph, OrtEpGraphSupportInfo *claims);
