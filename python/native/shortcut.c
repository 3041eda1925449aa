/* Runs a call of samebits.torch without PyTorch's dispatcher, which costs more than a small op.
 * That is right while nothing watches PyTorch's ops, and all tensors are plain and on one device.
 */
#include "call.h"

/* See _shortcut.py, which gives them in this order. */
static struct {
    PyObject *watchers, *has_mode, *mode_matters, *places, *is_grad_enabled, *plan_recording;
} torch;

PyObject *set_torch(PyObject *Py_UNUSED(module), PyObject *args) {
    const bool ok = PyArg_ParseTuple(args, "O!OOOOO", &PyTuple_Type, &torch.watchers,
                                     &torch.has_mode, &torch.mode_matters, &torch.places,
                                     &torch.is_grad_enabled, &torch.plan_recording);
    Py_INCREF(args); /* keeps them all for the life of the process */
    return ok ? Py_NewRef(Py_None) : NULL;
}

static bool is_watched(void) {
    for (Py_ssize_t i = PyTuple_Size(torch.watchers); i > 0; i -= 2) {
        PyObject *answer = PyObject_CallNoArgs(PyTuple_GetItem(torch.watchers, i - 2));
        if (!is(answer, PyTuple_GetItem(torch.watchers, i - 1))) {
            return true;
        }
    }
    return has_forward_level();
}

/* False where there is no place, as on meta, or the call has another. */
static bool agree_on_place(call_state *state, PyObject *place) {
    PyObject *earlier = state->given[SLOT_PLACE];
    state->given[SLOT_PLACE] = place;
    return place && place != Py_None && (!earlier || earlier == place);
}

/* The device is None for the CPU. */
static bool agree_on_device(call_state *state, PyObject *device) {
    OWNED PyObject *place = PyObject_GetItem(torch.places, device); /* which lives for ever */
    return agree_on_place(state, place);
}

/* Whether the call can run here. Gives the slots whose tensors autograd tracks. */
static bool survey(call_state *state, uint32_t *tracked) {
    bool can_record = true;
    for (int slot = 0; slot < SLOT_SHAPE; slot++) {
        PyObject *object = state->given[slot];
        if (!object || has_role(state, slot, SB_ROLE_SIZES)) {
            continue;
        }
        can_record &= slot >= SLOT_PARAM;
        if (is_torch_tensor(object)) {
            /* DLPack would be slow to refuse a tensor on meta. */
            if (!is(PyObject_GetAttr(object, names.is_meta), Py_False) ||
                !agree_on_place(state, hold_plain_tensor(state, slot))) {
                return false;
            }
            *tracked |= (uint32_t)is(PyObject_GetAttr(object, names.requires_grad), Py_True)
                        << slot;
        } else if (PyList_Check(object) || PyTuple_Check(object)) {
            can_record = false;
        } else if (!is_python_value(object)) {
            return false;
        }
    }
    *tracked = *tracked && is(PyObject_CallNoArgs(torch.is_grad_enabled), Py_True) ? *tracked : 0;
    PyObject *has_place = state->given[SLOT_PLACE] ? Py_True : Py_False;
    return !PyErr_Occurred() && (can_record || !*tracked) &&
           (is(PyObject_CallNoArgs(torch.has_mode), Py_False) ||
            is(PyObject_CallFunctionObjArgs(torch.mode_matters, has_place, NULL), Py_False));
}

/* The objects in some slots, or else in all, after `first` if there is one. A list of extents could
 * change, so its copy goes instead. */
static PyObject *gather(const call_state *state, PyObject *first, PyObject *slots) {
    const char *listed = slots ? PyBytes_AsString(slots) : NULL;
    const Py_ssize_t count = slots ? PyBytes_Size(slots) : SLOT_WORKSPACE, start = first != NULL;
    PyObject *tuple = PyTuple_New(start + count);
    for (Py_ssize_t i = -start; tuple && i < count; i++) {
        const int slot = i < 0 ? 0 : listed ? listed[i] : (int)i;
        PyObject *made = state->made[slot], *given = state->given[slot];
        PyObject *object = i < 0 ? first : made && (!given || PyTuple_Check(made)) ? made : given;
        PyTuple_SetItem(tuple, start + i, Py_NewRef(object ? object : Py_None));
    }
    return tuple;
}

/* What plan_recording says of calls with this plan and these tracked slots. */
static PyObject *recording_of(const call_state *state, uint32_t tracked) {
    OWNED PyObject *key = PyLong_FromUnsignedLong(tracked);
    PyObject *known = key ? PyDict_GetItem(state->kept->recordings, key) : NULL;
    if (known || !key) {
        return Py_XNewRef(known);
    }
    OWNED PyObject *made = PyObject_CallFunction(torch.plan_recording, "ON", state->descriptor,
                                                 gather(state, NULL, NULL));
    return made && PyDict_SetItem(state->kept->recordings, key, made) == 0 ? Py_NewRef(made) : NULL;
}

/* As `record` in _autograd.py. */
static PyObject *record(const call_state *state, uint32_t tracked) {
    enum { APPLY, NODE, CONSTANTS, SAVED, OUTPUTS, INPUTS };
    OWNED PyObject *plan = recording_of(state, tracked);
    if (!plan) {
        return NULL;
    }
    OWNED PyObject *call = Py_BuildValue(
        "NNN", gather(state, PyTuple_GetItem(plan, NODE), PyTuple_GetItem(plan, CONSTANTS)),
        gather(state, NULL, PyTuple_GetItem(plan, SAVED)),
        gather(state, NULL, PyTuple_GetItem(plan, OUTPUTS)));
    OWNED PyObject *args = call ? gather(state, call, PyTuple_GetItem(plan, INPUTS)) : NULL;
    OWNED PyObject *results = args ? PyObject_CallObject(PyTuple_GetItem(plan, APPLY), args) : NULL;
    return Py_XNewRef(results && PyTuple_Size(results) == 1 ? PyTuple_GetItem(results, 0)
                                                            : results);
}

PyObject *run_if_plain(call_state *state, PyObject *device, bool may_record) {
    /* A backward pass that makes a graph needs it even if it reads no tracked tensor. */
    uint32_t tracked = !may_record;
    if (!torch.watchers || is_watched() || (device != Py_None && !agree_on_device(state, device)) ||
        !survey(state, &tracked) || (tracked && !may_record) ||
        (!state->given[SLOT_PLACE] && !agree_on_device(state, Py_None))) {
        return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
    }
    state->given[SLOT_SAVED] = tracked ? Py_True : state->given[SLOT_SAVED];
    if (!mark_changes(state) || !read_arguments(state) || !run_call(state)) {
        return NULL;
    }
    return tracked ? record(state, tracked) : gather_results(state);
}

PyObject *try_shortcut(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count,
                       PyObject *keywords) {
    SCOPED call_state state;
    return start_call(&state, args, 2, count, keywords) ? run_if_plain(&state, args[1], true)
                                                        : NULL;
}
