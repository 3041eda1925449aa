#include "odd_call.h"

#include <inttypes.h>
#include <stdio.h>

#include "command/calls/fatal.h"
#include "mistakes.h"
#include "odd_backward.h"

/* A large output has no memory. */
static tensor *new_output(const sb_output_spec *spec, layout order) {
    shape of = {spec->rank};
    memcpy(of.extents, spec->shape, (size_t)of.rank * sizeof *of.extents);
    if (!is_large(&of)) {
        return new_tensor_in(order, HOST, sb_type_of(spec->dtype), of);
    }
    tensor *made = new_tensor_in(LAYOUT_NULL_STRIDES, HOST, sb_type_of(spec->dtype), SHAPE(0));
    made->shape = of;
    made->dl.ndim = of.rank;
    return made;
}

static prepared_call *prepare(byte_source *in, const target *on, request asked) {
    for (int i = 0; i < SB_MAX_OUTPUTS; i++) {
        asked.outputs[i] = new_tensor(HOST, SB_FLOAT32, SHAPE(0));
    }
    prepared_call *prepared = prepare_call(&(target){"", on->context, HOST}, &asked);
    prepared->call.check = (uint64_t)take_below(in, SB_CHECK_LATER + 1);
    for (int i = 0; i < SB_MAX_OUTPUTS; i++) {
        prepared->output_values[i] = (sb_value){SB_NONE, asked.saves ? SB_WANTED : 0};
    }
    for (size_t i = 0; i < prepared->call.output_count; i++) {
        sb_output_spec spec = {sizeof spec};
        if (sb_infer(prepared->op, &prepared->call, i, &spec) == SB_OK) {
            prepared->outputs[i] = spec.present ? new_output(&spec, asked.output_layout) : NULL;
        }
        prepared->output_values[i] = VALUE(prepared->outputs[i]);
    }
    return prepared;
}

static void print_integers(const char *name, const int64_t *integers, int count) {
    (void)fprintf(stderr, " %s [", name);
    for (int i = 0; integers && i < count; i++) {
        (void)fprintf(stderr, " %" PRId64, integers[i]);
    }
    (void)fputs(" ]", stderr);
}

static void print_value(const char *name, sb_value value) {
    const tensor *given = tensor_in(value);
    (void)fprintf(stderr, "\n  %s:", name);
    if (given) {
        print_integers(sb_describe_type(given->type)->name, given->shape.extents,
                       given->shape.rank);
        print_integers("strides", given->dl.strides, given->shape.rank);
    } else if (value.kind == SB_FLOAT) {
        (void)fprintf(stderr, " %.17g", value.as.real);
    } else if (value.kind != SB_NONE) {
        (void)fprintf(stderr, " %" PRId64 " of kind %u", value.as.integer, value.kind);
    }
}

static void print_call(const prepared_call *prepared) {
    const sb_op *op = prepared->op;
    const sb_region *region = prepared->call.region;
    (void)fprintf(stderr, "%s with check %d", op->name, (int)prepared->call.check);
    if (region) {
        print_integers("shape", region->shape, region->rank);
        print_integers("origin", region->origin, region->rank);
        print_integers("extent", region->extent, region->rank);
        print_integers("step", region->step, region->rank);
        print_value("shift", VALUE((const tensor *)region->shift));
    }
    print_value("keys", VALUE((const tensor *)prepared->call.keys));
    for (int i = 0; op->params[i]; i++) {
        print_value(op->params[i]->name, prepared->args[i]);
    }
    for (int i = 0; op->outputs[i]; i++) {
        print_value(op->outputs[i]->name, prepared->output_values[i]);
    }
    (void)fputs("\n", stderr);
}

static bool names_the_op(const sb_op *op) {
    const size_t length = strlen(op->name);
    const char *message = sb_last_error();
    return strncmp(message, op->name, length) == 0 && message[length] == ':' && message[length + 1];
}

static int interrupt_at_once(void *data) {
    (void)data;
    return 1;
}

