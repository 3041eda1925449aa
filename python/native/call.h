/* One call of an op, on its way from Python objects to an sb_call. */
#pragma once

#include "tensor.h"

/* Everything that a call may hold has a slot. The first tensor in this order decides the array
 * type of the results. */
enum {
    SLOT_OUTPUT,
    SLOT_PARAM = SLOT_OUTPUT + SB_MAX_OUTPUTS,
    SLOT_KEY = SLOT_PARAM + SB_MAX_PARAMS,
    SLOT_ORIGIN,
    SLOT_STATUS,
    SLOT_SHAPE, /* the first that holds no tensor of the caller's */
    SLOT_AT,
    SLOT_DTYPE,
    SLOT_CHECK,
    SLOT_VERSION,
    SLOT_WEAK,      /* a dict whose keys name the tensors that have no say in the dtype */
    SLOT_SAVED,     /* asks for the outputs that a backward pass reads */
    SLOT_PLACE,     /* by which an adapter vouches that all tensors are there, ready to be held */
    SLOT_WORKSPACE, /* the one that a caller cannot give */
    SLOT_COUNT
};
_Static_assert(SLOT_COUNT <= 32, "a set of slots is a uint32_t");

/* What calls with equal layouts and options share. */
typedef struct {
    sb_plan *plan;
    PyObject *outputs[SB_MAX_OUTPUTS]; /* a function that allocates each one that the call lacks */
    PyObject *workspace;               /* likewise, on a device */
    PyObject *recordings; /* a dict in which samebits.torch keeps what autograd needs */
    bool in_torch;        /* whether the place is PyTorch's, whose stream DLPack gives */
} kept_plan;

typedef struct {
    const sb_op *op;
    PyObject *descriptor;
    PyObject *given[SLOT_COUNT]; /* borrowed; NULL where left out or None */
    PyObject *made[SLOT_COUNT];  /* what the call converted or allocated */
    sb_value values[SLOT_COUNT];
    PyObject *place; /* where the results go; borrowed, as places live for ever */
    bool on_device;
    bool vouched;  /* all tensors are there, ready to be held, and none loses a gradient */
    uint32_t held; /* the slots whose tensor is to be released */
    kept_plan *kept;
    PyObject *plan_owner; /* keeps `kept` while other threads run */
    sb_call call;
    sb_region region;
    /* The rest is too large to clear for each call. */
    int64_t shape[SB_MAX_RANK], origin[SB_MAX_RANK], extent[SB_MAX_RANK], step[SB_MAX_RANK];
    int64_t sizes[SB_MAX_PARAMS][SB_MAX_RANK];
    held_tensor tensors[SLOT_COUNT];
} call_state;

/* NULL for a slot that is no parameter's. */
static inline const sb_param *param_in(const call_state *state, int slot) {
    return slot >= SLOT_PARAM && slot < SLOT_KEY ? state->op->params[slot - SLOT_PARAM] : NULL;
}

static inline const char *name_of(const call_state *state, int slot) {
    static const char *const fixed[] = {"key",   "origin",  "status", "shape",  "at",    "dtype",
                                        "check", "version", "_weak",  "_saved", "_place"};
    return slot < SLOT_PARAM       ? state->op->outputs[slot - SLOT_OUTPUT]->name
           : slot < SLOT_KEY       ? param_in(state, slot)->name
           : slot < SLOT_WORKSPACE ? fixed[slot - SLOT_KEY]
                                   : "scratch memory";
}

static inline bool has_role(const call_state *state, int slot, sb_role role) {
    return param_in(state, slot) && param_in(state, slot)->role == role;
}

static inline bool is_written(int slot) {
    return slot < SLOT_PARAM || slot == SLOT_STATUS;
}

/* NULL for a slot that holds none. */
static inline const DLTensor *tensor_in(const call_state *state, int slot) {
    return state->values[slot].kind == SB_TENSOR ? state->values[slot].as.tensor : NULL;
}

/* torch_tensors.c */
/* Whether its type is exactly Tensor or Parameter. */
bool is_torch_tensor(PyObject *object);
/* Whether it is a number, a text or a Key. */
bool is_python_value(PyObject *object);
/* Whether forward-mode autograd is on. */
bool has_forward_level(void);
/* These two return the place of what they hold. They give NULL, mostly without an exception, where
 * a tensor is not plain. The second holds all of a call's tensors, if they share a device and need
 * no gradient, and marks their changes. */
PyObject *hold_plain_tensor(call_state *state, int slot);
PyObject *hold_untracked_tensors(call_state *state);
/* So that autograd notices if it has saved the old values of a held tensor. */
bool mark_changes(const call_state *state);

/* arguments.c */
/* Fills `values`, `place`, `region` and `call` from `given`. */
bool read_arguments(call_state *state);
/* Takes over a tensor that the call's place has just made, or NULL where it failed to. */
bool adopt_tensor(call_state *state, int slot, PyObject *tensor);
/* Lets go of such a tensor, if the slot has one. */
void drop_tensor(call_state *state, int slot);

/* region.c */
/* Reads an integer or a sequence of them, such as shape=, from a slot. */
bool read_extents(call_state *state, int slot, int64_t *extents, int32_t *rank);
bool read_region(call_state *state);

/* plans.c */
/* Finds or makes the call's plan, and allocates the outputs that the call lacks. */
bool plan_call(call_state *state);

/* run.c */
bool run_call(call_state *state);
/* The one output of a call that has run, or a tuple of them. */
PyObject *gather_results(call_state *state);

/* function.c */
/* Clears the state and fills `given`. The first of `args` is an op's function, and that function's
 * own arguments start at `first`. */
bool start_call(call_state *state, PyObject *const *args, Py_ssize_t first, Py_ssize_t count,
                PyObject *keywords);
/* Lets go of all that a call holds, whether or not its start has failed. */
void end_call(call_state *state);
#define SCOPED __attribute__((cleanup(end_call)))

/* shortcut.c */
/* Runs a call that has been started, or gives None if it needs PyTorch's dispatcher. */
PyObject *run_if_plain(call_state *state, PyObject *device, bool may_record);
