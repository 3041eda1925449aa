/* Runs a call whose arguments have been read. */
#include "call.h"

#include <time.h>

/* Below this many elements, handing the GIL over would cost more than the work. */
enum { FEW_ELEMENTS = 2048 };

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
    if (state->vouched || state->place == hooks.host || !could_lose_gradient(state)) {
        return true;
    }
    for (int slot = SLOT_OUTPUT; slot < SLOT_KEY; slot++) {
        if (state->given[slot] && tensor_in(state, slot) &&
            !is(PyObject_CallMethodObjArgs(state->place, names.refuse_tracked, state->given[slot],
                                           slot < SLOT_PARAM ? Py_True : Py_False, NULL),
                Py_None)) {
            return blame(state->op->name, name_of(state, slot));
        }
    }
    return true;
}

static bool is_small(const call_state *state) {
    for (uint32_t rest = state->held; rest; rest &= rest - 1) {
        const DLTensor *tensor = &state->tensors[__builtin_ctz(rest)].view;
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
    enum { CACHE_LINE = 64, LARGE = 1 << 20 };
    const sb_plan *plan = state->kept->plan;
    sb_call call = state->call;
    const size_t size = (sb_plan_workspace_size(plan) + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
    call.workspace = size > 0 && size < LARGE ? aligned_alloc(CACHE_LINE, size) : NULL;
    call.workspace_size = call.workspace ? size : 0;
    released_gil gil = {is_small(state) ? NULL : PyEval_SaveThread(), 0};
    call.interrupt = gil.thread ? has_signal_raised : NULL;
    call.interrupt_data = &gil;
    /* The library finds huge pages for a large workspace, beside which planning costs nothing. */
    const sb_code code =
        size > call.workspace_size ? sb_run(context, state->op, &call) : sb_plan_run(plan, &call);
    if (gil.thread) {
        PyEval_RestoreThread(gil.thread);
    }
    free(call.workspace);
    return code != SB_INTERRUPTED && succeeded(code); /* the handler's exception stands */
}

static bool find_stream(call_state *state) {
    if (state->kept->in_torch) {
        return current_torch_stream(tensor_in(state, SLOT_OUTPUT)->device, &state->call.stream);
    }
    OWNED PyObject *stream = PyObject_CallMethodObjArgs(state->place, names.stream, NULL);
    state->call.stream = stream ? PyLong_AsVoidPtr(stream) : NULL;
    return !PyErr_Occurred();
}

static bool launch(call_state *state) {
    const kept_plan *kept = state->kept;
    if (!find_stream(state) ||
        (kept->workspace &&
         !adopt_tensor(state, SLOT_WORKSPACE, PyObject_CallNoArgs(kept->workspace)))) {
        return false;
    }
    const DLTensor *workspace = tensor_in(state, SLOT_WORKSPACE);
    state->call.workspace = workspace ? (char *)workspace->data + workspace->byte_offset : NULL;
    state->call.workspace_size = sb_plan_workspace_size(kept->plan);
    PyThreadState *thread = PyEval_SaveThread(); /* a launch blocks while its queue is full */
    const sb_code code = sb_plan_run(kept->plan, &state->call);
    PyEval_RestoreThread(thread);
    return succeeded(code) &&
           (kept->in_torch ||
            is(PyObject_CallMethodObjArgs(state->place, names.finish, NULL), Py_None));
}

static PyObject *result_in(const call_state *state, int slot) {
    return state->given[slot] ? state->given[slot] : state->made[slot];
}

PyObject *gather_results(call_state *state) {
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

static bool plan_and_run(call_state *state) {
    return plan_call(state) && vet_autograd(state) &&
           (state->on_device ? launch(state) : run_on_host(state));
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
    const sb_value status = state->values[SLOT_STATUS];
    state->values[SLOT_STATUS].kind = SB_NONE;
    state->call.status = NULL;
    if (!plan_and_run(state)) {
        return false;
    }
    state->values[SLOT_STATUS] = status;
    state->call.status = tensor_in(state, SLOT_STATUS);
    drop_tensor(state, SLOT_WORKSPACE);
    OWNED PyObject *size =
        PyObject_CallFunctionObjArgs(hooks.needed_size, result_in(state, SLOT_OUTPUT), NULL);
    state->values[slot] = sb_int_value(size ? PyLong_AsLongLong(size) : 0);
    return !PyErr_Occurred();
}

/* An adapter waits for no device unless it is asked to, and leaves bad values to a status. */
static bool read_check(call_state *state) {
    PyObject *given = state->given[SLOT_CHECK];
    const int unasked = !state->given[SLOT_PLACE]   ? SB_CHECK_ALL
                        : state->given[SLOT_STATUS] ? SB_CHECK_NONE
                                                    : SB_CHECK_ARGUMENTS;
    const int check = given ? PyObject_IsTrue(given) : unasked;
    state->call.check = (uint64_t)check;
    return check >= 0 || blame(state->op->name, "check");
}

bool run_call(call_state *state) {
    return find_size(state) && read_check(state) && plan_and_run(state);
}
