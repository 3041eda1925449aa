/* ONNX's own random ops and losses, as calls of ours. */
#pragma once

#include "onnx_draws.h"
#include "onnx_node_run.h"

/* The positions of Dropout's optional inputs. */
enum { RATIO = 1, TRAINING_MODE = 2 };

typedef struct {
    const char *name;
    /* The opsets that defined the forms which we know. A later form is left to the runtime. */
    int first_version, last_version;
    node_body *body;
    bool is_random;
    uint32_t host_inputs, host_outputs; /* a bit for each that is never on the GPU */
} standard_op;

/* Each list ends with an op without a name. The second has the nodes that the runtime puts between
 * the CPU and a GPU. Its own kernels for them leave a plugin's inputs on the CPU. */
extern const standard_op standard_ops[], copy_ops[];

OrtStatus *create_standard_node(const standard_op *op, const OrtKernelInfo *info,
                                session_draws *draws, void **made);
void destroy_standard_node(void *node);
