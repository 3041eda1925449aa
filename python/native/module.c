/* The module, and the settings of its one context. */
#include "native.h"

static PyObject *none_or_raise(sb_code code) {
    return succeeded(code) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *set_hooks(PyObject *Py_UNUSED(module), PyObject *args) {
    python_hooks given;
    if (!PyArg_ParseTuple(args, "O!O!O!OOOOO", &PyType_Type, &given.ndarray, &PyType_Type,
                          &given.numpy_scalar, &PyDict_Type, &given.known_types, &given.type_of,
                          &given.array_of_list, &given.host, &given.place_of, &given.needed_size)) {
        return NULL;
    }
    Py_INCREF(args); /* keeps them all for the life of the process */
    hooks = given;
    return Py_NewRef(Py_None);
}

static PyObject *load_plugin(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *path = NULL;
    forget_plans();
    return PyArg_ParseTuple(args, "y:load_plugin", &path)
               ? none_or_raise(sb_load_plugin(context, path))
               : NULL;
}

static PyObject *set_threads(PyObject *Py_UNUSED(module), PyObject *args) {
    int threads = 0;
    if (!PyArg_ParseTuple(args, "i", &threads)) {
        blame("set_threads", "threads");
        return NULL;
    }
    return none_or_raise(sb_set_threads(context, threads));
}

static PyObject *set_isa(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *isa = NULL;
    forget_plans(); /* a plan holds its kernel */
    return PyArg_ParseTuple(args, "z:set_isa", &isa) ? none_or_raise(sb_set_isa(context, isa))
                                                     : NULL;
}

static bool add_type_names(PyObject *module) {
    PyObject *types = PyTuple_New(SB_TYPE_COUNT);
    bool ok = types != NULL;
    for (sb_type type = 0; ok && type < SB_TYPE_COUNT; type++) {
        PyObject *name = PyUnicode_FromString(sb_describe_type(type)->name);
        ok = name && PyTuple_SetItem(types, type, name) == 0;
    }
    ok = ok && PyModule_AddObjectRef(module, "TYPE_NAMES", types) == 0;
    Py_XDECREF(types);
    return ok;
}

/* NOLINTNEXTLINE(readability-identifier-naming): Python fixes this name */
__attribute__((visibility("default"))) PyObject *PyInit__native(void) {
    static PyMethodDef methods[] = {
        {"bind", AS_METHOD(bind_op), METH_FASTCALL | METH_KEYWORDS, NULL},
        {"describe_backend", describe_backend, METH_O, NULL},
        {"describe_op", describe_op, METH_O, NULL},
        {"load_plugin", load_plugin, METH_VARARGS, NULL},
        {"make_function", make_function, METH_VARARGS, NULL},
        {"plain_number", plain_number, METH_O, NULL},
        {"set_hooks", set_hooks, METH_VARARGS, NULL},
        {"set_isa", set_isa, METH_VARARGS, NULL},
        {"set_threads", set_threads, METH_VARARGS, NULL},
        {"set_torch", set_torch, METH_VARARGS, NULL},
        {"trace", AS_METHOD(trace_op), METH_FASTCALL | METH_KEYWORDS, NULL},
        {"try_shortcut", AS_METHOD(try_shortcut), METH_FASTCALL | METH_KEYWORDS, NULL},
        {NULL}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "samebits._native",
                                     "The bridge to libsamebits.", -1, methods};
    if (!intern_names() || (!context && !succeeded(sb_context_create(&context)))) {
        return NULL;
    }
    PyObject *module = PyModule_Create(&definition);
    if (module &&
        !(add_check_functions(module) && add_key_type(module) && add_autograd_methods(module) &&
          add_type_names(module) && add_slot_names(module) &&
          PyModule_AddIntConstant(module, "CONTEXT", (long)context) == 0 &&
          PyModule_AddStringConstant(module, "VERSION", sb_version()) == 0)) {
        Py_CLEAR(module);
    }
    return module;
}
