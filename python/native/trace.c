/* Checks and describes a call without running it, for a framework that builds a graph. */
#include "call.h"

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

/* None stands for -1. */
static PyObject *index_or_none(int index) {
    return index < 0 ? Py_NewRef(Py_None) : PyLong_FromLong(index);
}

/* As with_entry, for a tensor that the call has. */
static PyObject *with_axes(PyObject *table, const char *name, const sb_description *call,
                           const sb_tensor_axes *tensor) {
    if (!table || !tensor->present) {
        return table;
    }
    int64_t shape[SB_MAX_RANK], offsets[SB_MAX_RANK];
    PyObject *dims = PyTuple_New(0);
    for (int axis = 0; dims && axis < tensor->rank; axis++) {
        shape[axis] = sb_axis_extent(call, tensor, axis);
        offsets[axis] = tensor->offsets[axis];
        dims = with_item(dims, index_or_none(tensor->dims[axis]));
    }
    return with_entry(table, name,
                      !dims ? NULL
                            : Py_BuildValue("NsNNNN", tuple_of_integers(shape, tensor->rank),
                                            sb_describe_type(sb_type_of(tensor->dtype))->name, dims,
                                            tuple_of_integers(offsets, tensor->rank),
                                            index_or_none(tensor->missing),
                                            PyBool_FromLong(tensor->is_whole)));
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
    PyObject *dims = PyTuple_New(0), *results = PyDict_New();
    PyObject *arguments = with_axes(PyDict_New(), "key", &call, &call.keys);
    for (int i = 0; dims && i < call.dim_count; i++) {
        dims = with_item(dims, describe_dim(op, &call.dims[i]));
    }
    for (int i = 0; op->params[i]; i++) {
        arguments = with_axes(arguments, op->params[i]->name, &call, &call.args[i]);
    }
    for (int i = 0; op->outputs[i]; i++) {
        results = with_axes(results, op->outputs[i]->name, &call, &call.outputs[i]);
    }
    return Py_BuildValue("NNNiii", dims, arguments, results, call.batch_rank, call.region_rank,
                         call.may_be_bad);
}

static PyObject *describe_region(const sb_region *region) {
    return !region ? Py_NewRef(Py_None)
                   : Py_BuildValue("NNNN", tuple_of_integers(region->shape, region->rank),
                                   tuple_of_integers(region->origin, region->rank),
                                   tuple_of_integers(region->extent, region->rank),
                                   tuple_of_integers(region->step, region->rank));
}

PyObject *trace_op(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count,
                   PyObject *keywords) {
    SCOPED call_state state;
    const bool read = start_call(&state, args, 1, count, keywords) && read_arguments(&state);
    OWNED PyObject *fields = read ? describe_call(&state) : NULL;
    PyObject *arguments = fields ? PyDict_New() : NULL;
    for (int slot = SLOT_PARAM; arguments && slot < SLOT_SHAPE; slot++) {
        if (state.values[slot].kind != SB_NONE) {
            arguments = with_entry(arguments, name_of(&state, slot), argument_in(&state, slot));
        }
    }
    return arguments ? Py_BuildValue("NNO", arguments, describe_region(state.call.region), fields)
                     : NULL;
}
