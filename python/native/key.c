/* The base of samebits.Key: its four words, and the keys derived from them. */
#include "native.h"

#include <structmember.h>

typedef struct {
    PyObject base;
    sb_key key; /* on a little-endian machine, the seed and then the stream */
} key_object;

static PyTypeObject *key_type;

const sb_key *key_in(PyObject *object) {
    return PyObject_TypeCheck(object, key_type) ? &((key_object *)object)->key : NULL;
}

static PyObject *wrap(PyTypeObject *type, sb_key key) {
    PyObject *self = PyType_GenericAlloc(type, 0);
    if (self) {
        ((key_object *)self)->key = key;
    }
    return self;
}

/* A negative number stands for its two's complement. */
static bool read_seed(const char *name, PyObject *object, uint64_t *bits) {
    if (!PyIndex_Check(object)) {
        return refuse_type("key", name, object, "an integer");
    }
    OWNED PyObject *integer = PyNumber_Index(object);
    if (!integer) {
        return blame("key", name);
    }
    int overflow = 0;
    *bits = (uint64_t)PyLong_AsLongLongAndOverflow(integer, &overflow);
    if (overflow) {
        *bits = PyLong_AsUnsignedLongLong(integer);
    }
    if (PyErr_Occurred()) {
        PyErr_Format(PyExc_ValueError, "key: %s is %S; needs an integer from -2^63 to 2^64 - 1",
                     name, integer);
    }
    return !PyErr_Occurred();
}

static PyObject *new_key(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    static char *keyword_names[] = {"seed", "stream", NULL};
    PyObject *given_seed = NULL, *given_stream = NULL;
    uint64_t seed = 0, stream = 0;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O|O:key", keyword_names, &given_seed,
                                     &given_stream) ||
        (given_stream && !read_seed("stream", given_stream, &stream))) {
        return NULL;
    }
    if (key_in(given_seed) && stream == 0) {
        return wrap(type, *key_in(given_seed));
    }
    return read_seed("seed", given_seed, &seed) ? wrap(type, sb_make_key(seed, stream)) : NULL;
}

static PyObject *fold_in(PyObject *self, PyObject *args, PyObject *keywords) {
    static char *keyword_names[] = {"data", NULL};
    PyObject *data = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O:fold_in", keyword_names, &data)) {
        return NULL;
    }
    if (PyUnicode_Check(data)) {
        Py_ssize_t length = 0;
        const char *text = PyUnicode_AsUTF8AndSize(data, &length);
        if (text) {
            return wrap(Py_TYPE(self), sb_key_fold_in_text(*key_in(self), text, (size_t)length));
        }
    } else if (PyIndex_Check(data)) {
        const uint64_t bits = PyLong_AsUnsignedLongLongMask(data);
        if (!PyErr_Occurred()) {
            return wrap(Py_TYPE(self), sb_key_fold_in(*key_in(self), bits));
        }
    } else {
        refuse_type("fold_in", "data", data, "an integer or a str");
        return NULL;
    }
    blame("fold_in", "data");
    return NULL;
}

static PyObject *child(PyObject *self, PyObject *index) {
    const uint64_t number = PyLong_AsUnsignedLongLong(index);
    return PyErr_Occurred() ? NULL : wrap(Py_TYPE(self), sb_key_split(*key_in(self), number));
}

static PyObject *get_words(PyObject *self, void *Py_UNUSED(closure)) {
    const uint32_t *words = key_in(self)->words;
    return Py_BuildValue("IIII", words[0], words[1], words[2], words[3]);
}

PyObject *make_key_type(void) {
    static PyMethodDef methods[] = {
        {"fold_in", AS_METHOD(fold_in), METH_VARARGS | METH_KEYWORDS,
         "fold_in($self, /, data)\n--\n\nDerives a new key from this one and a string, or an "
         "integer modulo 2^64."},
        {"_child", child, METH_O, "One key of a split."},
        {NULL}};
    static PyMemberDef members[] = {
        {"seed", T_ULONGLONG, offsetof(key_object, key.words[0]), READONLY, "The 64-bit seed."},
        {"stream", T_ULONGLONG, offsetof(key_object, key.words[2]), READONLY, "The 64-bit stream."},
        {NULL}};
    static PyGetSetDef attributes[] = {{"_words", get_words, NULL, "All four."}, {NULL}};
    static PyType_Slot slots[] = {{Py_tp_new, (void *)new_key},
                                  {Py_tp_methods, methods},
                                  {Py_tp_members, members},
                                  {Py_tp_getset, attributes},
                                  {0, NULL}};
    static PyType_Spec spec = {"samebits._native.KeyBase", sizeof(key_object), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
    key_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return Py_XNewRef((PyObject *)key_type);
}
