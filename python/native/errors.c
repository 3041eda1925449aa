/* Turns failures into Python exceptions. */
#include "native.h"

bool succeeded(sb_code code) {
    if (code != SB_OK) {
        PyErr_Format(code == SB_BAD_VALUE || code == SB_CHECK_FAILED ? PyExc_ValueError
                     : code == SB_BAD_TYPE                           ? PyExc_TypeError
                     : code == SB_NO_MEMORY                          ? PyExc_MemoryError
                                                                     : PyExc_RuntimeError,
                     "%s", sb_last_error());
    }
    return code == SB_OK;
}

static PyObject *take_exception(void) {
    OWNED PyObject *type = NULL, *traceback = NULL;
    PyObject *value = NULL;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    if (traceback) {
        PyException_SetTraceback(value, traceback);
    }
    return value;
}

bool blame(const char *op, const char *argument) {
    if (!PyErr_ExceptionMatches(PyExc_Exception) || PyErr_ExceptionMatches(PyExc_MemoryError)) {
        return false;
    }
    PyObject *kind = PyErr_ExceptionMatches(PyExc_TypeError) ? PyExc_TypeError : PyExc_ValueError;
    PyObject *cause = take_exception();
    PyErr_Format(kind, "%s: %s: %S", op, argument, cause);
    OWNED PyObject *error = take_exception();
    PyException_SetCause(error, cause);
    PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    return false;
}

bool refuse_type(const char *op, const char *argument, PyObject *object, const char *needs) {
    OWNED PyObject *type = PyType_GetName(Py_TYPE(object));
    if (type) {
        PyErr_Format(PyExc_TypeError, "%s: %s has type %U; needs %s", op, argument, type, needs);
    }
    return false;
}
