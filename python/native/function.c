/* The Python function of an op: sorts its arguments into slots, and runs the call. */
#include "call.h"

/* The state of a small module that serves as the function's `self`. With a module there, Python
 * treats it as a plain function, which prints and pickles by its name. */
typedef struct {
    PyMethodDef method;
    const sb_op *op;
    PyObject *descriptor;
    PyObject *slots;    /* the slot of each argument's name */
    PyObject *versions; /* the `self` of each version of the op */
    Py_ssize_t positional_count;
    const char *positional_slots;
} op_function;

PyObject *slots_by_name(void) {
    PyObject *slots = Py_BuildValue("{sisi}", "output", SLOT_OUTPUT, "param", SLOT_PARAM);
    for (int slot = SLOT_KEY; slots && slot < SLOT_WORKSPACE; slot++) {
        slots = with_entry(slots, name_of(NULL, slot), PyLong_FromLong(slot));
    }
    return slots;
}

/* Versions may differ in their parameters, so this comes before all other arguments. */
static const op_function *pick_version(const op_function *function, PyObject *const *values,
                                       PyObject *keywords) {
    PyObject *version = Py_None;
    for (Py_ssize_t i = keywords ? PyTuple_Size(keywords) : 0; i-- > 0;) {
        if (PyUnicode_Compare(PyTuple_GetItem(keywords, i), names.version) == 0) {
            version = values[i];
        }
    }
    if (version == Py_None &&
        (function->op->version == 1 || (function->op->flags & SB_OP_DEFAULT))) {
        return function;
    }
    if (version != Py_None && !PyIndex_Check(version)) {
        refuse_type(function->op->name, "version", version, "an integer");
        return NULL;
    }
    OWNED PyObject *number = version == Py_None ? PyLong_FromLong(1) : PyNumber_Index(version);
    PyObject *self = number ? PyDict_GetItem(function->versions, number) : NULL;
    OWNED PyObject *known = number && !self ? PyDict_Keys(function->versions) : NULL;
    if (known) {
        PyErr_Format(PyExc_ValueError, "%s: version is %S; needs one of %S", function->op->name,
                     number, known);
    }
    return self ? PyModule_GetState(self) : NULL;
}

/* Other libraries mean "none" by None, or "sum" by True, where we would take the default or a
 * position. So a choice takes a bool only if it is False or True by name. */
static bool vet_choice(const sb_op *op, const sb_param *param, PyObject *value) {
    if (PyUnicode_Check(value) || strcmp(param->choices[0], "False") == 0) {
        return true;
    }
    OWNED PyObject *plain = plain_number(NULL, value);
    if (!plain) {
        return blame(op->name, param->name);
    }
    char needs[96];
    (void)snprintf(needs, sizeof needs, "a text, such as \"%s\"", param->choices[0]);
    return !(PyBool_Check(plain) || (value == Py_None && param->role == SB_ROLE_REDUCTION)) ||
           refuse_type(op->name, param->name, value, needs);
}

static bool refuse_keyword(const sb_op *op, PyObject *keyword) {
    char known[SB_MAX_PARAMS * 80] = ""; /* a name has under 64 characters */
    for (int i = 0, used = 0; op->params[i]; i++) {
        used +=
            sprintf(known + used, "%s%s", i ? ", " : "; its parameters are ", op->params[i]->name);
    }
    PyErr_Format(PyExc_TypeError, "%s: got an unexpected keyword argument %R%s", op->name, keyword,
                 known);
    return false;
}

