/* One execution of a node: its tensors, and the library's calls over them, on the CPU or a GPU.
 *
 * A function that returns bool gives false with the cause in `named`. */
#pragma once

#include "onnx_cuda.h"

/* Beside the parameters there are a key, an origin, a dtype and the four lists of a region. */
enum { MAX_ARGUMENTS = SB_MAX_PARAMS + 7 };

typedef struct {
    named_call named;
    OrtKernelContext *context;
    cuda_gpu *gpu; /* NULL on the CPU */
    void *stream;
    /* The node's one temporary tensor, and the output, if any, that it is rounded to. */
    DLTensor scratch, rounded;
    /* Room for the shape of each tensor, and for a copy of each input that holds sizes. */
    size_t list_count;
    int64_t lists[2 * MAX_ARGUMENTS + SB_MAX_OUTPUTS][SB_MAX_RANK];
} node_run;

typedef bool node_body(node_run *run, const void *node);

OrtStatus *execute(node_body *body, const void *node, OrtKernelContext *context, cuda_gpu *gpu);

/* An input or output that the node leaves out is all zeros. */
bool get_input(node_run *run, size_t position, DLTensor *tensor);
bool get_output(node_run *run, size_t position, int rank, const int64_t *shape, DLTensor *tensor);

static inline bool is_given(const DLTensor *tensor) {
    return tensor->shape != NULL;
}

size_t element_count(const DLTensor *tensor);
/* Makes an int64 input of rank 0, or a short list of them, readable. Others are left as they are.
 */
bool bring_sizes_to_host(node_run *run, DLTensor *tensor);
/* Allocates `scratch`, with the shape of another tensor. */
bool make_scratch(node_run *run, const DLTensor *like, sb_type type);
/* Has the call make its first result in float32, which finish_call then rounds to `output`. */
bool set_rounded_output(node_run *run, const DLTensor *output);

/* Runs the call in `named`. A bad value fails this very node, on a GPU too. */
bool finish_call(node_run *run, sb_check check);
/* Converts one float tensor to another on the same device. It replaces the call in `named`. */
bool convert_floats(node_run *run, const DLTensor *from, const DLTensor *to);
