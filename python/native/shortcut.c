/* Runs a call of samebits.torch whose tensors are all plain and in one place. In Python, finding
 * that out costs as much as a small op does. torch/_eager.py has the rest. */
#include "call.h"

typedef PyObject *fast_function(PyObject *self, PyObject *const *args, Py_ssize_t count,
                                PyObject *keywords);

/* The items of `_Settings` in _eager.py. */
enum { NO_TENSORS, PLAIN_TENSORS, PLACES, HOST, IS_GRAD_ENABLED };

typedef struct {
    PyObject *settings;
    PyObject *place; /* borrowed; NULL until something gives one, None where no single one serves */
    bool requires_grad;
} survey;

/* Takes over the value, which may be NULL. */
static bool is_true(PyObject *value) {
    Py_XDECREF(value);
    return value == Py_True;
}

static void note_place(survey *found, PyObject *place) {
    found->place = !found->place || found->place == place ? place : Py_None;
}

/* Takes over the device, which may be NULL. */
static void note_device(survey *found, PyObject *device) {
    PyObject *places = PyTuple_GetItem(found->settings, PLACES);
    PyObject *place = device ? PyObject_GetItem(places, device) : NULL;
    note_place(found, place ? place : Py_None);
    Py_XDECREF(place); /* places live for ever */
    Py_XDECREF(device);
}

static void note_value(survey *found, PyObject *value) {
    PyObject *type = (PyObject *)Py_TYPE(value), *settings = found->settings;
    if (found->place == Py_None || PySet_Contains(PyTuple_GetItem(settings, NO_TENSORS), type)) {
        return;
    }
    if (!PySet_Contains(PyTuple_GetItem(settings, PLAIN_TENSORS), type) ||
        is_true(PyObject_CallMethodObjArgs(value, names.is_neg, NULL))) {
        found->place = Py_None;
        return;
    }
    found->requires_grad |= is_true(PyObject_GetAttr(value, names.requires_grad));
    if (is_true(PyObject_GetAttr(value, names.is_cpu))) {
        note_place(found, PyTuple_GetItem(settings, HOST));
    } else {
        note_device(found, PyObject_GetAttr(value, names.device));
    }
}

static PyObject *run_at(PyObject *function, PyObject *args, PyObject *keywords, PyObject *place) {
    PyObject *values[SLOT_COUNT], *name = NULL;
    const Py_ssize_t count = PyTuple_Size(args), named = PyDict_Size(keywords);
    PyObject *spelled = PyTuple_New(named + 1);
    if (!spelled) {
        return NULL;
    }
    for (Py_ssize_t i = 0; i < count; i++) {
        values[i] = PyTuple_GetItem(args, i);
    }
    for (Py_ssize_t i = 0, at = 0; PyDict_Next(keywords, &at, &name, &values[count + i]); i++) {
        PyTuple_SetItem(spelled, i, Py_NewRef(name));
    }
    PyTuple_SetItem(spelled, named, Py_NewRef(names.place));
    values[count + named] = place;
    fast_function *call = (fast_function *)(void (*)(void))PyCFunction_GetFunction(function);
    PyObject *result = call(PyCFunction_GetSelf(function), values, count, spelled);
    Py_DECREF(spelled);
    return result;
}

PyObject *try_shortcut(PyObject *Py_UNUSED(module), PyObject *const *given, Py_ssize_t count) {
    if (count != 6 || !PyTuple_Check(given[0]) || !PyCFunction_Check(given[1]) ||
        !PyTuple_Check(given[3]) || !PyDict_Check(given[4])) {
        PyErr_SetString(PyExc_TypeError, "try_shortcut needs the arguments that its stub lists");
        return NULL;
    }
    PyObject *settings = given[0], *function = given[1], *general = given[2], *args = given[3];
    PyObject *keywords = given[4], *device = given[5], *value = NULL;
    const bool fits = PyTuple_Size(args) + PyDict_Size(keywords) < SLOT_COUNT;
    survey found = {settings, fits ? NULL : Py_None, false};
    if (device != Py_None) {
        note_device(&found, Py_NewRef(device));
    }
    for (Py_ssize_t i = 0; i < PyTuple_Size(args); i++) {
        note_value(&found, PyTuple_GetItem(args, i));
    }
    for (Py_ssize_t at = 0; PyDict_Next(keywords, &at, NULL, &value);) {
        note_value(&found, value);
    }
    if (PyErr_Occurred()) {
        return NULL;
    }
    PyObject *place = found.place ? found.place : PyTuple_GetItem(settings, HOST);
    if (place == Py_None ||
        (found.requires_grad &&
         is_true(PyObject_CallNoArgs(PyTuple_GetItem(settings, IS_GRAD_ENABLED))))) {
        return PyObject_CallFunctionObjArgs(general, args, keywords, device, place, NULL);
    }
    return run_at(function, args, keywords, place);
}
