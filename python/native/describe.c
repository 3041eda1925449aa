/* Copies descriptors into tuples, in the order of the fields in _descriptors.py. */
#include "native.h"

#include <samebits/descriptor.h>

static PyObject *convert_text(const char *text) {
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

static PyObject *convert_texts(const char *const *texts) {
    PyObject *tuple = PyTuple_New(0);
    for (int i = 0; tuple && texts && texts[i]; i++) {
        tuple = with_item(tuple, convert_text(texts[i]));
    }
    return tuple;
}

/* A call of a backward op, with a binding for each argument that is not left out; or None. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static PyObject *convert_backward(const sb_op *op, const sb_backward *call) {
    if (!call) {
        return Py_NewRef(Py_None);
    }
    const sb_op *callee = call->op ? op : NULL;
    if (call->op && strcmp(call->op, SB_SELF) != 0) {
        sb_find_op(context, call->op, 1, &callee);
    }
    PyObject *bindings = PyTuple_New(0);
    for (int i = 0; bindings && callee && callee->params[i]; i++) {
        const sb_binding each = sb_binding_of(op, call, callee->params[i]->name);
        OWNED PyObject *value = each.kind == SB_BIND_RESULT ? convert_backward(op, each.call)
                                : each.kind == SB_BIND_EXTENT
                                    ? Py_BuildValue("si", each.name, (int)each.number)
                                : each.kind == SB_BIND_NUMBER ? PyFloat_FromDouble(each.number)
                                                              : Py_BuildValue("z", each.name);
        if (!value || each.kind != SB_BIND_NOTHING) {
            bindings = with_item(bindings, Py_BuildValue("sIO", each.param, each.kind, value));
        }
    }
    return Py_BuildValue("zINIzNNN", callee ? callee->name : call->op, callee ? callee->version : 1,
                         bindings, call->output, call->unless,
                         convert_backward(op, call->otherwise), PyBool_FromLong(call->keeps_type),
                         PyBool_FromLong(callee && (callee->flags & SB_OP_KEYED)));
}

static PyObject *convert_param(const sb_param *param) {
    const sb_example example = sb_example_of(param);
    return Py_BuildValue("ssIIIdzNz(ddIzI)IN", param->name, param->summary, param->role,
                         param->precision, param->flags, param->default_value, param->domain.needs,
                         convert_texts(param->choices), param->axes, example.low, example.high,
                         example.sets, example.axes, example.kind, param->types,
                         PyBool_FromLong(sb_is_option(param)));
}

/* None past the last. */
PyObject *describe_op(PyObject *Py_UNUSED(module), PyObject *index) {
    const sb_op *op = sb_get_op(context, PyLong_AsSize_t(index));
    if (!op) {
        return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
    }
    PyObject *params = PyTuple_New(0), *backwards = PyTuple_New(0), *outputs = PyTuple_New(0);
    for (int i = 0; params && backwards && op->params[i]; i++) {
        params = with_item(params, convert_param(op->params[i]));
        backwards = with_item(backwards, convert_backward(op, op->params[i]->backward));
    }
    for (int i = 0; outputs && op->outputs[i]; i++) {
        const sb_output *each = op->outputs[i];
        outputs = with_item(outputs,
                            Py_BuildValue("szIz", each->name, each->axes, each->flags, each->when));
    }
    return Py_BuildValue("sIsIIIINNzN", op->name, op->version, op->summary, op->form, op->flags,
                         op->types, op->default_type, params, outputs, op->needs, backwards);
}

/* None past the last. */
PyObject *describe_backend(PyObject *Py_UNUSED(module), PyObject *index) {
    const size_t number = PyLong_AsSize_t(index);
    sb_backend_info info = {sizeof info};
    PyThreadState *thread = PyEval_SaveThread(); /* starting a driver can take seconds */
    const sb_code code = sb_get_backend(context, number, &info);
    PyEval_RestoreThread(thread);
    if (code != SB_OK) {
        return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
    }
    return Py_BuildValue("NNzNN", convert_text(info.name), PyBool_FromLong(info.available),
                         info.isa, convert_texts(info.isa_list), convert_text(info.detail));
}
