/* Holds PyTorch's plain tensors without running Python code, which costs as much as a launch. */
#include "call.h"

/* See _places.py, which gives them in this order. */
static struct {
    PyObject *tensor_type, *parameter_type, *place_at, *mark_changed, *forward_ad;
} torch;

PyObject *set_torch_tensors(PyObject *Py_UNUSED(module), PyObject *args) {
    const bool ok = PyArg_ParseTuple(args, "OOOOO", &torch.tensor_type, &torch.parameter_type,
                                     &torch.place_at, &torch.mark_changed, &torch.forward_ad);
    Py_INCREF(args); /* keeps them all for the life of the process */
    return ok ? Py_NewRef(Py_None) : NULL;
}

bool is_torch_tensor(PyObject *object) {
    const PyObject *type = (PyObject *)Py_TYPE(object);
    return type == torch.tensor_type || type == torch.parameter_type;
}

bool is_python_value(PyObject *object) {
    return PyLong_Check(object) || PyUnicode_Check(object) || key_in(object) ||
           PyFloat_Check(object);
}

bool has_forward_level(void) {
    OWNED PyObject *level = PyObject_GetAttr(torch.forward_ad, names._current_level);
    return !level || PyLong_AsLong(level) >= 0;
}

/* The CPU's comes first. Places live for ever. */
static PyObject *place_on(DLDevice device) {
    static PyObject *known[256];
    const size_t index = device.device_type == kDLCPU ? 0 : 1 + (size_t)device.device_id;
    if ((device.device_type != kDLCPU && device.device_type != kDLCUDA) ||
        index >= Py_ARRAY_LENGTH(known)) {
        return NULL;
    }
    if (!known[index]) {
        known[index] = PyObject_CallFunction(torch.place_at, "i", (int)index - 1);
    }
    return known[index];
}

/* DLPack would drop a lazy sign. It fails for a tensor on meta, a sparse one, and one that only
 * wraps another. */
PyObject *hold_plain_tensor(call_state *state, int slot) {
    PyObject *object = state->given[slot];
    const DLTensor *view = &state->tensors[slot].view;
    if (!is(PyObject_CallMethodObjArgs(object, names.is_neg, NULL), Py_False)) {
        return NULL;
    }
    if (!hold_export(&state->tensors[slot], object)) {
        PyErr_Clear();
        return NULL;
    }
    state->held |= 1U << slot;
    return view->data ? place_on(view->device) : NULL;
}

bool mark_changes(const call_state *state) {
    bool ok = true;
    for (uint32_t rest = state->held; ok && rest; rest &= rest - 1) {
        const int slot = __builtin_ctz(rest);
        if (is_written(slot)) {
            OWNED PyObject *tensors = PyTuple_Pack(1, state->given[slot]);
            ok = tensors &&
                 is(PyObject_CallFunctionObjArgs(torch.mark_changed, tensors, NULL), Py_None);
        }
    }
    return ok;
}

PyObject *hold_untracked_tensors(call_state *state) {
    PyObject *place = NULL;
    for (int slot = 0; slot < SLOT_SHAPE; slot++) {
        PyObject *object = state->given[slot];
        if (!object || (!is_torch_tensor(object) && is_python_value(object))) {
            continue;
        }
        const bool untracked = is_torch_tensor(object) && !has_role(state, slot, SB_ROLE_SIZES) &&
                               is(PyObject_GetAttr(object, names.requires_grad), Py_False);
        PyObject *own = untracked ? hold_plain_tensor(state, slot) : NULL;
        if (!own || (place && own != place)) {
            return NULL;
        }
        place = own;
    }
    return place && !has_forward_level() && mark_changes(state) ? place : NULL;
}
