/* Bad values that come to light after their call has returned. */
#include "native.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static PyObject *raise_late_errors(PyObject *Py_UNUSED(module), PyObject *wait) {
    PyThreadState *thread = PyEval_SaveThread();
    const sb_code code = wait == Py_True ? sb_synchronize(context) : sb_poll_checks(context);
    PyEval_RestoreThread(thread);
    return succeeded(code) ? Py_NewRef(Py_None) : NULL;
}

static void exit_with_failure(void) {
    (void)fflush(NULL);
    _exit(EXIT_FAILURE);
}

/* Python ignores an error in its own exit handlers. This one runs when Python has shut down. */
static PyObject *fail_at_exit(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
    return atexit(exit_with_failure) == 0 ? Py_NewRef(Py_None) : PyErr_NoMemory();
}

bool add_check_functions(PyObject *module) {
    static PyMethodDef methods[] = {{"fail_at_exit", fail_at_exit, METH_NOARGS, NULL},
                                    {"raise_late_errors", raise_late_errors, METH_O, NULL},
                                    {NULL}};
    return PyModule_AddFunctions(module, methods) == 0;
}
