/* Allocates a call's results, runs it, and checks for bad values. */
#include "call.h"

#include <time.h>

/* Below this many elements, handing the GIL over would cost more than the work. */
enum { FEW_ELEMENTS = 2048 };

typedef struct {
    long long count, first;
} bad_values;

/* An output for the gradient asks for the gradient. */
static bool wants_gradient(call_state *state, bool has_output) {
    for (int slot = SLOT_PARAM; param_in(state, slot); slot++) {
        sb_value *flag = &state->values[slot];
        if (param_in(state, slot)->role == SB_ROLE_GRADIENT) {
            *flag = has_output ? sb_int_value(1) : *flag;
            return flag->kind != SB_NONE && flag->as.integer != 0;
        }
    }
    return false;
}

static bool allocate(call_state *state, int slot, int rank, const int64_t *extents, sb_type type) {
    PyObject *shape = PyTuple_New(rank), *number = PyLong_FromLong(type);
    for (int axis = 0; shape && axis < rank; axis++) {
        PyObject *extent = PyLong_FromLongLong(extents[axis]);
        if (!extent || PyTuple_SetItem(shape, axis, extent) != 0) {
            Py_CLEAR(shape);
        }
    }
    PyObject *tensor =
        shape && number ? PyObject_CallMethodObjArgs(state->place, names.empty, shape, number, NULL)
                        : NULL;
    Py_XDECREF(shape);
    Py_XDECREF(number);
    return adopt_tensor(state, slot, tensor);
}

static bool allocate_outputs(call_state *state) {
    uint32_t missing = 0;
    for (size_t i = 0; i < state->call.output_count; i++) {
        const bool given = tensor_in(state, SLOT_OUTPUT + (int)i) != NULL;
        const bool wanted =
            state->op->outputs[i]->extent != SB_EXTENT_GRADIENT || wants_gradient(state, given);
        missing |= (wanted && !given ? 1U : 0) << i;
    }
    for (; missing; missing &= missing - 1) {
        const int output = __builtin_ctz(missing);
        sb_output_spec spec;
        spec.struct_size = sizeof spec;
        if (!succeeded(sb_infer(state->op, &state->call, (size_t)output, &spec)) ||
            (spec.present && !allocate(state, SLOT_OUTPUT + output, spec.rank, spec.shape,
                                       sb_type_of(spec.dtype)))) {
            return false;
        }
    }
    return true;
}

/* Whether a result is a float, and none is a gradient, which the caller would pass on itself. */
static bool could_lose_gradient(const call_state *state) {
    bool has_float = false;
    for (size_t i = 0; i < state->call.output_count; i++) {
        const DLTensor *result = tensor_in(state, SLOT_OUTPUT + (int)i);
        if (result && state->op->outputs[i]->extent == SB_EXTENT_GRADIENT) {
            return false;
        }
        has_float |= result && (result->dtype.code == kDLFloat || result->dtype.code == kDLBfloat);
    }
    return has_float;
}

/* Only an adapter tells autograd of a call. Without one, a gradient would silently be zero. */
static bool vet_autograd(const call_state *state) {
    if (state->given[SLOT_PLACE] || state->place == hooks.host || !could_lose_gradient(state)) {
        return true;
    }
    for (int slot = SLOT_OUTPUT; slot < SLOT_KEY; slot++) {
        if (state->given[slot] && tensor_in(state, slot)) {
            PyObject *none =
                PyObject_CallMethodObjArgs(state->place, names.refuse_tracked, state->given[slot],
                                           slot < SLOT_PARAM ? Py_True : Py_False, NULL);
            if (!none) {
                return blame(state->op->name, name_of(state, slot));
            }
            Py_DECREF(none);
        }
    }
    return true;
}

/* The library judges scalars before it runs, so only some tensors and results can be bad. */
static bool may_hold_bad_values(const call_state *state) {
    const sb_op *op = state->op;
    const bool judges_inputs = op->form != SB_FORM_ELEMENTS && op->form != SB_FORM_KEYS;
    for (int slot = SLOT_PARAM; param_in(state, slot); slot++) {
        const sb_param *param = param_in(state, slot);
        if (tensor_in(state, slot) && !(param->flags & SB_PARAM_COPIED) &&
            (judges_inputs || param->domain.needs || (op->needs && param->role != SB_ROLE_INPUT))) {
            return true;
        }
    }
    return state->region.shift != NULL || (op->flags & SB_OP_BAD_RESULTS);
}

