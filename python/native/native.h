/* What the files of the extension samebits._native share.
 *
 * A function that returns bool or a pointer gives false or NULL with a Python exception set. */
#pragma once

/* The first release whose stable ABI has the buffer protocol. */
#define Py_LIMITED_API 0x030B0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

/* From 3.12 these take no reference, which an extension that runs on 3.11 must. */
#undef Py_RETURN_NONE
#undef Py_RETURN_TRUE
#undef Py_RETURN_FALSE
#undef Py_RETURN_NOTIMPLEMENTED

#include <samebits/samebits.h>
#include <samebits/types.h>
#include <string.h>

/* Python's method tables hold every kind of function under one type. */
#define AS_METHOD(function) ((PyCFunction)(void (*)(void))(function))

/* What depends on a framework is written in Python: see _registry.py. */
typedef struct {
    PyObject *ndarray, *numpy_scalar, *known_types, *type_of, *array_of_list, *host, *place_of;
    PyObject *needed_size;
} python_hooks;

/* Attribute names, interned once. */
/* clang-format off */
#define ATTRIBUTE_NAMES(X) \
    X(dtype) X(export) X(finish) X(is_meta) X(is_neg) X(item) X(kept) X(materialize_grads) \
    X(on_device) X(refuse_tracked) X(replay) X(requires_grad) X(saved_tensors) X(storage_offset) \
    X(stream) X(to_save) X(upload) X(version)
/* clang-format on */
#define DECLARE_NAME(name) PyObject *name;
typedef struct {
    PyObject *array, *dlpack;
    ATTRIBUTE_NAMES(DECLARE_NAME)
} python_names;

/* globals.c */
extern sb_context *context;
extern python_hooks hooks;
extern python_names names;
bool intern_names(void);

/* errors.c */
/* Raises the library's last error, unless the code is SB_OK. */
bool succeeded(sb_code code);
/* Puts the op and the argument before the pending exception's message. Returns false. */
bool blame(const char *op, const char *argument);
/* Raises a TypeError that names the object's type. Returns false. */
bool refuse_type(const char *op, const char *argument, PyObject *object, const char *needs);

/* arguments.c */
/* Python's own number for one of NumPy's, exactly. Any other object stays as it is. */
PyObject *plain_number(PyObject *module, PyObject *object);

/* checks.c */
bool add_check_functions(PyObject *module);

/* describe.c */
PyObject *describe_op(PyObject *module, PyObject *index);
PyObject *describe_backend(PyObject *module, PyObject *index);

/* key.c */
bool add_key_type(PyObject *module);
/* NULL, and no exception, where the object is no Key. */
const sb_key *key_in(PyObject *object);

/* autograd.c */
bool add_autograd_methods(PyObject *module);

/* plans.c */
void forget_plans(void);

/* shortcut.c */
PyObject *set_torch(PyObject *module, PyObject *args);
PyObject *try_shortcut(PyObject *module, PyObject *const *args, Py_ssize_t count,
                       PyObject *keywords);

/* function.c */
bool add_slot_names(PyObject *module);
PyObject *bind_op(PyObject *module, PyObject *const *args, Py_ssize_t count, PyObject *keywords);
PyObject *make_function(PyObject *module, PyObject *args);
PyObject *trace_op(PyObject *module, PyObject *const *args, Py_ssize_t count, PyObject *keywords);
