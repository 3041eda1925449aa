/* The module, and the settings and late errors of its one context. */
#include "native.h"

#include <unistd.h>

static PyObject *none_or_raise(sb_code code) {
    return succeeded(code) ? Py_NewRef(Py_None) : NULL;
}

/* A plan holds its kernel, and has a workspace for so many threads. */
static PyObject *after_setting(sb_code code) {
    PyDict_Clear(plans);
    return none_or_raise(code);
}

static PyObject *set_hooks(PyObject *Py_UNUSED(module), PyObject *args) {
    Py_INCREF(args); /* keeps them all for the life of the process */
    return PyArg_ParseTuple(args, "O!O!O!OOOOO", &PyType_Type, &hooks.ndarray, &PyType_Type,
                            &hooks.numpy_scalar, &PyDict_Type, &hooks.known_types, &hooks.type_of,
                            &hooks.array_of_list, &hooks.host, &hooks.place_of, &hooks.needed_size)
               ? Py_NewRef(Py_None)
               : NULL;
}

static PyObject *load_plugin(PyObject *Py_UNUSED(module), PyObject *bytes) {
    const char *path = NULL;
    return PyArg_Parse(bytes, "y", &path) ? after_setting(sb_load_plugin(context, path)) : NULL;
}

static PyObject *set_threads(PyObject *Py_UNUSED(module), PyObject *args) {
    int threads = 0;
    if (!PyArg_ParseTuple(args, "i", &threads)) {
        blame("set_threads", "threads");
        return NULL;
    }
    return after_setting(sb_set_threads(context, threads));
}

static PyObject *set_isa(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *isa = NULL;
    return PyArg_ParseTuple(args, "z:set_isa", &isa) ? after_setting(sb_set_isa(context, isa))
                                                     : NULL;
}

static PyObject *raise_late_errors(PyObject *Py_UNUSED(module), PyObject *wait) {
    PyThreadState *thread = PyEval_SaveThread();
    const sb_code code = wait == Py_True ? sb_synchronize(context) : sb_poll_checks(context);
    PyEval_RestoreThread(thread);
    return none_or_raise(code);
}

static void exit_with_failure(void) {
    (void)fflush(NULL);
    _exit(EXIT_FAILURE);
}

/* Python ignores an error in its own exit handlers. This one runs when Python has shut down. */
static PyObject *fail_at_exit(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
    return atexit(exit_with_failure) == 0 ? Py_NewRef(Py_None) : PyErr_NoMemory();
}

static PyObject *type_names(void) {
    PyObject *tuple = PyTuple_New(0);
    for (sb_type type = 0; tuple && type < SB_TYPE_COUNT; type++) {
        tuple = with_item(tuple, PyUnicode_FromString(sb_describe_type(type)->name));
    }
    return tuple;
}

/* NOLINTNEXTLINE(readability-identifier-naming): Python fixes this name */
__attribute__((visibility("default"))) PyObject *PyInit__native(void) {
    static PyMethodDef methods[] = {
        {"bind", AS_METHOD(bind_op), METH_FASTCALL | METH_KEYWORDS, NULL},
        {"describe_backend", describe_backend, METH_O, NULL},
        {"describe_op", describe_op, METH_O, NULL},
        {"fail_at_exit", fail_at_exit, METH_NOARGS, NULL},
        {"forward", AS_METHOD(node_forward), METH_FASTCALL, NULL},
        {"load_plugin", load_plugin, METH_O, NULL},
        {"make_function", make_function, METH_VARARGS, NULL},
        {"plain_number", plain_number, METH_O, NULL},
        {"raise_late_errors", raise_late_errors, METH_O, NULL},
        {"set_hooks", set_hooks, METH_VARARGS, NULL},
        {"set_isa", set_isa, METH_VARARGS, NULL},
        {"set_threads", set_threads, METH_VARARGS, NULL},
        {"set_torch", set_torch, METH_VARARGS, NULL},
        {"set_torch_tensors", set_torch_tensors, METH_VARARGS, NULL},
        {"trace", AS_METHOD(trace_op), METH_FASTCALL | METH_KEYWORDS, NULL},
        {"try_shortcut", AS_METHOD(try_shortcut), METH_FASTCALL | METH_KEYWORDS, NULL},
        {NULL}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "samebits._native",
                                     "The bridge to libsamebits.", -1, methods};
    static PyMethodDef backward = {"backward", node_backward, METH_VARARGS}; /* of any object */
    if (!context && !(make_globals() && succeeded(sb_context_create(&context)))) {
        return NULL;
    }
    OWNED PyObject *constants =
        Py_BuildValue("{sNsNsNsNslss}", "KeyBase", make_key_type(), "backward",
                      PyDescr_NewMethod(&PyBaseObject_Type, &backward), "TYPE_NAMES", type_names(),
                      "SLOTS", slots_by_name(), "CONTEXT", (long)context, "VERSION", sb_version());
    OWNED PyObject *module = constants ? PyModule_Create(&definition) : NULL;
    return module && PyDict_Update(PyModule_GetDict(module), constants) == 0 ? Py_NewRef(module)
                                                                             : NULL;
}
