/* sb_run_backward: makes the calls that samebits/backward.h describes. */
#include <stdlib.h>

#include "plan.h"

enum { ALIGNMENT = 256 };

typedef struct {
    sb_context *context;
    const sb_op *op;
    const sb_call *call; /* the forward one */
    const sb_value *grads;
    const DLTensor *gradient;
    DLDataType wide; /* the dtype of inner results */
    sb_region region;
    bool runs;    /* or else it only counts the memory */
    void *memory; /* for inner results and workspaces */
    size_t used;
    uint32_t unread; /* a bit for each of `grads` that no call has taken */
} backward_pass;

typedef struct {
    DLTensor tensor;
    sb_output_spec spec;
} result;

static char *reserve(backward_pass *pass, size_t size) {
    char *start = pass->runs && pass->memory ? (char *)pass->memory + pass->used : NULL;
    pass->used += (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    return start;
}

static bool has_shape(const DLTensor *tensor, int32_t rank, const int64_t *shape) {
    return tensor->ndim == rank && (!rank || !memcmp(tensor->shape, shape, rank * sizeof *shape));
}

/* The last call writes the gradient itself, where it has the shape and width of that. */
static sb_code run_op(backward_pass *pass, const sb_op *op, sb_call call, size_t wanted,
                      bool is_last, result *made) {
    const DLTensor *gradient = pass->gradient;
    result others[SB_MAX_OUTPUTS];
    sb_value outputs[SB_MAX_OUTPUTS] = {{0}};
    made->spec.struct_size = sizeof made->spec;
    SB_TRY(sb_infer(op, &call, wanted, &made->spec));
    is_last &= has_shape(gradient, made->spec.rank, made->spec.shape) &&
               (call.dtype.bits ? (call.dtype.bits == 64) == (gradient->dtype.bits == 64)
                                : sb_type_of(made->spec.dtype) == sb_type_of(gradient->dtype));
    call.dtype = is_last ? gradient->dtype : call.dtype;
    size_t count = 0;
    for (; op->outputs[count]; count++) {
        result *each = count == wanted ? made : &others[count];
        sb_output_spec *spec = &each->spec;
        spec->struct_size = sizeof *spec;
        SB_TRY(sb_infer(op, &call, count, spec));
        size_t size = spec->present && !(is_last && each == made) ? spec->dtype.bits / 8 : 0;
        for (int axis = 0; axis < spec->rank; axis++) {
            size *= (size_t)spec->shape[axis];
        }
        const DLTensor own = {reserve(pass, size), gradient->device, spec->rank, spec->dtype,
                              spec->shape};
        each->tensor = is_last && each == made ? *gradient : own;
        outputs[count] = spec->present ? sb_tensor_value(&each->tensor) : outputs[count];
    }
    call.outputs = outputs;
    call.output_count = count;
    call.stream = pass->call->stream;
    sb_plan *plan = NULL;
    SB_TRY(sb_plan_create(pass->context, op, &call, &plan));
    call.workspace_size = sb_plan_workspace_size(plan);
    call.workspace = reserve(pass, call.workspace_size);
    const sb_code code = pass->runs ? sb_plan_run(plan, &call) : SB_OK;
    sb_plan_destroy(plan);
    return code;
}

static sb_value number(double value) {
    return fabs(value) < 0x1p62 && value == floor(value) ? sb_int_value((int64_t)value)
                                                         : sb_float_value(value);
}

static sb_value saved(const backward_pass *pass, const char *name) {
    const int index = sb_param_index(pass->op, name);
    const sb_value value =
        sb_value_in(pass->call, index < 0 ? SB_SLOT_OUTPUT + sb_output_index(pass->op, name)
                                          : SB_SLOT_ARGS + index);
    const bool has_default = index >= 0 && !(pass->op->params[index]->flags & SB_PARAM_OPTIONAL);
    return value.kind == SB_NONE && has_default ? number(pass->op->params[index]->default_value)
                                                : value;
}

static sb_value bound_value(backward_pass *pass, sb_binding from) {
    const sb_value none = {SB_NONE},
                   value = from.kind == SB_BIND_SAVED || from.kind == SB_BIND_EXTENT
                               ? saved(pass, from.name)
                               : none;
    const int rank = value.kind == SB_TENSOR ? value.as.tensor->ndim : 0;
    const double axis = from.number + (from.number < 0 ? rank : 0);
    const int output = from.name ? sb_output_index(pass->op, from.name) : 0;
    switch (from.kind) {
    case SB_BIND_GRADIENT:
        pass->unread &= ~(1U << output);
        return (size_t)output < pass->call->output_count ? pass->grads[output] : none;
    case SB_BIND_NUMBER:
        return number(from.number);
    case SB_BIND_CHOICE:
        return sb_text_value(from.name, strlen(from.name));
    case SB_BIND_SHAPE:
        return sb_sizes_value(pass->gradient->shape, (size_t)pass->gradient->ndim);
    case SB_BIND_EXTENT:
        return axis >= 0 && axis < rank ? sb_int_value(value.as.tensor->shape[(int)axis]) : none;
    default:
        return value;
    }
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static sb_code run_call(backward_pass *pass, const sb_backward *backward, bool is_last,
                        result *made) {
    const sb_op *op = pass->op;
    if (!backward->op) {
        const sb_value grad = bound_value(pass, (sb_binding){.kind = SB_BIND_GRADIENT});
        made->tensor = grad.kind == SB_TENSOR ? *grad.as.tensor : *pass->gradient;
        return SB_OK;
    }
    SB_TRY(strcmp(backward->op, SB_SELF) == 0 ? SB_OK
                                              : sb_find_op(pass->context, backward->op, 1, &op));
    result inner[SB_MAX_PARAMS];
    sb_value args[SB_MAX_PARAMS];
    sb_call call = {sizeof call, args,
                    .dtype = backward->keeps_type ? (DLDataType){0} : pass->wide};
    for (size_t i = 0; op->params[i]; call.arg_count = ++i) {
        const sb_binding from = sb_binding_of(pass->op, backward, op->params[i]->name);
        SB_TRY(from.kind == SB_BIND_RESULT ? run_call(pass, from.call, false, &inner[i]) : SB_OK);
        args[i] = from.kind == SB_BIND_RESULT ? sb_tensor_value(&inner[i].tensor)
                                              : bound_value(pass, from);
    }
    if (op->flags & SB_OP_KEYED) {
        call.key = pass->call->key;
        call.keys = pass->call->keys;
        call.region = sb_takes_region(op) && pass->region.rank >= 0 ? &pass->region : NULL;
    }
    return run_op(pass, op, call, backward->output, is_last, made);
}

/* The result is summed over the axes that the parameter lacks, then over those where it has an
 * extent of 1, and is then converted. */
static sb_code run_pass(backward_pass *pass, const sb_backward *backward) {
    const DLTensor *gradient = pass->gradient;
    result steps[4], *last = steps;
    pass->used = 0;
    SB_TRY(run_call(pass, backward, true, last));
    for (int step = 0; step < 3; step++) {
        const DLTensor *terms = &last->tensor;
        int64_t axes[SB_MAX_RANK];
        size_t count = 0;
        for (int back = terms->ndim; step < 2 && back > 0; back--) {
            axes[count] = -back;
            count += step == 0 ? back > gradient->ndim
                               : terms->shape[terms->ndim - back] !=
                                     gradient->shape[gradient->ndim - back];
        }
        const sb_value args[] = {sb_tensor_value(terms), sb_sizes_value(axes, count),
                                 sb_int_value(step)};
        const sb_call call = {sizeof call, args, step < 2 ? 3 : 1,
                              .dtype = step < 2 ? pass->wide : gradient->dtype};
        if (step < 2 ? count > 0
                     : terms->shape != gradient->shape || terms->data != gradient->data) {
            const sb_op *op = NULL;
            SB_TRY(sb_find_op(pass->context, step < 2 ? "sum" : "multiply_add", 1, &op));
            SB_TRY(run_op(pass, op, call, 0, true, ++last));
        }
    }
    return last->tensor.shape == gradient->shape
               ? SB_OK
               : SB_FAIL(SB_PLUGIN_ERROR,
                         "%s: a backward op's result is smaller than its parameter",
                         pass->op->name);
}

/* A backward op might take a saved output that is missing for one that the call does not make. */
static sb_code describe_forward(sb_context *context, const sb_op *op, const sb_call *call,
                                sb_description *forward) {
    SB_TRY(sb_check_call(op, call));
    sb_value outputs[SB_MAX_OUTPUTS];
    sb_call with_all = {
        sizeof with_all,        call->args,          call->arg_count, outputs, .keys = call->keys,
        .region = call->region, .dtype = call->dtype};
    for (int i = 0; op->outputs[i]; with_all.output_count = (size_t)++i) {
        outputs[i] = sb_value_in(call, SB_SLOT_OUTPUT + i);
        outputs[i].flags |= SB_WANTED;
    }
    SB_TRY(sb_describe(context, op, &with_all, forward));
    for (int i = 0; op->outputs[i]; i++) {
        if (forward->outputs[i].present && outputs[i].kind != SB_TENSOR) {
            return SB_FAIL(SB_BAD_VALUE, "%s: the backward pass needs the output %s", op->name,
                           op->outputs[i]->name);
        }
    }
    return SB_OK;
}

static bool is_shaped_like(const DLTensor *tensor, sb_value model) {
    return tensor && (tensor->shape || !tensor->ndim) && model.kind == SB_TENSOR &&
           has_shape(tensor, model.as.tensor->ndim, model.as.tensor->shape);
}

static sb_code read_grads(backward_pass *pass, int param) {
    const sb_call *call = pass->call;
    bool fits = is_shaped_like(pass->gradient, sb_value_in(call, SB_SLOT_ARGS + param));
    for (size_t i = 0; fits && pass->grads && i < call->output_count; i++) {
        const sb_value grad = pass->grads[i];
        if (grad.kind != SB_NONE) {
            fits = grad.kind == SB_TENSOR && is_shaped_like(grad.as.tensor, call->outputs[i]);
            pass->wide.bits = fits && grad.as.tensor->dtype.bits == 64 ? 64 : pass->wide.bits;
            pass->unread |= 1U << i;
        }
    }
    return fits && pass->unread ? SB_OK
                                : SB_FAIL(SB_BAD_VALUE,
                                          "%s: needs a gradient with the shape of the tensor %s, "
                                          "and grads with the shapes of the outputs",
                                          pass->op->name, pass->op->params[param]->name);
}

sb_code sb_run_backward(sb_context *context, const sb_op *op, const sb_call *call,
                        const sb_value *grads, const char *param, const DLTensor *gradient,
                        size_t *workspace_size) {
    sb_description forward = {sizeof forward};
    SB_TRY(describe_forward(context, op, call, &forward));
    int64_t extents[SB_MAX_RANK];
    for (int axis = 0; axis < forward.region_rank; axis++) {
        extents[axis] = forward.dims[axis].extent;
    }
    backward_pass pass = {context, op, call, grads, gradient, {kDLFloat, 32, 1}};
    pass.region =
        call->region ? *call->region : (sb_region){sizeof(sb_region), forward.region_rank, extents};
    pass.region.extent = extents;
    const int index = sb_param_index(op, param);
    const sb_backward *backward = index < 0 ? NULL : op->params[index]->backward;
    if (backward && backward->unless && sb_scalar_of(saved(&pass, backward->unless)) != 0) {
        backward = backward->otherwise;
    }
    if (!backward) {
        return SB_FAIL(SB_NOT_FOUND, "%s: there is no derivative for %s", op->name,
                       param ? param : "NULL");
    }
    SB_TRY(read_grads(&pass, index));
    SB_TRY(run_pass(&pass, backward));
    if (pass.unread) {
        return SB_FAIL(SB_NOT_FOUND, "%s: %s has no derivative for %s", op->name,
                       op->outputs[__builtin_ctz(pass.unread)]->name, param);
    }
    if (workspace_size) {
        *workspace_size = pass.used;
        return SB_OK;
    }
    const bool allocates = !call->workspace && gradient->device.device_type == kDLCPU;
    if (!allocates && pass.used > (call->workspace ? call->workspace_size : 0)) {
        return SB_FAIL(SB_BAD_VALUE, "%s: the backward pass needs a workspace of %zu bytes",
                       op->name, pass.used);
    }
    void *own = NULL;
    SB_TRY(allocates ? sb_new_workspace(op, pass.used, &own) : SB_OK);
    pass.memory = allocates ? own : call->workspace;
    pass.runs = true;
    const sb_code code = run_pass(&pass, backward);
    free(own);
    return code;
}
