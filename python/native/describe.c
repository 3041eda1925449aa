/* Copies descriptors into tuples, in the order of the fields in _descriptors.py. */
#include "native.h"

#include <samebits/descriptor.h>

/* The items of a list that ends with NULL, each converted. */
static PyObject *tuple_of(const void *const *items, PyObject *(*convert)(const void *)) {
    Py_ssize_t count = 0;
    while (items && items[count]) {
        count++;
    }
    PyObject *tuple = PyTuple_New(count);
    for (Py_ssize_t i = 0; tuple && i < count; i++) {
        PyObject *item = convert(items[i]);
        if (!item || PyTuple_SetItem(tuple, i, item) != 0) {
            Py_CLEAR(tuple);
        }
    }
    return tuple;
}

static PyObject *convert_text(const void *item) {
    return PyUnicode_DecodeUTF8(item, (Py_ssize_t)strlen(item), "replace");
}

static PyObject *convert_texts(const char *const *texts) {
    return tuple_of((const void *const *)texts, convert_text);
}

/* A call of a backward op, with a binding for each argument that is not left out. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static PyObject *convert_backward(const sb_op *op, const sb_backward *call) {
    const sb_op *callee = call->op ? op : NULL;
    if (call->op && strcmp(call->op, SB_SELF) != 0) {
        sb_find_op(context, call->op, 1, &callee);
    }
    PyObject *bindings = PyList_New(0);
    for (int i = 0; bindings && callee && callee->params[i]; i++) {
        const sb_binding each = sb_binding_of(op, call, callee->params[i]->name);
        PyObject *value = each.kind == SB_BIND_RESULT ? convert_backward(op, each.call)
                          : each.kind == SB_BIND_EXTENT
                              ? Py_BuildValue("si", each.name, (int)each.number)
                          : each.kind == SB_BIND_NUMBER ? PyFloat_FromDouble(each.number)
                                                        : Py_BuildValue("z", each.name);
        PyObject *item = Py_BuildValue("sIN", each.param, each.kind, value);
        if (!item || (each.kind != SB_BIND_NOTHING && PyList_Append(bindings, item) != 0)) {
            Py_CLEAR(bindings);
        }
        Py_XDECREF(item);
    }
    return Py_BuildValue("zINIzNNN", callee ? callee->name : call->op, callee ? callee->version : 1,
                         bindings, call->output, call->unless,
                         call->otherwise ? convert_backward(op, call->otherwise)
                                         : Py_NewRef(Py_None),
                         PyBool_FromLong(call->keeps_type),
                         PyBool_FromLong(callee && (callee->flags & SB_OP_KEYED)));
}

/* For each parameter, that or None. */
static PyObject *convert_backwards(const sb_op *op) {
    PyObject *list = PyList_New(0);
    for (const sb_param *const *param = op->params; list && *param; param++) {
        const sb_backward *call = (*param)->backward;
        PyObject *item = call ? convert_backward(op, call) : Py_NewRef(Py_None);
        if (!item || PyList_Append(list, item) != 0) {
            Py_CLEAR(list);
        }
        Py_XDECREF(item);
    }
    return list;
}

static PyObject *convert_param(const void *item) {
    const sb_param *param = item;
    const sb_example example = sb_example_of(param);
    return Py_BuildValue("ssIIIdzNz(ddIzI)IN", param->name, param->summary, param->role,
                         param->precision, param->flags, param->default_value, param->domain.needs,
                         convert_texts(param->choices), param->axes, example.low, example.high,
                         example.sets, example.axes, example.kind, param->types,
                         PyBool_FromLong(sb_is_option(param)));
}

static PyObject *convert_output(const void *item) {
    const sb_output *output = item;
    return Py_BuildValue("szIz", output->name, output->axes, output->flags, output->when);
}

/* None past the last. */
PyObject *describe_op(PyObject *Py_UNUSED(module), PyObject *index) {
    const sb_op *op = sb_get_op(context, PyLong_AsSize_t(index));
    if (!op) {
        return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
    }
    return Py_BuildValue("sIsIIIINNzN", op->name, op->version, op->summary, op->form, op->flags,
                         op->types, op->default_type,
                         tuple_of((const void *const *)op->params, convert_param),
                         tuple_of((const void *const *)op->outputs, convert_output), op->needs,
                         convert_backwards(op));
}

/* None past the last. */
PyObject *describe_backend(PyObject *Py_UNUSED(module), PyObject *index) {
    const size_t number = PyLong_AsSize_t(index);
    if (PyErr_Occurred()) {
        return NULL;
    }
    sb_backend_info info = {sizeof info};
    PyThreadState *thread = PyEval_SaveThread(); /* starting a driver can take seconds */
    const sb_code code = sb_get_backend(context, number, &info);
    PyEval_RestoreThread(thread);
    if (code != SB_OK) {
        return Py_NewRef(Py_None);
    }
    return Py_BuildValue("NNzNN", convert_text(info.name), PyBool_FromLong(info.available),
                         info.isa, convert_texts(info.isa_list), convert_text(info.detail));
}
