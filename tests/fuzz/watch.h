/* What every run promises: a refused call writes nothing, and no other writes but to the elements
 * of its outputs. The fuzzer makes its tensors on the host, and each run gets copies on its own
 * device. */
#pragma once

#include "command/calls/request.h"

/* A call with a larger tensor or workspace is planned, but not run. */
enum { MOST_ELEMENTS = 1 << 19, MOST_WORKSPACE = 1 << 25 };
/* Those of a backward pass, which has its forward call's too. */
enum { MOST_TENSORS = 2 * SB_MAX_OUTPUTS + SB_MAX_PARAMS + 4 };

typedef struct tensor_list {
    int count, written; /* those that the call may write come first */
    tensor *items[MOST_TENSORS];
} tensor_list;

typedef struct trial {
    sb_code code;
    bool ran;          /* false where it was refused, or too large */
    bool flagged;      /* a check failed, at once or later */
    const char *cause; /* the message of SB_CHECK_ALL */
    tensor_list tensors;
} trial;

typedef struct watch {
    const target *on;
    tensor_list tensors;
    const char *before[MOST_TENSORS];
    const tensor *workspace;
} watch;

/* Passes over NULL, and a tensor that is there already. */
void add_tensor(tensor_list *list, tensor *added);
tensor_list list_tensors(const prepared_call *prepared);
bool is_large(const shape *of);
bool has_large(const tensor_list *list);
/* Changes only where the headers say that they are, which is enough to plan with. */
void relabel(const tensor_list *list, DLDevice from, DLDevice to);

/* Gives a call a workspace that is full of `filler`. */
const tensor *lend_workspace(const target *on, sb_call *call, size_t size, uint8_t filler);
/* These two go around a run, whose result is `code`. */
watch start_watch(const target *on, tensor_list tensors, const tensor *workspace);
trial end_watch(const watch *run, const sb_op *op, sb_code code);
