/* The objects that live as long as the process, and how tuples and dicts are built. */
#include "native.h"

sb_context *context;
python_hooks hooks;
python_names names;
PyObject *plans;

#define INTERN(name) &&(names.name = PyUnicode_InternFromString(#name))

bool make_globals(void) {
    return (plans = PyDict_New()) && (names.array = PyUnicode_InternFromString("__array__")) &&
           (names.dlpack = PyUnicode_InternFromString("__dlpack__")) ATTRIBUTE_NAMES(INTERN);
}

PyObject *with_item(PyObject *tuple, PyObject *item) {
    OWNED PyObject *earlier = tuple;
    OWNED PyObject *last = Py_BuildValue("(N)", item);
    return last ? PySequence_Concat(earlier, last) : NULL;
}

PyObject *with_entry(PyObject *dict, const char *name, PyObject *value) {
    OWNED PyObject *entry = value;
    if (!entry || PyDict_SetItemString(dict, name, entry) != 0) {
        Py_CLEAR(dict);
    }
    return dict;
}

PyObject *tuple_of_integers(const int64_t *integers, int count) {
    PyObject *tuple = integers ? PyTuple_New(0) : Py_NewRef(Py_None);
    for (int i = 0; tuple && integers && i < count; i++) {
        tuple = with_item(tuple, PyLong_FromLongLong(integers[i]));
    }
    return tuple;
}