static bool sort_arguments(call_state *state, PyObject *self, PyObject *const *args,
                           Py_ssize_t count, PyObject *keywords) {
    memset(state, 0, offsetof(call_state, shape));
    const op_function *function = pick_version(PyModule_GetState(self), args + count, keywords);
    if (!function) {
        return false;
    }
    state->op = function->op;
    state->descriptor = function->descriptor;
    const char *op = function->op->name;
    if (count > function->positional_count) {
        PyErr_Format(PyExc_TypeError, "%s: got %zd positional arguments; takes at most %zd", op,
                     count, function->positional_count);
        return false;
    }
    const Py_ssize_t total = count + (keywords ? PyTuple_Size(keywords) : 0);
    uint32_t seen = 0;
    for (Py_ssize_t i = 0; i < total; i++) {
        PyObject *keyword = i < count ? NULL : PyTuple_GetItem(keywords, i - count);
        PyObject *number = keyword ? PyDict_GetItem(function->slots, keyword) : NULL;
        if (keyword && !number) {
            return refuse_keyword(function->op, keyword);
        }
        const int slot = keyword ? (int)PyLong_AsLong(number) : function->positional_slots[i];
        if (seen >> slot & 1) {
            PyErr_Format(PyExc_TypeError, "%s: got two values for %s", op, name_of(state, slot));
            return false;
        }
        const sb_param *param = param_in(state, slot);
        if (param && param->choices && !vet_choice(state->op, param, args[i])) {
            return false;
        }
        seen |= 1U << slot;
        state->given[slot] = args[i] == Py_None ? NULL : args[i];
    }
    return true;
}

void end_call(call_state *state) {
    for (uint32_t rest = state->held; rest; rest &= rest - 1) {
        release_tensor(&state->tensors[__builtin_ctz(rest)]);
    }
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        Py_XDECREF(state->made[slot]);
    }
    Py_XDECREF(state->plan_owner);
}

static PyObject *call_op(PyObject *self, PyObject *const *args, Py_ssize_t count,
                         PyObject *keywords) {
    SCOPED call_state state;
    const bool ran = sort_arguments(&state, self, args, count, keywords) &&
                     read_arguments(&state) && run_call(&state);
    return ran ? gather_results(&state) : NULL;
}

bool start_call(call_state *state, PyObject *const *args, Py_ssize_t first, Py_ssize_t count,
                PyObject *keywords) {
    if (count < first || PyCFunction_GetFunction(args[0]) != AS_METHOD(call_op)) {
        memset(state, 0, offsetof(call_state, shape));
        PyErr_Format(PyExc_TypeError, "needs %zd arguments, the first an op's function", first);
        return false;
    }
    return sort_arguments(state, PyCFunction_GetSelf(args[0]), args + first, count - first,
                          keywords);
}

PyObject *bind_op(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count,
                  PyObject *keywords) {
    call_state state;
    PyObject *named = start_call(&state, args, 1, count, keywords) ? PyDict_New() : NULL;
    for (int slot = 0; named && slot < SLOT_COUNT; slot++) {
        if (state.given[slot]) {
            named = with_entry(named, name_of(&state, slot), Py_NewRef(state.given[slot]));
        }
    }
    return Py_BuildValue("ON", state.descriptor, named);
}

PyObject *make_function(PyObject *Py_UNUSED(module), PyObject *args) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "samebits.op", NULL,
                                     sizeof(op_function)};
    op_function function = {{NULL, AS_METHOD(call_op), METH_FASTCALL | METH_KEYWORDS}};
    unsigned version = 0;
    PyObject *module_name = NULL;
    if (!PyArg_ParseTuple(args, "OsIsUy#O!O!", &function.descriptor, &function.method.ml_name,
                          &version, &function.method.ml_doc, &module_name,
                          &function.positional_slots, &function.positional_count, &PyDict_Type,
                          &function.slots, &PyDict_Type, &function.versions) ||
        !succeeded(sb_find_op(context, function.method.ml_name, version, &function.op))) {
        return NULL;
    }
    OWNED PyObject *self = PyModule_Create(&definition);
    if (!self) {
        return NULL;
    }
    Py_INCREF(args); /* ops are never unloaded, and the function points into all of these */
    op_function *kept = PyModule_GetState(self);
    *kept = function;
    return PyCFunction_NewEx(&kept->method, self, module_name);
}
