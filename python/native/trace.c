/* Checks and describes a call without running it, for a framework that builds a graph. */
#include "call.h"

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

/* None stands for -1. */
static PyObject *index_or_none(int index) {
    return index < 0 ? Py_NewRef(Py_None) : PyLong_FromLong(index);
}

static bool put_axes(PyObject *table, const char *name, const sb_description *call,
                     const sb_tensor_axes *tensor) {
    if (!tensor->present) {
        return true;
    }
    int64_t shape[SB_MAX_RANK], offsets[SB_MAX_RANK];
    PyObject *dims = PyTuple_New(tensor->rank);
    for (int axis = 0; dims && axis < tensor->rank; axis++) {
        shape[axis] = sb_axis_extent(call, tensor, axis);
        offsets[axis] = tensor->offsets[axis];
        PyTuple_SetItem(dims, axis, index_or_none(tensor->dims[axis])); /* small ints are shared */
    }
    return dims &&
           put(table, name,
               Py_BuildValue("NsNNNN", tuple_of_integers(shape, tensor->rank),
                             sb_describe_type(sb_type_of(tensor->dtype))->name, dims,
                             tuple_of_integers(offsets, tensor->rank),
                             index_or_none(tensor->missing), PyBool_FromLong(tensor->is_whole)));
}

static PyObject *describe_dim(const sb_op *op, const sb_dim *dim) {
    const char *source = dim->source == SB_FROM_ARGUMENT ? op->params[dim->param]->name
                         : dim->source == SB_FROM_OUTPUT ? op->outputs[0]->name
                         : dim->source == SB_FROM_KEYS   ? "key"
                         : dim->source == SB_FROM_REGION ? "shape"
                                                         : NULL;
    return Py_BuildValue("sLi(zii)", dim->name, (long long)dim->extent, dim->split, source,
                         dim->axis, dim->offset);
}

static PyObject *describe_call(const call_state *state) {
    const sb_op *op = state->op;
    sb_description call;
    call.struct_size = sizeof call;
    if (!succeeded(sb_describe(context, op, &state->call, &call))) {
        return NULL;
    }
    PyObject *dims = PyTuple_New(call.dim_count), *arguments = PyDict_New(),
             *results = PyDict_New();
    bool ok = dims && arguments && results && put_axes(arguments, "key", &call, &call.keys);
    for (int i = 0; ok && i < call.dim_count; i++) {
        PyObject *dim = describe_dim(op, &call.dims[i]);
        ok = dim && PyTuple_SetItem(dims, i, dim) == 0;
    }
    for (int i = 0; ok && op->params[i]; i++) {
        ok = put_axes(arguments, op->params[i]->name, &call, &call.args[i]);
    }
    for (int i = 0; ok && op->outputs[i]; i++) {
        ok = put_axes(results, op->outputs[i]->name, &call, &call.outputs[i]);
    }
    PyObject *fields = ok ? Py_BuildValue("OOOiii", dims, arguments, results, call.batch_rank,
                                          call.region_rank, call.may_be_bad)
                          : NULL;
    Py_XDECREF(dims);
    Py_XDECREF(arguments);
    Py_XDECREF(results);
    return fields;
}

static PyObject *describe_region(const sb_region *region) {
    return !region ? Py_NewRef(Py_None)
                   : Py_BuildValue("NNNN", tuple_of_integers(region->shape, region->rank),
                                   tuple_of_integers(region->origin, region->rank),
                                   tuple_of_integers(region->extent, region->rank),
                                   tuple_of_integers(region->step, region->rank));
}

PyObject *trace_call(call_state *state) {
    PyObject *arguments = PyDict_New();
    PyObject *fields = arguments && list_arguments(state, arguments) ? describe_call(state) : NULL;
    PyObject *traced =
        fields ? Py_BuildValue("ONN", arguments, describe_region(state->call.region), fields)
               : NULL;
    Py_XDECREF(arguments);
    return traced;
}
