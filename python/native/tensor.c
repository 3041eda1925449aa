#include "tensor.h"

/* PyTorch's table of DLPack functions, once one of its tensors has been seen. It lives for ever. */
static const DLPackExchangeAPI *torch_api;

static void hold_nothing(held_tensor *tensor) {
    tensor->buffer.obj = tensor->owner = NULL;
}

void release_tensor(held_tensor *tensor) {
    if (tensor->buffer.obj) {
        PyBuffer_Release(&tensor->buffer);
    }
    if (tensor->owner) {
        /* A producer's deleter may run Python code, which must not see our exception. */
        PyObject *type = NULL, *value = NULL, *traceback = NULL;
        PyErr_Fetch(&type, &value, &traceback);
        Py_DECREF(tensor->owner);
        PyErr_Restore(type, value, traceback);
    }
    hold_nothing(tensor);
}

/* The buffer protocol has no format for bfloat16, so the type comes from the array's dtype. */
static sb_type type_of_array(PyObject *array) {
    OWNED PyObject *dtype = PyObject_GetAttr(array, names.dtype);
    PyObject *known = dtype ? PyDict_GetItem(hooks.known_types, dtype) : NULL;
    return known ? (sb_type)PyLong_AsLong(known) : SB_TYPE_COUNT;
}

bool hold_plain_array(held_tensor *tensor, PyObject *array) {
    Py_buffer *buffer = &tensor->buffer;
    const sb_type type = type_of_array(array);
    hold_nothing(tensor);
    if (type == SB_TYPE_COUNT || PyObject_GetBuffer(array, buffer, PyBUF_STRIDES) != 0) {
        PyErr_Clear();
        return false;
    }
    uintptr_t offsets = (uintptr_t)buffer->buf;
    for (int axis = 0; axis < buffer->ndim && axis < SB_MAX_RANK; axis++) {
        tensor->shape[axis] = buffer->shape[axis];
        tensor->strides[axis] = buffer->strides[axis] / buffer->itemsize;
        offsets |= buffer->shape[axis] > 1 ? (uintptr_t)buffer->strides[axis] : 0;
    }
    if (buffer->ndim > SB_MAX_RANK ||
        (buffer->len > 0 && offsets & (uintptr_t)(buffer->itemsize - 1))) {
        release_tensor(tensor);
        return false;
    }
    tensor->read_only = buffer->readonly;
    tensor->view = (DLTensor){.data = buffer->buf,
                              .device = {kDLCPU, 0},
                              .ndim = buffer->ndim,
                              .dtype = sb_describe_type(type)->dtype,
                              .shape = tensor->shape,
                              .strides = tensor->strides};
    return true;
}

/* The producer's shape and strides may change while the GIL is released, so they are copied. */
static bool copy_view(held_tensor *tensor, const DLTensor *view, bool read_only) {
    if (view->ndim < 0 || view->ndim > SB_MAX_RANK) {
        PyErr_Format(PyExc_ValueError, "got rank %d; needs at most %d", view->ndim, SB_MAX_RANK);
        return false;
    }
    for (int axis = 0; axis < view->ndim; axis++) {
        tensor->shape[axis] = view->shape[axis];
        tensor->strides[axis] = view->strides ? view->strides[axis] : 0;
    }
    tensor->read_only = read_only;
    tensor->view = *view;
    tensor->view.shape = tensor->shape;
    tensor->view.strides = view->strides ? tensor->strides : NULL;
    return true;
}

static bool is_our_version(DLPackVersion version) {
    if (version.major != DLPACK_MAJOR_VERSION) {
        PyErr_Format(PyExc_TypeError, "got DLPack %u; needs DLPack %d", version.major,
                     DLPACK_MAJOR_VERSION);
    }
    return version.major == DLPACK_MAJOR_VERSION;
}

/* The capsule keeps its name, so that its own destructor calls the producer's deleter. */
static bool read_capsule(held_tensor *tensor, PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, "dltensor_versioned")) {
        const DLManagedTensorVersioned *managed =
            PyCapsule_GetPointer(capsule, "dltensor_versioned");
        /* What is written to a copy would be lost, so a copy counts as read-only. */
        const uint64_t unwritable = DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED;
        return is_our_version(managed->version) &&
               copy_view(tensor, &managed->dl_tensor, managed->flags & unwritable);
    }
    const DLManagedTensor *legacy = PyCapsule_GetPointer(capsule, "dltensor");
    return legacy && copy_view(tensor, &legacy->dl_tensor, false);
}

static bool find_torch_api(PyObject *tensor) {
    OWNED PyObject *capsule = PyObject_GetAttrString(tensor, "__dlpack_c_exchange_api__");
    const DLPackExchangeAPI *api =
        capsule ? PyCapsule_GetPointer(capsule, "dlpack_exchange_api") : NULL;
    torch_api = api && is_our_version(api->header.version) ? api : NULL;
    return torch_api != NULL;
}

static bool read_torch_tensor(held_tensor *tensor, PyObject *object) {
    DLTensor view;
    if ((!torch_api && !find_torch_api(object)) ||
        torch_api->dltensor_from_py_object_no_sync(object, &view) != 0) {
        return false;
    }
    /* A view of a tensor without memory has the address NULL plus its offset. No offset is as
     * large as most addresses, which saves the question. */
    const uint64_t address = (uintptr_t)view.data + view.byte_offset;
    if (address < UINT64_C(1) << 46) {
        OWNED PyObject *offset = PyObject_CallMethodObjArgs(object, names.storage_offset, NULL);
        if (!offset) {
            return false;
        }
        view.data = address == PyLong_AsSize_t(offset) * (view.dtype.bits / 8) ? NULL : view.data;
    }
    return copy_view(tensor, &view, false);
}

bool current_torch_stream(DLDevice device, void **stream) {
    return torch_api->current_work_stream(device.device_type, device.device_id, stream) == 0;
}

bool hold_export(held_tensor *tensor, PyObject *exported) {
    if (Py_IS_TYPE(exported, (PyTypeObject *)hooks.ndarray)) {
        if (hold_plain_array(tensor, exported)) {
            return true;
        }
        PyErr_Format(PyExc_ValueError, "needs an aligned array of rank at most %d", SB_MAX_RANK);
        return false;
    }
    hold_nothing(tensor);
    const bool held = PyCapsule_CheckExact(exported) ? read_capsule(tensor, exported)
                                                     : read_torch_tensor(tensor, exported);
    tensor->owner = held ? Py_NewRef(exported) : NULL;
    return held;
}