static bool is_small(const call_state *state) {
    for (uint32_t rest = state->held; rest; rest &= rest - 1) {
        const DLTensor *tensor = tensor_in(state, __builtin_ctz(rest));
        double count = 1;
        for (int axis = 0; axis < tensor->ndim; axis++) {
            count *= (double)tensor->shape[axis];
        }
        if (count > FEW_ELEMENTS) {
            return false;
        }
    }
    return state->op->form != SB_FORM_SHAPED; /* its work may far outgrow its tensors */
}

/* The GIL, while a call works without it. */
typedef struct {
    PyThreadState *thread;
    double next_look; /* in seconds */
} released_gil;

/* Runs Python's signal handlers, so that Ctrl-C ends a long call. Not every time: a busy thread
 * keeps the GIL for milliseconds before it hands it over. */
static int has_signal_raised(void *data) {
    released_gil *gil = data;
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    const double now = (double)clock.tv_sec + 1e-9 * (double)clock.tv_nsec;
    if (now < gil->next_look) {
        return 0;
    }
    gil->next_look = now + 0.1;
    PyEval_RestoreThread(gil->thread);
    const int raised = PyErr_CheckSignals();
    gil->thread = PyEval_SaveThread();
    return raised;
}

static bool run_on_host(call_state *state, bad_values *bad) {
    int64_t words[2] = {0, 0}, extent = 2;
    const DLTensor status = {words, {kDLCPU, 0}, 1, {kDLInt, 64, 1}, &extent};
    sb_call call = state->call;
    call.status = bad ? &status : call.status;
    released_gil gil = {is_small(state) ? NULL : PyEval_SaveThread(), 0};
    call.interrupt = gil.thread ? has_signal_raised : NULL;
    call.interrupt_data = &gil;
    const sb_code code = sb_run(context, state->op, &call);
    if (gil.thread) {
        PyEval_RestoreThread(gil.thread);
    }
    if (bad) {
        *bad = (bad_values){words[0], words[1]};
    }
    return code != SB_INTERRUPTED && succeeded(code); /* the handler's exception stands */
}

static bool provide_workspace(call_state *state, size_t size) {
    const int64_t words = (int64_t)(size + 7) / 8;
    if (size > 0 && allocate(state, SLOT_WORKSPACE, 1, &words, SB_INT64)) {
        const DLTensor *workspace = tensor_in(state, SLOT_WORKSPACE);
        state->call.workspace = (char *)workspace->data + workspace->byte_offset;
        state->call.workspace_size = size;
    }
    return !PyErr_Occurred();
}

static bool launch(call_state *state) {
    PyObject *stream = PyObject_CallMethodObjArgs(state->place, names.stream, NULL);
    state->call.stream = stream ? PyLong_AsVoidPtr(stream) : NULL;
    Py_XDECREF(stream);
    sb_plan *plan = NULL;
    bool ok = !PyErr_Occurred() &&
              succeeded(sb_plan_create(context, state->op, &state->call, &plan)) &&
              provide_workspace(state, sb_plan_workspace_size(plan));
    if (ok) {
        PyThreadState *thread = PyEval_SaveThread(); /* a launch blocks while its queue is full */
        const sb_code code = sb_plan_run(plan, &state->call);
        PyEval_RestoreThread(thread);
        ok = succeeded(code);
    }
    sb_plan_destroy(plan);
    PyObject *finished = ok ? PyObject_CallMethodObjArgs(state->place, names.finish, NULL) : NULL;
    Py_XDECREF(finished);
    return finished != NULL;
}

static bool run_on_device(call_state *state, bad_values *bad) {
    if (!bad) {
        return launch(state);
    }
    PyObject *status = PyObject_CallMethodObjArgs(state->place, names.new_status, NULL);
    if (!status) {
        return blame(state->op->name, "check");
    }
    if (!adopt_tensor(state, SLOT_OWN_STATUS, status)) {
        return false;
    }
    state->call.status = tensor_in(state, SLOT_OWN_STATUS);
    PyObject *words = launch(state) ? PyObject_CallMethodObjArgs(status, names.tolist, NULL) : NULL;
    const bool ok = words && PyArg_Parse(words, "(LL)", &bad->count, &bad->first);
    Py_XDECREF(words);
    return ok;
}

static PyObject *result_in(const call_state *state, int slot) {
    return state->given[slot] ? state->given[slot] : state->made[slot];
}

static const char *start_of(const DLTensor *tensor) {
    return (const char *)tensor->data + tensor->byte_offset;
}

