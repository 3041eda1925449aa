/* Runs a call of samebits.torch without PyTorch's dispatcher, which costs more than a small op.
 * That is right while nothing watches PyTorch's ops, and all tensors are plain and on one device.
 */
#include "call.h"

/* See _shortcut.py, which gives them in this order. */
static struct {
    PyObject *tensor_type, *parameter_type, *watchers, *has_mode, *mode_matters, *places;
    PyObject *is_grad_enabled, *mark_changed, *record;
} torch;

PyObject *set_torch(PyObject *Py_UNUSED(module), PyObject *args) {
    const bool ok =
        PyArg_ParseTuple(args, "OOO!OOOOOO", &torch.tensor_type, &torch.parameter_type,
                         &PyTuple_Type, &torch.watchers, &torch.has_mode, &torch.mode_matters,
                         &torch.places, &torch.is_grad_enabled, &torch.mark_changed, &torch.record);
    Py_INCREF(args); /* keeps them all for the life of the process */
    return ok ? Py_NewRef(Py_None) : NULL;
}

/* Takes over the value, which may be NULL. */
static bool is(PyObject *value, PyObject *expected) {
    Py_XDECREF(value);
    return value == expected;
}

static bool is_watched(void) {
    for (Py_ssize_t i = PyTuple_Size(torch.watchers); i > 0; i -= 2) {
        PyObject *answer = PyObject_CallNoArgs(PyTuple_GetItem(torch.watchers, i - 2));
        if (!is(answer, PyTuple_GetItem(torch.watchers, i - 1))) {
            return true;
        }
    }
    return false;
}

/* Takes over the device, which may be NULL. False where it is meta, or the call has another. */
static bool agree_on_place(call_state *state, PyObject *device) {
    PyObject *place = device ? PyObject_GetItem(torch.places, device) : NULL;
    PyObject *earlier = state->given[SLOT_PLACE];
    state->given[SLOT_PLACE] = place;
    Py_XDECREF(place); /* places live for ever */
    Py_XDECREF(device);
    return place && place != Py_None && (!earlier || earlier == place);
}

/* DLPack would drop a lazy sign. It fails, and slowly, for a tensor on meta, a sparse one, and one
 * that only wraps another. */
static bool hold_if_plain(call_state *state, int slot) {
    PyObject *object = state->given[slot];
    const DLTensor *view = &state->tensors[slot].view;
    if (!is(PyObject_CallMethodObjArgs(object, names.is_neg, NULL), Py_False) ||
        !is(PyObject_GetAttr(object, names.is_meta), Py_False)) {
        return false;
    }
    if (!hold_export(&state->tensors[slot], object)) {
        PyErr_Clear();
        return false;
    }
    state->held |= 1U << slot;
    const int type = (int)view->device.device_type;
    return view->data && (type == kDLCPU || type == kDLCUDA) &&
           agree_on_place(state, type == kDLCPU ? Py_NewRef(Py_None)
                                                : PyLong_FromLong(view->device.device_id));
}

/* Whether the call can run here. Gives the slots whose tensors autograd tracks. */
static bool survey(call_state *state, uint32_t *tracked) {
    bool can_record = true;
    for (int slot = 0; slot < SLOT_SHAPE; slot++) {
        PyObject *object = state->given[slot], *type = object ? (PyObject *)Py_TYPE(object) : NULL;
        if (!object || has_role(state, slot, SB_ROLE_SIZES)) {
            continue;
        }
        can_record &= slot >= SLOT_PARAM;
        if (type == torch.tensor_type || type == torch.parameter_type) {
            if (!hold_if_plain(state, slot)) {
                return false;
            }
            *tracked |= (uint32_t)is(PyObject_GetAttr(object, names.requires_grad), Py_True)
                        << slot;
        } else if (PyList_Check(object) || PyTuple_Check(object)) {
            can_record = false;
        } else if (!PyLong_Check(object) && !PyUnicode_Check(object) && !key_in(object) &&
                   !PyFloat_Check(object)) {
            return false;
        }
    }
    *tracked = *tracked && is(PyObject_CallNoArgs(torch.is_grad_enabled), Py_True) ? *tracked : 0;
    PyObject *has_place = state->given[SLOT_PLACE] ? Py_True : Py_False;
    return !PyErr_Occurred() && (can_record || !*tracked) &&
           (is(PyObject_CallNoArgs(torch.has_mode), Py_False) ||
            is(PyObject_CallFunctionObjArgs(torch.mode_matters, has_place, NULL), Py_False));
}

/* So that autograd notices if it has saved the old values. */
static bool mark_changes(const call_state *state) {
    for (int slot = 0; slot < SLOT_SHAPE; slot++) {
        if (is_written(slot) && state->held >> slot & 1 &&
            !is(PyObject_CallFunctionObjArgs(torch.mark_changed, state->given[slot], NULL),
                Py_None)) {
            return false;
        }
    }
    return true;
}

/* Hands autograd the call by slot. A list of extents could change, so its copy goes instead. */
static PyObject *record(const call_state *state, uint32_t tracked) {
    PyObject *values = PyTuple_New(SLOT_CHECK);
    for (int slot = 0; values && slot < SLOT_CHECK; slot++) {
        PyObject *made = state->made[slot];
        PyObject *value =
            slot < SLOT_PARAM || (made && PyTuple_Check(made)) ? made : state->given[slot];
        PyTuple_SetItem(values, slot, Py_NewRef(value ? value : Py_None));
    }
    return PyObject_CallFunction(torch.record, "OOIN", state->descriptor, state->kept->nodes,
                                 tracked, values);
}

static PyObject *run_if_plain(call_state *state, PyObject *device) {
    uint32_t tracked = 0;
    if (is_watched() || (device != Py_None && !agree_on_place(state, Py_NewRef(device))) ||
        !survey(state, &tracked) ||
        (!state->given[SLOT_PLACE] && !agree_on_place(state, Py_NewRef(Py_None)))) {
        return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
    }
    state->given[SLOT_SAVED] = tracked ? Py_True : state->given[SLOT_SAVED];
    if (!mark_changes(state) || !read_arguments(state) || !read_region(state) || !run_call(state)) {
        return NULL;
    }
    return tracked ? record(state, tracked) : gather_results(state);
}

PyObject *try_shortcut(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count,
                       PyObject *keywords) {
    PyObject *self = count >= 2 && torch.record ? self_of(args[0]) : NULL;
    if (!self) {
        return PyErr_Format(PyExc_TypeError, "try_shortcut needs an op's function and a device");
    }
    call_state state;
    const bool bound = start_call(&state, self, args + 2, count - 2, keywords);
    PyObject *results = bound ? run_if_plain(&state, args[1]) : NULL;
    end_call(&state);
    return results;
}
