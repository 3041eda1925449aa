/* A call that is put together by name, as the nodes of XLA's and ONNX's graphs describe one. Names
 * outlive releases, where positions may not.
 *
 * A function that returns bool gives false with `code` and `message` set. */
#pragma once

#include <samebits/samebits.h>
#include <samebits/types.h>

typedef struct {
    const char *bytes;
    size_t length;
} span;

typedef struct {
    const sb_op *op;
    sb_call call;
    sb_region region;
    sb_value args[SB_MAX_PARAMS], outputs[SB_MAX_OUTPUTS];
    DLTensor arg_tensors[SB_MAX_PARAMS], output_tensors[SB_MAX_OUTPUTS], keys, shift, status;
    bool has_ranked_list;
    sb_code code;
    char message[1024];
} named_call;

/* Makes the adapter see the ops and settings of a context, which must never be destroyed. Until
 * then it uses one of its own. */
SB_EXPORT void sb_adapter_use_context(sb_context *context);
/* NULL with sb_last_error set, where none could be made. */
sb_context *adapter_context(void);

span span_of(const char *text);
bool span_is(span text, const char *other);
/* Takes the first name off a list that spaces separate. Past the last, its length is 0. */
span next_name(span *names);
size_t count_names(span names);
bool is_listed(span names, span name);

__attribute__((format(printf, 3, 4))) bool refuse_call(named_call *named, sb_code code,
                                                       const char *format, ...);
/* Takes over the library's last error, unless the code is SB_OK. */
bool call_succeeded(named_call *named, sb_code code);

bool start_call(named_call *named, span op, int64_t version);
/* NULL where the op has none of that name. */
const sb_param *param_named(const named_call *named, span name);
/* Whether the argument is a list of int64 on the host: shape, at_start, at_extent, at_step, or a
 * parameter of sizes. */
bool takes_list(named_call *named, span name);
/* The name is a parameter's or a list's, or key, origin, status or dtype. A DLTensor is copied, but
 * not what it points to. */
bool set_argument(named_call *named, span name, sb_value value);
/* The tensor has no say in the dtype if `weak_names` lists it. */
bool set_tensor(named_call *named, span name, const DLTensor *tensor, span weak_names);
/* The library would take a missing key for key 0, and would not see a part without its shape. */
bool call_is_complete(named_call *named);
void set_output(named_call *named, size_t output, DLTensor tensor);
/* On a GPU, only for a call that needs no workspace. */
bool run_call(named_call *named);
