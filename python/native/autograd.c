/* The two methods of autograd's node for a call. torch/_autograd.py says what they get. */
#include "call.h"

/* The call has run already, so this only hands the node its parts. */
PyObject *node_forward(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    if (count < 2 || !PyTuple_Check(args[1]) || PyTuple_Size(args[1]) != 3) {
        return PyErr_Format(PyExc_TypeError, "forward needs a context and a call");
    }
    const bool ok = PyObject_SetAttr(args[0], names.kept, PyTuple_GetItem(args[1], 0)) == 0 &&
                    PyObject_SetAttr(args[0], names.to_save, PyTuple_GetItem(args[1], 1)) == 0 &&
                    PyObject_SetAttr(args[0], names.materialize_grads, Py_False) == 0;
    return ok ? Py_NewRef(PyTuple_GetItem(args[1], 2)) : NULL;
}

/* The gradient, or None if the call is not plain. Each step is a slot, a source and an index. */
static PyObject *replay(PyObject *plan, PyObject *kept, PyObject *saved, PyObject *arrived) {
    enum { FUNCTION, STEPS, FIXED };
    PyObject *sources[] = {kept, saved, arrived, PyTuple_GetItem(plan, FIXED)};
    const char *steps = PyBytes_AsString(PyTuple_GetItem(plan, STEPS));
    PyObject *function = PyTuple_GetItem(plan, FUNCTION);
    SCOPED call_state state;
    const bool started = start_call(&state, &function, 1, 1, NULL);
    for (Py_ssize_t i = PyBytes_Size(PyTuple_GetItem(plan, STEPS)) - 3; i >= 0; i -= 3) {
        state.given[(int)steps[i]] = PyTuple_GetItem(sources[(int)steps[i + 1]], steps[i + 2]);
    }
    return started ? run_if_plain(&state, Py_None, false) : NULL;
}

PyObject *node_backward(PyObject *ctx, PyObject *arrived) {
    OWNED PyObject *kept = PyObject_GetAttr(ctx, names.kept);
    PyObject *node = kept ? PyTuple_GetItem(kept, 0) : NULL;
    OWNED PyObject *saved = node ? PyObject_GetAttr(ctx, names.saved_tensors) : NULL;
    OWNED PyObject *plan = saved ? PyObject_GetAttr(node, names.replay) : NULL;
    if (plan && plan != Py_None && PyTuple_GetItem(arrived, 0) != Py_None) {
        OWNED PyObject *gradient = replay(plan, kept, saved, arrived);
        if (gradient != Py_None) {
            return gradient ? PyTuple_Pack(2, Py_None, gradient) : NULL;
        }
    }
    return plan ? PyObject_CallMethod(node, "pull_back", "OOO", kept, saved, arrived) : NULL;
}