/* An argument that an output has replaced goes as that output, whichever view of it was given. */
static PyObject *object_in(const call_state *state, int slot) {
    const DLTensor *tensor = tensor_in(state, slot);
    for (int output = SLOT_OUTPUT; tensor && param_in(state, slot) && output < SLOT_PARAM;
         output++) {
        const DLTensor *written = tensor_in(state, output);
        if (written && state->given[output] && written->ndim == tensor->ndim &&
            start_of(written) == start_of(tensor)) {
            return state->given[output];
        }
    }
    return state->made[slot] ? state->made[slot] : state->given[slot];
}

/* The call's tensors by name, or else its scalars. */
static PyObject *by_name(const call_state *state, bool tensors) {
    PyObject *named = PyDict_New();
    for (int slot = 0; named && slot < SLOT_SHAPE; slot++) {
        PyObject *object = object_in(state, slot);
        if (object && (tensor_in(state, slot) != NULL) == tensors &&
            PyDict_SetItemString(named, name_of(state, slot), object) != 0) {
            Py_CLEAR(named);
        }
    }
    return named;
}

static void raise_bad_values(const call_state *state, bad_values bad) {
    PyObject *tensors = by_name(state, true), *scalars = tensors ? by_name(state, false) : NULL;
    /* The hook returns the exception. */
    PyObject *error =
        scalars ? PyObject_CallFunction(hooks.report_bad_values, "OOOLL", state->descriptor,
                                        tensors, scalars, bad.count, bad.first)
                : NULL;
    Py_XDECREF(tensors);
    Py_XDECREF(scalars);
    if (error) {
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
        Py_DECREF(error);
    }
}

/* A checked call counts in a status of its own, since the caller's may hold earlier faults. So the
 * caller's is vetted by a plan here, and the report adds to it. */
static bool vet_status(const call_state *state) {
    sb_plan *plan = NULL;
    const sb_code code =
        state->call.status ? sb_plan_create(context, state->op, &state->call, &plan) : SB_OK;
    sb_plan_destroy(plan);
    return succeeded(code);
}

static PyObject *gather_results(const call_state *state) {
    PyObject *results[SB_MAX_OUTPUTS] = {NULL};
    Py_ssize_t count = 0;
    for (int slot = SLOT_OUTPUT; slot < SLOT_PARAM; slot++) {
        results[count] = result_in(state, slot);
        count += results[count] != NULL;
    }
    _Static_assert(SB_MAX_OUTPUTS == 4, "the tuple below lists them");
    return count == 1 ? Py_NewRef(results[0])
                      : PyTuple_Pack(count, results[0], results[1], results[2], results[3]);
}

static bool run_anywhere(call_state *state, bad_values *bad) {
    return state->on_device ? run_on_device(state, bad) : run_on_host(state, bad);
}

/* Supplies an SB_PARAM_FOUND_SIZE count that was left out. Bad values are for the second run. */
static bool find_size(call_state *state) {
    int slot = SLOT_PARAM;
    while (param_in(state, slot) && !(param_in(state, slot)->flags & SB_PARAM_FOUND_SIZE)) {
        slot++;
    }
    if (!param_in(state, slot) || state->given[slot]) {
        return true;
    }
    for (int output = SLOT_OUTPUT + 1; output < SLOT_PARAM; output++) {
        const DLTensor *given = tensor_in(state, output);
        if (given && given->ndim > 0) {
            state->values[slot] = sb_int_value(given->shape[given->ndim - 1]);
            return true;
        }
    }
    const DLTensor *status = state->call.status;
    state->call.status = NULL;
    if (!allocate_outputs(state) || !run_anywhere(state, NULL)) {
        return false;
    }
    state->call.status = status;
    drop_tensor(state, SLOT_WORKSPACE);
    PyObject *size =
        PyObject_CallFunctionObjArgs(hooks.needed_size, result_in(state, SLOT_OUTPUT), NULL);
    state->values[slot] = sb_int_value(size ? PyLong_AsLongLong(size) : 0);
    Py_XDECREF(size);
    return !PyErr_Occurred();
}

PyObject *run_call(call_state *state) {
    /* An adapter waits for no device unless it is asked to. */
    const int check = state->given[SLOT_CHECK] ? PyObject_IsTrue(state->given[SLOT_CHECK])
                                               : !state->given[SLOT_PLACE];
    if (check < 0) {
        blame(state->op->name, "check");
        return NULL;
    }
    bad_values found = {0, 0};
    bad_values *bad = check && may_hold_bad_values(state) ? &found : NULL;
    if (!find_size(state) || !allocate_outputs(state) || !vet_autograd(state) ||
        (bad && !vet_status(state)) || !run_anywhere(state, bad)) {
        return NULL;
    }
    if (found.count > 0) {
        raise_bad_values(state, found);
        return NULL;
    }
    return gather_results(state);
}
