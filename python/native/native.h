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
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Python's method tables hold every kind of function under one type. */
#define AS_METHOD(function) ((PyCFunction)(void (*)(void))(function))

/* Marks a variable that lets go of its reference, if it has one, at the end of its scope. */
#define OWNED __attribute__((cleanup(let_go)))
static inline void let_go(PyObject **object) {
    Py_XDECREF(*object);
}

/* Takes over the value, which may be NULL. */
static inline bool is(PyObject *value, PyObject *expected) {
    Py_XDECREF(value);
    return value == expected;
}

/* What depends on a framework is written in Python: see _registry.py. */
typedef struct {
    PyObject *ndarray, *numpy_scalar, *known_types, *type_of, *array_of_list, *host, *place_of;
    PyObject *needed_size;
} python_hooks;

/* Attribute names, interned once. */
/* clang-format off */
#define ATTRIBUTE_NAMES(X) \
    X(_current_level) X(dtype) X(export) X(finish) X(is_meta) X(is_neg) X(item) X(kept) \
    X(materialize_grads) X(on_device) X(refuse_tracked) X(replay) X(requires_grad) \
    X(saved_tensors) X(storage_offset) X(stream) X(to_save) X(upload) X(version)
/* clang-format on */
#define DECLARE_NAME(name) PyObject *name;
typedef struct {
    PyObject *array, *dlpack;
    ATTRIBUTE_NAMES(DECLARE_NAME)
} python_names;

/* objects.c */
extern sb_context *context;
extern python_hooks hooks;
extern python_names names;
extern PyObject *plans; /* a capsule of a kept_plan for each kind of call */
bool make_globals(void);
/* These two take over the tuple or dict, and the new part, which may be NULL. */
PyObject *with_item(PyObject *tuple, PyObject *item);
PyObject *with_entry(PyObject *dict, const char *name, PyObject *value);
/* None for NULL. */
PyObject *tuple_of_integers(const int64_t *integers, int count);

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

/* describe.c */
PyObject *describe_op(PyObject *module, PyObject *index);
PyObject *describe_backend(PyObject *module, PyObject *index);

/* key.c */
PyObject *make_key_type(void);
/* NULL, and no exception, where the object is no Key. */
const sb_key *key_in(PyObject *object);

/* autograd.c */
PyObject *node_forward(PyObject *module, PyObject *const *args, Py_ssize_t count);
PyObject *node_backward(PyObject *ctx, PyObject *arrived);

/* torch_tensors.c */
PyObject *set_torch_tensors(PyObject *module, PyObject *args);

/* shortcut.c */
PyObject *set_torch(PyObject *module, PyObject *args);
PyObject *try_shortcut(PyObject *module, PyObject *const *args, Py_ssize_t count,
                       PyObject *keywords);

/* function.c */
PyObject *slots_by_name(void);
PyObject *bind_op(PyObject *module, PyObject *const *args, Py_ssize_t count, PyObject *keywords);
PyObject *make_function(PyObject *module, PyObject *args);

/* trace.c */
/* The arguments by name, the region's lists or None, and the fields of an _axes.Description. */
PyObject *trace_op(PyObject *module, PyObject *const *args, Py_ssize_t count, PyObject *keywords);
