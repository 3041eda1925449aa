#include "odd_call.h"

#include <inttypes.h>
#include <stdio.h>

#include "command/calls/fatal.h"
#include "mistakes.h"

enum { WRITTEN = SB_MAX_OUTPUTS + 1, MOST_WORKSPACE = 1 << 25 };

static bool is_large(const shape *of) {
    double count = 1;
    for (int axis = 0; axis < of->rank; axis++) {
        count *= of->extents[axis] ? (double)of->extents[axis] : 1;
    }
    return count > MOST_ELEMENTS;
}

/* A large output has no memory. */
static tensor *new_output(const sb_output_spec *spec, layout order, DLDevice device) {
    shape of = {spec->rank};
    memcpy(of.extents, spec->shape, (size_t)of.rank * sizeof *of.extents);
    if (!is_large(&of)) {
        return new_tensor_in(order, device, sb_type_of(spec->dtype), of);
    }
    tensor *made = new_tensor_in(LAYOUT_NULL_STRIDES, device, sb_type_of(spec->dtype), SHAPE(0));
    made->shape = of;
    made->dl.ndim = of.rank;
    return made;
}

static prepared_call *prepare(const target *on, request asked) {
    for (int i = 0; i < SB_MAX_OUTPUTS; i++) {
        asked.outputs[i] = new_tensor(on->device, SB_FLOAT32, SHAPE(0));
    }
    prepared_call *prepared = prepare_call(on, &asked);
    prepared->call.check = asked.key.words[0] % SB_CHECK_LATER;
    memset(prepared->output_values, 0, sizeof prepared->output_values);
    for (size_t i = 0; i < prepared->call.output_count; i++) {
        sb_output_spec spec = {sizeof spec};
        if (sb_infer(prepared->op, &prepared->call, i, &spec) == SB_OK) {
            prepared->outputs[i] =
                spec.present ? new_output(&spec, asked.output_layout, on->device) : NULL;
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
    (void)fputs(op->name, stderr);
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

static bool is_written(tensor *const *tensors, const tensor *checked) {
    for (int i = 0; i < WRITTEN; i++) {
        if (tensors[i] == checked) {
            return true;
        }
    }
    return false;
}

/* Without a plan, in one step. A refused call writes nothing, and no other writes but to the
 * elements of its outputs. */
static trial run_watched(const target *on, prepared_call *prepared, const sb_plan *plan) {
    tensor *tensors[MOST_TENSORS];
    const char *before[MOST_TENSORS] = {NULL};
    list_tensors(prepared, tensors);
    for (int i = 0; i < MOST_TENSORS; i++) {
        if (tensors[i] && is_large(&tensors[i]->shape)) {
            return (trial){SB_OK};
        }
        if (tensors[i] && tensors[i]->storage) {
            before[i] = memcpy(scratch(tensors[i]->storage_size), tensors[i]->storage,
                               tensors[i]->storage_size);
        }
    }
    prepared->call.interrupt = interrupt_at_once;
    trial result = {plan ? sb_plan_run(plan, &prepared->call)
                         : sb_run(on->context, prepared->op, &prepared->call)};
    if (result.code == SB_CHECK_FAILED && names_the_op(prepared->op)) {
        result.code = SB_OK; /* all is written as without the check */
    }
    result.ran = result.code == SB_OK || result.code == SB_INTERRUPTED;
    for (int i = 0; i < MOST_TENSORS; i++) {
        if (before[i] && memcmp(before[i], tensors[i]->storage, tensors[i]->storage_size) != 0 &&
            !(result.ran && is_written(tensors, tensors[i]) && guards_are_intact(tensors[i]))) {
            fatal("%s returned %d, and wrote where it may not in tensor %d", prepared->op->name,
                  result.code, i);
        }
    }
    memcpy(result.written, tensors, sizeof result.written);
    return result;
}

static trial run_planned(byte_source *in, const target *on, prepared_call *prepared,
                         const sb_plan *plan, uint8_t filler) {
    const size_t size = sb_plan_workspace_size(plan);
    if (size > MOST_WORKSPACE) {
        return (trial){SB_OK};
    }
    if (one_in(in, 8)) {
        return run_watched(on, prepared, NULL);
    }
    const tensor *workspace =
        new_tensor_in(LAYOUT_UNALIGNED, on->device, SB_UINT64, SHAPE((int64_t)(size + 7) / 8));
    prepared->call.workspace = size ? memset(workspace->dl.data, filler, size) : NULL;
    prepared->call.workspace_size = size;
    if (one_in(in, 6)) {
        make_mistake(in, prepared);
    }
    const trial result = run_watched(on, prepared, plan);
    if (!guards_are_intact(workspace)) {
        fatal("%s wrote outside its workspace", prepared->op->name);
    }
    return result;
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

trial try_request(byte_source *in, const target *on, const request *asked, uint8_t filler,
                  bool verbose) {
    prepared_call *prepared = prepare(on, *asked);
    if (one_in(in, 5)) {
        make_mistake(in, prepared);
    }
    if (verbose) {
        print_call(prepared);
    }
    sb_plan *plan = NULL;
    const sb_code code = sb_plan_create(on->context, prepared->op, &prepared->call, &plan);
    check_description(on, prepared, plan != NULL);
    const trial result = plan ? run_planned(in, on, prepared, plan, filler) : (trial){code};
    sb_plan_destroy(plan);
    if (result.code != SB_OK && !names_the_op(prepared->op)) {
        fatal("%s returned %d with the message \"%s\"", prepared->op->name, result.code,
              sb_last_error());
    }
    return result;
}
