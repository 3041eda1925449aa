/* Reads shape=, at= and origin=. */
#include "call.h"

static bool read_extent(const call_state *state, int slot, PyObject *item, int64_t *extent) {
    if (!PyIndex_Check(item)) {
        char name[80];
        (void)snprintf(name, sizeof name, "an extent of %s", name_of(state, slot));
        return refuse_type(state->op->name, name, item, "an integer");
    }
    *extent = PyNumber_AsSsize_t(item, PyExc_ValueError);
    return *extent != -1 || !PyErr_Occurred() || blame(state->op->name, name_of(state, slot));
}

bool read_extents(call_state *state, int slot, int64_t *extents, int32_t *rank) {
    PyObject *given = state->given[slot];
    *rank = 1;
    /* A tensor of PyTorch has items without being a sequence. */
    if (PyLong_Check(given) || !(PySequence_Check(given) || PyObject_HasAttr(given, names.array))) {
        return read_extent(state, slot, given, extents);
    }
    PyObject *items = state->made[slot] = PySequence_Tuple(given);
    if (!items) {
        PyErr_Clear(); /* an array of rank 0 only claims to be a sequence */
        return read_extent(state, slot, given, extents);
    }
    const Py_ssize_t count = PyTuple_Size(items);
    if (count > SB_MAX_RANK) {
        PyErr_Format(PyExc_ValueError, "%s: %s has rank %zd; needs at most %d", state->op->name,
                     name_of(state, slot), count, SB_MAX_RANK);
        return false;
    }
    *rank = (int32_t)count;
    for (Py_ssize_t axis = 0; axis < count; axis++) {
        if (!read_extent(state, slot, PyTuple_GetItem(items, axis), &extents[axis])) {
            return false;
        }
    }
    return true;
}

/* For an op whose arguments give the full tensor's shape. */
static bool infer_shape(call_state *state) {
    sb_output_spec spec = {sizeof spec};
    if (!succeeded(sb_infer(state->op, &state->call, 0, &spec))) {
        return false;
    }
    state->region.rank = spec.rank;
    memcpy(state->shape, spec.shape, (size_t)spec.rank * sizeof *spec.shape);
    return true;
}

static bool read_slice(call_state *state, PyObject *slice, Py_ssize_t axis) {
    Py_ssize_t start = 0, stop = 0, step = 0;
    if (!PySlice_Check(slice)) {
        return refuse_type(state->op->name, "an item of at", slice, "a slice, or one Ellipsis");
    }
    if (PySlice_Unpack(slice, &start, &stop, &step) != 0) {
        return blame(state->op->name, "at");
    }
    /* The library refuses a negative extent later. */
    const Py_ssize_t full = state->shape[axis] < 0 ? 0 : state->shape[axis];
    const Py_ssize_t extent = PySlice_AdjustIndices(full, &start, &stop, step);
    state->extent[axis] = extent;
    state->origin[axis] = extent > 0 ? start : 0;
    state->step[axis] = extent > 1 ? step : 1;
    return true;
}

/* As in NumPy, the axes that no slice names are taken whole. */
static bool read_part(call_state *state, PyObject *at) {
    sb_region *region = &state->region;
    for (int axis = 0; axis < region->rank; axis++) {
        state->origin[axis] = 0;
        state->extent[axis] = state->shape[axis];
        state->step[axis] = 1;
    }
    region->origin = state->origin;
    region->extent = state->extent;
    region->step = state->step;
    const bool several = PyTuple_Check(at);
    const Py_ssize_t count = several ? PyTuple_Size(at) : 1;
    Py_ssize_t ellipsis = count;
    for (Py_ssize_t i = 0; i < count; i++) {
        ellipsis = (several ? PyTuple_GetItem(at, i) : at) == Py_Ellipsis ? i : ellipsis;
    }
    if (count - (ellipsis < count) > region->rank) {
        PyErr_Format(PyExc_ValueError, "%s: at has %zd slices; needs at most the shape's rank, %d",
                     state->op->name, count - (ellipsis < count), region->rank);
        return false;
    }
    for (Py_ssize_t i = 0; i < count; i++) {
        const Py_ssize_t axis = i < ellipsis ? i : region->rank - (count - i);
        if (i != ellipsis && !read_slice(state, several ? PyTuple_GetItem(at, i) : at, axis)) {
            return false;
        }
    }
    return true;
}

bool read_region(call_state *state) {
    PyObject *shape = state->given[SLOT_SHAPE], *at = state->given[SLOT_AT];
    sb_region *region = &state->region;
    region->shift = tensor_in(state, SLOT_ORIGIN);
    if (!shape && !at && !region->shift) {
        return true;
    }
    if (!shape && (~state->op->flags & (SB_OP_TAKES_SHAPE | SB_OP_COUNTS_SHAPE))) {
        PyErr_Format(PyExc_TypeError, "%s: shape is missing; %s needs that of the full tensor",
                     state->op->name, at ? "at" : "origin");
        return false;
    }
    if (!(shape ? read_extents(state, SLOT_SHAPE, state->shape, &region->rank)
                : infer_shape(state))) {
        return false;
    }
    region->struct_size = sizeof *region;
    region->shape = state->shape;
    state->call.region = region;
    /* With an origin alone, the part is as large as the output, or else as the input. */
    const DLTensor *input = tensor_in(state, SLOT_PARAM);
    if (region->shift && !state->given[SLOT_OUTPUT] && input && input->ndim == region->rank &&
        param_in(state, SLOT_PARAM)->role == SB_ROLE_INPUT) {
        region->extent = input->shape;
    }
    return !at || read_part(state, at);
}
