/* Checks and describes a call without running it, for a framework that builds a graph. */
#include "call.h"

static PyObject *tuple_of_integers(const int64_t *integers, int count) {
    PyObject *tuple = integers ? PyTuple_New(count) : Py_NewRef(Py_None);
    for (int i = 0; tuple && integers && i < count; i++) {
        PyObject *item = PyLong_FromLongLong(integers[i]);
        if (!item || PyTuple_SetItem(tuple, i, item) != 0) {
            Py_CLEAR(tuple);
        }
    }
    return tuple;
}

/* Takes over the value, which may be NULL. */
static bool put(PyObject *table, const char *name, PyObject *value) {
    const bool ok = value && PyDict_SetItemString(table, name, value) == 0;
    Py_XDECREF(value);
    return ok;
}

static PyObject *argument_in(const call_state *state, int slot) {
    const sb_value *value = &state->values[slot];
    switch (value->kind) {
    case SB_INT:
        return PyLong_FromLongLong(value->as.integer);
    case SB_UINT:
        return PyLong_FromUnsignedLongLong(value->as.unsigned_integer);
    case SB_FLOAT:
        return PyFloat_FromDouble(value->as.real);
    case SB_SIZES:
        return tuple_of_integers(value->as.sizes.extents, (int)value->as.sizes.count);
    default:
        return Py_NewRef(state->made[slot] ? state->made[slot] : state->given[slot]);
    }
}

static bool list_arguments(const call_state *state, PyObject *arguments) {
    for (int slot = SLOT_PARAM; slot < SLOT_SHAPE; slot++) {
        if (state->values[slot].kind != SB_NONE &&
            !put(arguments, name_of(state, slot), argument_in(state, slot))) {
            return false;
        }
    }
    return true;
}

static bool list_results(const call_state *state, PyObject *results) {
    for (size_t i = 0; i < state->call.output_count; i++) {
        sb_output_spec spec = {sizeof spec};
        if (!succeeded(sb_infer(state->op, &state->call, i, &spec)) ||
            (spec.present && !put(results, state->op->outputs[i]->name,
                                  Py_BuildValue("Ns", tuple_of_integers(spec.shape, spec.rank),
                                                sb_describe_type(sb_type_of(spec.dtype))->name)))) {
            return false;
        }
    }
    return true;
}

static PyObject *describe_region(const sb_region *region) {
    return !region ? Py_NewRef(Py_None)
                   : Py_BuildValue("NNNN", tuple_of_integers(region->shape, region->rank),
                                   tuple_of_integers(region->origin, region->rank),
                                   tuple_of_integers(region->extent, region->rank),
                                   tuple_of_integers(region->step, region->rank));
}

PyObject *trace_call(call_state *state) {
    PyObject *arguments = PyDict_New(), *results = PyDict_New();
    PyObject *description =
        arguments && results && list_arguments(state, arguments) && list_results(state, results)
            ? Py_BuildValue("ONO", arguments, describe_region(state->call.region), results)
            : NULL;
    Py_XDECREF(arguments);
    Py_XDECREF(results);
    return description;
}
