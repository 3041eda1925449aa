/* Allocates a call's results and runs it. */
#include "call.h"

#include <time.h>

/* Below this many elements, handing the GIL over would cost more than the work. */
enum { FEW_ELEMENTS = 2048 };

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
            !(state->op->outputs[i]->flags & SB_OUTPUT_GRADIENT) || wants_gradient(state, given);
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
        if (result && (state->op->outputs[i]->flags & SB_OUTPUT_GRADIENT)) {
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

static bool run_on_host(call_state *state) {
    sb_call call = state->call;
    released_gil gil = {is_small(state) ? NULL : PyEval_SaveThread(), 0};
    call.interrupt = gil.thread ? has_signal_raised : NULL;
    call.interrupt_data = &gil;
    const sb_code code = sb_run(context, state->op, &call);
    if (gil.thread) {
        PyEval_RestoreThread(gil.thread);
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

static PyObject *result_in(const call_state *state, int slot) {
    return state->given[slot] ? state->given[slot] : state->made[slot];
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

static bool run_anywhere(call_state *state) {
    return state->on_device ? launch(state) : run_on_host(state);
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
    if (!allocate_outputs(state) || !run_anywhere(state)) {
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

/* An adapter may give an sb_check, and waits for no device unless it is asked to. */
static bool read_check(call_state *state) {
    PyObject *given = state->given[SLOT_CHECK];
    const bool from_adapter = state->given[SLOT_PLACE] != NULL;
    const long check = !given ? (from_adapter ? SB_CHECK_ARGUMENTS : SB_CHECK_ALL)
                       : from_adapter && PyLong_CheckExact(given) ? PyLong_AsLong(given)
                                                                  : PyObject_IsTrue(given);
    state->call.check = (uint64_t)check;
    return !PyErr_Occurred() || blame(state->op->name, "check");
}

PyObject *run_call(call_state *state) {
    const bool ran = find_size(state) && read_check(state) && allocate_outputs(state) &&
                     vet_autograd(state) && run_anywhere(state);
    return ran ? gather_results(state) : NULL;
}
