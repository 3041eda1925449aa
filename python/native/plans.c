/* Keeps plans. A call like an earlier one then infers nothing, and allocates at once. */
#include "call.h"

#include <samebits/descriptor.h>

/* A program with more kinds of calls than this starts over, which costs it a plan for each. */
enum { MOST_PLANS = 256 };
enum { TEXT_WORDS = 2 * SB_MAX_RANK, MOST_WORDS = SLOT_COUNT * (TEXT_WORDS + 4) };

/* All that a plan and its outputs depend on. */
typedef struct {
    size_t count;
    int64_t words[MOST_WORDS];
} plan_key;

static void add_word(plan_key *key, int64_t word) {
    key->words[key->count++] = word;
}

static void add_list(plan_key *key, const int64_t *words, int64_t count) {
    add_word(key, words ? count : -1);
    for (int64_t i = 0; words && i < count; i++) {
        add_word(key, words[i]);
    }
}

static int64_t word_of(DLDataType dtype) {
    return (int64_t)dtype.lanes << 16 | dtype.code << 8 | dtype.bits;
}

static void add_value(plan_key *key, const sb_value *value, bool is_option) {
    if (value->kind == SB_TENSOR) {
        const DLTensor *tensor = value->as.tensor;
        const int64_t device = tensor->device.device_id << 8 | (int)tensor->device.device_type;
        add_word(key, device << 32 | word_of(tensor->dtype));
        add_list(key, tensor->shape, tensor->ndim);
        add_list(key, tensor->strides, tensor->ndim);
    } else if (value->kind == SB_SIZES) {
        add_list(key, value->as.sizes.extents, (int64_t)value->as.sizes.count);
    } else if (is_option && value->kind == SB_TEXT) {
        int64_t words[TEXT_WORDS]; /* a longer text is no choice, so the run refuses it */
        const size_t length = Py_MIN(value->as.text.length, sizeof words - 1);
        words[length / 8] = 0;
        memcpy(words, value->as.text.bytes, length);
        add_list(key, words, (int64_t)length / 8 + 1);
    } else if (is_option) {
        add_word(key, value->as.integer);
    }
}

static PyObject *key_of(const call_state *state) {
    const sb_call *call = &state->call;
    plan_key key;
    key.count = 0;
    add_word(&key, (intptr_t)state->op);
    add_word(&key, (intptr_t)state->place);
    add_word(&key, word_of(call->dtype) << 32 | (int64_t)call->check << 1 |
                       (state->given[SLOT_SAVED] == Py_True));
    for (int slot = 0; slot < SLOT_SHAPE; slot++) {
        const sb_value *value = &state->values[slot];
        if (value->kind != SB_NONE) {
            add_word(&key, (int64_t)slot << 16 | value->flags << 8 | value->kind);
            add_value(&key, value, param_in(state, slot) && sb_is_option(param_in(state, slot)));
        }
    }
    if (call->region) {
        add_word(&key, call->region->origin ? -1 : -2);
        add_list(&key, call->region->shape, call->region->rank);
        add_list(&key, call->region->extent, call->region->rank);
        add_list(&key, call->region->step, call->region->rank);
    }
    return PyBytes_FromStringAndSize((char *)key.words, (Py_ssize_t)(key.count * sizeof(int64_t)));
}

static void destroy(PyObject *capsule) {
    kept_plan *kept = PyCapsule_GetPointer(capsule, NULL);
    sb_plan_destroy(kept->plan);
    for (int i = 0; i < SB_MAX_OUTPUTS; i++) {
        Py_XDECREF(kept->outputs[i]);
    }
    Py_XDECREF(kept->workspace);
    Py_XDECREF(kept->recordings);
    PyMem_Free(kept);
}

static PyObject *allocator_for(const call_state *state, const int64_t *extents, int rank,
                               sb_type type) {
    return PyObject_CallMethod(state->place, "allocator", "Ni", tuple_of_integers(extents, rank),
                               (int)type);
}

static bool allocate_outputs(call_state *state) {
    for (int i = 0; i < SB_MAX_OUTPUTS; i++) {
        PyObject *allocator = state->kept->outputs[i];
        if (allocator && !adopt_tensor(state, SLOT_OUTPUT + i, PyObject_CallNoArgs(allocator))) {
            return false;
        }
    }
    return true;
}

static bool make_plan(call_state *state, kept_plan *kept) {
    for (size_t i = 0; i < state->call.output_count; i++) {
        sb_output_spec spec = {sizeof spec};
        if (!tensor_in(state, SLOT_OUTPUT + (int)i) &&
            (!succeeded(sb_infer(state->op, &state->call, i, &spec)) ||
             (spec.present && !(kept->outputs[i] = allocator_for(state, spec.shape, spec.rank,
                                                                 sb_type_of(spec.dtype)))))) {
            return false;
        }
    }
    if (!allocate_outputs(state) ||
        !succeeded(sb_plan_create(context, state->op, &state->call, &kept->plan))) {
        return false;
    }
    const int64_t words = (int64_t)(sb_plan_workspace_size(kept->plan) + 7) / 8;
    if (state->on_device && words > 0) {
        kept->workspace = allocator_for(state, &words, 1, SB_INT64);
    }
    kept->in_torch =
        !PyErr_Occurred() && is(PyObject_GetAttrString(state->place, "exchanges"), Py_True);
    kept->recordings = PyErr_Occurred() ? NULL : PyDict_New();
    return kept->recordings != NULL;
}

bool plan_call(call_state *state) {
    Py_CLEAR(state->plan_owner);
    OWNED PyObject *key = key_of(state);
    state->plan_owner = key ? Py_XNewRef(PyDict_GetItem(plans, key)) : NULL;
    if (state->plan_owner) {
        state->kept = PyCapsule_GetPointer(state->plan_owner, NULL);
        return allocate_outputs(state);
    }
    state->kept = key ? PyMem_Calloc(1, sizeof *state->kept) : NULL;
    state->plan_owner = state->kept ? PyCapsule_New(state->kept, NULL, destroy) : PyErr_NoMemory();
    if (!state->kept || !state->plan_owner) {
        PyMem_Free(state->kept);
        return false;
    }
    if (PyDict_Size(plans) >= MOST_PLANS) {
        PyDict_Clear(plans);
    }
    return make_plan(state, state->kept) && PyDict_SetItem(plans, key, state->plan_owner) == 0;
}
