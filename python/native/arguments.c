/* Turns a call's Python objects into scalars and tensors, and finds the place of its results. */
#include "call.h"

#include <fenv.h>

static bool is_array(PyObject *object) {
    return PyObject_TypeCheck(object, (PyTypeObject *)hooks.ndarray);
}

static bool is_numpy_scalar(PyObject *object) {
    return PyObject_TypeCheck(object, (PyTypeObject *)hooks.numpy_scalar);
}

static bool is_scalar(PyObject *object) {
    return PyFloat_Check(object) || PyLong_Check(object) || PyUnicode_Check(object) ||
           is_numpy_scalar(object);
}

/* Values that have no dtype or device of their own. An array is the quickest to rule out. */
static bool is_weak(PyObject *object) {
    return !is_array(object) && (PyList_Check(object) || PyTuple_Check(object) ||
                                 PyRange_Check(object) || is_scalar(object));
}

/* A seed or another library's generator cannot. */
static bool could_hold_words(PyObject *object) {
    return !is_scalar(object) &&
           (is_array(object) || PySequence_Check(object) ||
            PyObject_HasAttr(object, names.dlpack) || PyObject_HasAttr(object, names.array));
}

static bool read_integer(const call_state *state, int slot, PyObject *object, sb_value *value) {
    int overflow = 0;
    *value = sb_int_value(PyLong_AsLongLongAndOverflow(object, &overflow));
    if (!overflow) {
        return true;
    }
    value->kind = SB_UINT;
    value->as.unsigned_integer =
        state->op->form == SB_FORM_KEYS && !has_role(state, slot, SB_ROLE_COUNT)
            ? PyLong_AsUnsignedLongLongMask(object)
            : PyLong_AsUnsignedLongLong(object);
    if (PyErr_Occurred() && has_role(state, slot, SB_ROLE_PARAMETER) &&
        param_in(state, slot)->precision != SB_PRECISION_INT64) {
        PyErr_Clear();
        *value = sb_float_value(PyLong_AsDouble(object));
    }
    return !PyErr_Occurred();
}

PyObject *plain_number(PyObject *Py_UNUSED(module), PyObject *object) {
    if (!is_numpy_scalar(object)) {
        return Py_NewRef(object);
    }
    /* A host may have told the processor to read subnormals as zero. */
    fenv_t theirs;
    fegetenv(&theirs);
    fesetenv(FE_DFL_ENV);
    PyObject *number = PyObject_CallMethodObjArgs(object, names.item, NULL);
    fesetenv(&theirs);
    if (number && is_numpy_scalar(number) && PyObject_HasAttrString(number, "is_integer")) {
        Py_DECREF(number); /* a longdouble is its own item */
        return PyNumber_Float(object);
    }
    return number;
}

static bool read_scalar(call_state *state, int slot, PyObject *object) {
    sb_value *value = &state->values[slot];
    if (!PyFloat_Check(object) && is_numpy_scalar(object)) {
        object = state->made[slot] = plain_number(NULL, object);
        if (!object) {
            return false;
        }
    }
    if (PyLong_Check(object)) {
        return read_integer(state, slot, object, value);
    }
    if (PyUnicode_Check(object)) {
        Py_ssize_t length = 0;
        const char *text = PyUnicode_AsUTF8AndSize(object, &length);
        *value = sb_text_value(text, (size_t)length);
    } else {
        *value = sb_float_value(PyFloat_AsDouble(object));
    }
    return !PyErr_Occurred();
}

static bool hold_object(const call_state *state, held_tensor *tensor, PyObject *object,
                        PyObject *place, bool written) {
    if (state->vouched && place == state->place) {
        return hold_export(tensor, object);
    }
    if (Py_IS_TYPE(object, (PyTypeObject *)hooks.ndarray) && hold_plain_array(tensor, object)) {
        return true;
    }
    OWNED PyObject *exported = PyObject_CallMethodObjArgs(
        place, names.export, object, written ? Py_True : Py_False, state->place, NULL);
    return exported && hold_export(tensor, exported);
}

/* PyTorch's plain tensors are held before the other arguments are read. */
static bool is_held(const call_state *state, int slot) {
    return state->held >> slot & 1;
}