/* SB_CHECK_ALL fails just where the status counts a bad value. */
static void note_cause(const prepared_call *prepared, trial *result) {
    const tensor *status = prepared->status;
    if (status && prepared->call.status == &status->dl &&
        (*(int64_t *)download(status) > 0) != result->flagged) {
        fatal("%s: the check and the status disagree", prepared->op->name);
    }
    const size_t size = strlen(sb_last_error()) + 1;
    result->cause = result->flagged ? memcpy(scratch(size), sb_last_error(), size) : NULL;
}

static trial run_planned(byte_source *in, const target *on, prepared_call *prepared,
                         const sb_plan *plan, uint8_t filler) {
    sb_call *call = &prepared->call;
    const size_t size = sb_plan_workspace_size(plan);
    if (size > MOST_WORKSPACE) {
        return (trial){SB_OK};
    }
    const bool in_one_step = one_in(in, 8),
               allocates = in_one_step && on->device.device_type == kDLCPU;
    const tensor *workspace = lend_workspace(on, call, allocates ? 0 : size, filler);
    if (!in_one_step && one_in(in, 6)) {
        make_mistake(in, prepared);
    }
    const tensor_list tensors = list_tensors(prepared);
    if (has_large(&tensors)) {
        return (trial){SB_OK};
    }
    call->interrupt = interrupt_at_once;
    const watch run = start_watch(on, tensors, workspace);
    trial result =
        end_watch(&run, prepared->op,
                  in_one_step ? sb_run(on->context, prepared->op, call) : sb_plan_run(plan, call));
    if (result.ran && result.code == SB_OK && call->check == SB_CHECK_ALL &&
        call->struct_size == sizeof *call) {
        note_cause(prepared, &result);
    }
    /* Another target may have needed no workspace. */
    const bool lacked_room = !allocates && call->workspace_size < size && !result.ran;
    return lacked_room ? (trial){SB_OK} : result;
}

/* Every axis of a description has the extent of the tensor that was planned with. */
static void check_description(const target *on, const prepared_call *prepared, bool planned) {
    sb_description call = {sizeof call};
    if (sb_describe(on->context, prepared->op, &prepared->call, &call) != SB_OK || !planned) {
        return;
    }
    for (size_t i = 0; i < prepared->call.arg_count + prepared->call.output_count; i++) {
        const size_t output = i - prepared->call.arg_count;
        const bool is_arg = i < prepared->call.arg_count;
        const sb_value value = is_arg ? prepared->call.args[i] : prepared->call.outputs[output];
        const sb_tensor_axes *axes = is_arg ? &call.args[i] : &call.outputs[output];
        bool same = axes->present == (value.kind == SB_TENSOR) &&
                    (!axes->present || axes->rank == value.as.tensor->ndim);
        for (int axis = 0; same && axis < axes->rank; axis++) {
            same = sb_axis_extent(&call, axes, axis) == value.as.tensor->shape[axis];
        }
        if (!same) {
            fatal("%s: tensor %zu is not as described", prepared->op->name, i);
        }
    }
}

passes try_request(byte_source *in, const target *on, const request *asked, uint8_t filler,
                   bool verbose) {
    prepared_call *prepared = prepare(in, on, *asked);
    if (one_in(in, 5)) {
        make_mistake(in, prepared);
    }
    if (verbose) {
        print_call(prepared);
    }
    sb_plan *plan = NULL;
    const tensor_list tensors = list_tensors(prepared);
    relabel(&tensors, HOST, on->device);
    const sb_code code = sb_plan_create(on->context, prepared->op, &prepared->call, &plan);
    check_description(on, prepared, plan != NULL);
    relabel(&tensors, on->device, HOST);
    const trial forward = plan ? run_planned(in, on, prepared, plan, filler) : (trial){code};
    sb_plan_destroy(plan);
    if ((forward.code != SB_OK || forward.flagged) && !names_the_op(prepared->op)) {
        fatal("%s returned %d with the message \"%s\"", prepared->op->name, forward.code,
              sb_last_error());
    }
    const bool goes_back = forward.ran && forward.code == SB_OK && !one_in(in, 2);
    return (passes){forward, goes_back ? try_backward(in, on, prepared, filler) : (trial){SB_OK}};
}
