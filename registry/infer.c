/* Works out all that follows from a call's layouts and options: its type, its core dimensions, its
 * batch, and from those its outputs. */
#include <inttypes.h>

#include "call.h"
#include "shape/batch.h"
#include "shape/dims.h"
#include "sized.h"

static bool is_asked_for(const sb_call *call, const sb_signature *signature, int slot) {
    const sb_output *output = sb_output_in(signature, slot);
    const bool wanted =
        sb_has_tensor(signature, slot) || (sb_value_in(call, slot).flags & SB_WANTED);
    return (wanted || !(output->flags & SB_OUTPUT_SAVED)) &&
           (signature->gradient || !(output->flags & SB_OUTPUT_GRADIENT)) &&
           (!output->when || signature->options[sb_param_index(signature->op, output->when)] > 0);
}

static sb_code apply_rule(const sb_call *call, sb_signature *signature, sb_shaping *problem) {
    const sb_op *op = signature->op;
    for (int i = 0; op->outputs[i]; i++) {
        const bool widens =
            (op->outputs[i]->flags & SB_OUTPUT_WIDENED) && signature->type != SB_FLOAT64;
        problem->outputs[i].type = signature->output_types[i] =
            widens ? SB_FLOAT32 : signature->type;
        problem->outputs[i].rank = 0;
    }
    if (!op->rule) {
        return SB_OK;
    }
    sb_value args[SB_MAX_PARAMS];
    sb_gather_args(signature, call, args);
    problem->struct_size = sizeof *problem;
    problem->type = signature->type;
    problem->args = args;
    problem->inner = signature->inner + SB_SLOT_ARGS;
    problem->options = signature->options;
    problem->full_count = signature->full_count;
    const char *needs = op->rule(problem);
    problem->args = NULL;
    for (int i = 0; !needs && op->outputs[i]; i++) {
        if (problem->outputs[i].type >= SB_TYPE_COUNT) {
            return SB_FAIL(SB_PLUGIN_ERROR, "%s: its rule gives %s type %u; needs an sb_type",
                           op->name, op->outputs[i]->name, problem->outputs[i].type);
        }
        if (op->outputs[i]->flags & SB_OUTPUT_TYPED) {
            signature->output_types[i] = problem->outputs[i].type;
        }
    }
    return needs ? sb_refuse_together(signature, call, needs) : SB_OK;
}

static sb_code infer_output(const sb_call *call, sb_signature *signature, int slot,
                            const sb_problem_output *ruled) {
    sb_shape *shape = &signature->output_shapes[slot - SB_SLOT_OUTPUT];
    sb_core *core = &signature->cores[slot];
    const int batch_rank = sb_output_has_batch(signature, slot) ? signature->space.rank : 0;
    const bool asked = is_asked_for(call, signature, slot);
    signature->made |= (asked ? 1U : 0) << slot;
    core->first = batch_rank;
    SB_TRY(sb_match_output(signature, slot, ruled));
    int64_t extents[2 * SB_MAX_RANK];
    for (int index = 0; index < batch_rank; index++) {
        extents[sb_batch_axis(core, index)] = signature->space.extents[index];
    }
    for (int index = 0; index < core->rank; index++) {
        const int8_t dim = core->dims[index];
        extents[core->first + index] =
            core->offsets[index] + (dim == SB_NO_DIM ? 0 : signature->dims[dim].extent);
    }
    const char *needs = sb_shape_set(shape, batch_rank + core->rank, extents);
    if (slot == SB_SLOT_OUTPUT && !(signature->made >> slot & 1)) {
        return SB_FAIL(SB_BAD_VALUE, "%s: no argument gives the result its axes [%s]",
                       signature->op->name, sb_output_in(signature, slot)->axes);
    }
    return needs && asked ? sb_refuse_shape(signature, "the result", shape, needs, NULL) : SB_OK;
}

/* The drivers of rows and chains call the first core dimension the columns. */
static sb_code count_columns(sb_signature *signature) {
    const sb_op *op = signature->op;
    signature->columns = 1;
    if (op->form != SB_FORM_ROWS && !sb_is_joint(signature)) {
        return SB_OK;
    }
    bool binned = false;
    for (int i = 0; op->params[i]; i++) {
        binned |= op->params[i]->role == SB_ROLE_EDGES;
    }
    const sb_dim *dim = signature->dim_count > 0 ? signature->dims : NULL;
    signature->columns = dim ? dim->extent : 0;
    if (signature->columns == 0 || (binned && signature->columns > SB_MAX_BINS)) {
        const bool named = dim && dim->source == SB_FROM_ARGUMENT;
        return SB_FAIL(SB_BAD_VALUE, "%s: %s makes %" PRId64 " %s; needs %s", op->name,
                       named ? op->params[dim->param]->name : "the call", signature->columns,
                       dim ? dim->name : "columns", binned ? "1 to 2^24" : "1 or more");
    }
    return SB_OK;
}

sb_code sb_read_signature(const sb_op *op, const sb_call *call, sb_signature *signature) {
    SB_TRY(sb_read_arguments(op, call, signature));
    SB_TRY(sb_infer_type(call, signature));
    SB_TRY(sb_check_together(signature, call));
    SB_TRY(sb_match_arguments(signature));
    SB_TRY(sb_infer_batch(call, signature));
    sb_shaping problem;
    SB_TRY(apply_rule(call, signature, &problem));
    signature->made = 0;
    for (int i = 0; op->outputs[i]; i++) {
        SB_TRY(infer_output(call, signature, SB_SLOT_OUTPUT + i, &problem.outputs[i]));
    }
    return count_columns(signature);
}

sb_code sb_infer(const sb_op *op, const sb_call *call, size_t output, sb_output_spec *spec) {
    sb_signature signature;
    SB_IN_FLOAT_MODE;
    SB_TRY(sb_read_signature(op, call, &signature));
    if (!spec || !SB_IS_WHOLE(spec, shape)) {
        return SB_FAIL(SB_BAD_VALUE, "%s: spec is NULL or lacks its struct_size", op->name);
    }
    for (size_t i = 0; i <= output; i++) {
        if (!op->outputs[i]) {
            return SB_FAIL(SB_BAD_VALUE, "%s: there is no output number %zu", op->name, output);
        }
    }
    const sb_shape *shape = &signature.output_shapes[output];
    spec->present = (int32_t)(signature.made >> (SB_SLOT_OUTPUT + output) & 1);
    spec->dtype = sb_describe_type(signature.output_types[output])->dtype;
    spec->rank = shape->rank;
    memcpy(spec->shape, shape->extents, (size_t)shape->rank * sizeof *spec->shape);
    return SB_OK;
}
