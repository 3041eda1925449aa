/* A DLTensor over a Python object's memory, and what keeps that memory alive. */
#pragma once

#include "native.h"

typedef struct {
    DLTensor view;
    bool read_only;
    int64_t shape[SB_MAX_RANK], strides[SB_MAX_RANK];
    Py_buffer buffer; /* held while buffer.obj is set */
    PyObject *owner;  /* else a capsule, or a tensor of PyTorch */
} held_tensor;

/* Holds an ndarray whose dtype and alignment let a kernel use it as it is. For any other, returns
 * false with no exception and holds nothing. */
bool hold_plain_array(held_tensor *tensor, PyObject *array);
/* Holds what Place.export returned: such an array, a DLPack capsule of either kind, or a tensor of
 * PyTorch. Holds nothing where it fails. */
bool hold_export(held_tensor *tensor, PyObject *exported);
void release_tensor(held_tensor *tensor);
/* PyTorch's current stream on the device of one of its tensors that has been held. */
bool current_torch_stream(DLDevice device, void **stream);