static bool hold(call_state *state, int slot, PyObject *object, PyObject *place, bool written) {
    held_tensor *tensor = &state->tensors[slot];
    if (!is_held(state, slot) && !hold_object(state, tensor, object, place, written)) {
        return blame(state->op->name, name_of(state, slot));
    }
    state->held |= 1U << slot;
    state->values[slot] = sb_tensor_value(&tensor->view);
    if (written && tensor->read_only) {
        PyErr_Format(PyExc_ValueError, "%s: %s is read-only; needs to be writable", state->op->name,
                     name_of(state, slot));
        return false;
    }
    return true;
}

bool adopt_tensor(call_state *state, int slot, PyObject *tensor) {
    state->made[slot] = tensor;
    return tensor && hold(state, slot, tensor, state->place, false);
}

void drop_tensor(call_state *state, int slot) {
    if (is_held(state, slot)) {
        release_tensor(&state->tensors[slot]);
    }
    state->held &= ~(1U << slot);
    state->values[slot].kind = SB_NONE;
    Py_CLEAR(state->made[slot]);
}

/* Whether an argument on the host is small by its nature, and so is copied to the device. */
static bool follows_device(const call_state *state, int slot) {
    PyObject *object = state->given[slot];
    return state->on_device &&
           (slot == SLOT_KEY || slot == SLOT_ORIGIN || has_role(state, slot, SB_ROLE_EDGES) ||
            has_role(state, slot, SB_ROLE_COLUMNS)) &&
           (is_array(object) || !PyObject_HasAttrString(object, "__dlpack__"));
}

static bool read_tensor(call_state *state, int slot, PyObject *place) {
    PyObject *object = state->given[slot];
    const bool weak = !is_held(state, slot) && is_weak(object);
    if (is_held(state, slot) || (!weak && !follows_device(state, slot))) {
        return hold(state, slot, object, place, is_written(slot));
    }
    OWNED PyObject *on_host =
        weak ? PyObject_CallFunction(hooks.array_of_list, "OsO", state->descriptor,
                                     name_of(state, slot), object)
             : Py_NewRef(object);
    PyObject *tensor = state->made[slot] =
        on_host && state->on_device
            ? PyObject_CallMethodObjArgs(state->place, names.upload, on_host, NULL)
            : Py_XNewRef(on_host);
    if (!tensor) {
        return blame(state->op->name, name_of(state, slot));
    }
    const bool held = hold(state, slot, tensor, state->on_device ? state->place : place, false);
    state->values[slot].flags = weak ? SB_WEAK : 0;
    return held;
}

/* A device outranks the host, and any framework outranks NumPy. */
static PyObject *find_place(call_state *state, PyObject *object) {
    if (is_array(object) || is_weak(object)) {
        return hooks.host;
    }
    if (state->vouched) {
        return state->place;
    }
    OWNED PyObject *place = PyObject_CallFunctionObjArgs(hooks.place_of, object, NULL);
    const bool on_device = place && is(PyObject_GetAttr(place, names.on_device), Py_True);
    if (place && !state->on_device && (on_device || state->place == hooks.host)) {
        state->place = place;
        state->on_device = on_device;
    }
    return place; /* which lives for ever */
}

static bool read_sizes(call_state *state, int slot) {
    int64_t *extents = state->sizes[slot - SLOT_PARAM];
    int32_t count = 0;
    const bool ok = read_extents(state, slot, extents, &count);
    state->values[slot] = sb_sizes_value(extents, (size_t)count);
    return ok;
}

