#include "request.h"

#include "fatal.h"

static void place_argument(prepared_call *prepared, argument given) {
    for (size_t i = 0; prepared->op->params[i]; i++) {
        if (strcmp(prepared->op->params[i]->name, given.name) == 0) {
            prepared->args[i] = given.value;
            prepared->call.arg_count =
                i < prepared->call.arg_count ? prepared->call.arg_count : i + 1;
            return;
        }
    }
    fatal("%s has no parameter %s", prepared->op->name, given.name);
}

static tensor *new_output(const target *on, const prepared_call *prepared, size_t output,
                          layout order) {
    sb_output_spec spec = {sizeof spec};
    if (sb_infer(prepared->op, &prepared->call, output, &spec) != SB_OK || !spec.present) {
        return NULL;
    }
    shape of = {spec.rank};
    memcpy(of.extents, spec.shape, sizeof of.extents);
    return new_tensor_in(order, on->device, sb_type_of(spec.dtype), of);
}

static void place_outputs(const target *on, const request *asked, prepared_call *prepared) {
    for (; prepared->op->outputs[prepared->call.output_count]; prepared->call.output_count++) {
        const size_t i = prepared->call.output_count;
        prepared->outputs[i] = asked->outputs[i];
        prepared->output_values[i] = value_of_tensor(asked->outputs[i]);
        if (asked->saves && !asked->outputs[i] &&
            (prepared->op->outputs[i]->flags & SB_OUTPUT_SAVED)) {
            prepared->output_values[i].flags = SB_WANTED;
        }
    }
    for (size_t i = 0; i < prepared->call.output_count; i++) {
        if (!prepared->outputs[i]) {
            prepared->outputs[i] = new_output(on, prepared, i, asked->output_layout);
            prepared->output_values[i] = value_of_tensor(prepared->outputs[i]);
        }
    }
}

prepared_call *prepare_call(const target *on, const request *asked) {
    prepared_call *prepared = scratch(sizeof *prepared);
    *prepared = (prepared_call){
        .call = {sizeof(sb_call), prepared->args, .outputs = prepared->output_values,
                 .key = asked->key, .keys = asked->keys ? &asked->keys->dl : NULL,
                 .region = asked->shape.rank > 0 ? &prepared->region : asked->region,
                 .dtype = asked->dtype},
        .region = {sizeof(sb_region), asked->shape.rank, prepared->shape.extents},
        .shape = asked->shape};
    if (sb_find_op(on->context, asked->op, asked->version, &prepared->op) != SB_OK) {
        fatal("%s", sb_last_error());
    }
    for (size_t i = 0; i < SB_MAX_PARAMS; i++) {
        if (asked->args[i].name) {
            place_argument(prepared, asked->args[i]);
        }
    }
    place_outputs(on, asked, prepared);
    if (!asked->without_status) {
        prepared->status = new_tensor_in(asked->output_layout, on->device, SB_INT64, SHAPE(2));
        upload(prepared->status, (int64_t[]){0, 0});
        prepared->call.status = &prepared->status->dl;
    }
    return prepared;
}

sb_code plan_call(const target *on, prepared_call *prepared, sb_plan **plan) {
    sb_call *call = &prepared->call;
    const sb_code code = sb_plan_create(on->context, prepared->op, call, plan);
    call->workspace_size = sb_plan_workspace_size(*plan);
    prepared->workspace = new_tensor(on->device, SB_UINT8, SHAPE((int64_t)call->workspace_size));
    /* Without guards, a sanitizer is watching. It must see that nothing has written this yet. */
    call->workspace = guard_size ? prepared->workspace->dl.data
                                 : device_scratch(on->device, call->workspace_size);
    return code;
}

outcome run_prepared(const target *on, prepared_call *prepared) {
    sb_plan *plan = NULL;
    outcome result = {plan_call(on, prepared, &plan)};
    result.code = plan ? sb_plan_run(plan, &prepared->call) : result.code;
    sb_plan_destroy(plan);
    if (!guards_are_intact(prepared->workspace)) {
        fatal("%s wrote outside its workspace on %s", prepared->op->name, on->name);
    }
    memcpy(result.outputs, prepared->outputs, sizeof result.outputs);
    if (prepared->status) {
        const int64_t *status = download(prepared->status);
        result.bad_count = status[0];
        result.first_bad = status[0] > 0 ? status[1] : 0;
    }
    return result;
}

outcome run_request(const target *on, const request *asked) {
    return run_prepared(on, prepare_call(on, asked));
}