/* Reads a key or a scalar at once. For a tensor it only sets `place`. */
static bool survey(call_state *state, int slot, PyObject **place) {
    PyObject *object = state->given[slot];
    const char *op = state->op->name;
    if (is_held(state, slot)) {
        *place = state->place;
        return true;
    }
    if (slot == SLOT_KEY && key_in(object)) {
        state->call.key = *key_in(object);
        return true;
    }
    if (slot == SLOT_KEY && !could_hold_words(object)) {
        return refuse_type(op, "key", object, "samebits.key(seed), or uint32 words [..., 4]");
    }
    if (is_written(slot) && (is_weak(object) || key_in(object))) {
        return refuse_type(op, name_of(state, slot), object, "a writable tensor");
    }
    if (has_role(state, slot, SB_ROLE_SIZES)) {
        return read_sizes(state, slot);
    }
    if (param_in(state, slot) && !has_role(state, slot, SB_ROLE_INPUT) && is_scalar(object)) {
        return read_scalar(state, slot, object) || blame(op, name_of(state, slot));
    }
    *place = find_place(state, object);
    return *place || blame(op, name_of(state, slot));
}

static bool read_dtype(call_state *state, PyObject *dtype) {
    PyObject *known = Py_XNewRef(PyDict_GetItem(hooks.known_types, dtype));
    OWNED PyObject *type = known ? known : PyObject_CallFunctionObjArgs(hooks.type_of, dtype, NULL);
    if (!type) {
        return blame(state->op->name, "dtype");
    }
    state->call.dtype = sb_describe_type((sb_type)PyLong_AsLong(type))->dtype;
    return true;
}

/* `_saved` asks for the saved outputs, and a tensor for the gradient sets the gradient's flag. */
static void ask_for_output(call_state *state, int slot) {
    const uint32_t flags = state->op->outputs[slot - SLOT_OUTPUT]->flags;
    if ((flags & SB_OUTPUT_SAVED) && state->given[SLOT_SAVED] == Py_True) {
        state->values[slot].flags = SB_WANTED;
    }
    const bool asks = (flags & SB_OUTPUT_GRADIENT) && state->given[slot];
    for (int flag = SLOT_PARAM; asks && param_in(state, flag); flag++) {
        if (has_role(state, flag, SB_ROLE_GRADIENT)) {
            state->values[flag] = sb_int_value(1);
        }
    }
}

/* The host, unless an adapter or the tensors themselves vouch for another place. */
static bool start_place(call_state *state) {
    PyObject *given = state->given[SLOT_PLACE];
    PyObject *vouched = given ? given : hold_untracked_tensors(state);
    while (!vouched && state->held) {
        drop_tensor(state, __builtin_ctz(state->held));
    }
    state->vouched = vouched != NULL;
    state->place = vouched ? vouched : hooks.host;
    state->on_device = vouched && is(PyObject_GetAttr(vouched, names.on_device), Py_True);
    return vouched || !PyErr_Occurred();
}

bool read_arguments(call_state *state) {
    if ((state->op->flags & SB_OP_KEYED) && !state->given[SLOT_KEY]) {
        PyErr_Format(PyExc_TypeError, "%s: key is missing", state->op->name);
        return false;
    }
    /* A tensor on a device is exported to the stream of the call's place, so that comes first. */
    PyObject *places[SLOT_SHAPE] = {NULL};
    if (!start_place(state)) {
        return false;
    }
    for (int slot = 0; slot < SLOT_SHAPE; slot++) {
        if (state->given[slot] && !survey(state, slot, &places[slot])) {
            return false;
        }
    }
    for (int slot = 0; slot < SLOT_SHAPE; slot++) {
        if (places[slot] && !read_tensor(state, slot, places[slot])) {
            return false;
        }
        PyObject *weak = places[slot] ? state->given[SLOT_WEAK] : NULL;
        if (weak && PyDict_GetItemString(weak, name_of(state, slot))) {
            state->values[slot].flags = SB_WEAK;
        }
    }
    sb_call *call = &state->call;
    call->struct_size = sizeof *call;
    call->args = &state->values[SLOT_PARAM];
    call->outputs = &state->values[SLOT_OUTPUT];
    call->keys = tensor_in(state, SLOT_KEY);
    call->status = tensor_in(state, SLOT_STATUS);
    while (state->op->params[call->arg_count]) {
        call->arg_count++;
    }
    while (state->op->outputs[call->output_count]) {
        ask_for_output(state, SLOT_OUTPUT + (int)call->output_count++);
    }
    return (!state->given[SLOT_DTYPE] || read_dtype(state, state->given[SLOT_DTYPE])) &&
           read_region(state);
}
