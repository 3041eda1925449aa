#include "odd_backward.h"

#include "mistakes.h"

/* Mostly a tensor that has a derivative; -1 if the call has none. */
static int take_param(byte_source *in, const prepared_call *forward) {
    const bool any = one_in(in, 16);
    int fitting[SB_MAX_PARAMS] = {-1}, count = 0;
    for (int i = 0; i < (int)forward->call.arg_count; i++) {
        if (tensor_in(forward->args[i]) && (any || forward->op->params[i]->backward)) {
            fitting[count++] = i;
        }
    }
    return fitting[take_below(in, count)];
}

trial try_backward(byte_source *in, const target *on, const prepared_call *forward,
                   uint8_t filler) {
    const sb_op *op = forward->op;
    const int index = take_param(in, forward);
    if (index < 0) {
        return (trial){SB_OK};
    }
    tensor *gradient = take_similar(in, tensor_in(forward->args[index]));
    tensor_list tensors = {1, 1, {gradient}};
    sb_value grads[SB_MAX_OUTPUTS] = {{SB_NONE}};
    for (size_t i = 0; i < forward->call.output_count; i++) {
        const tensor *output = tensor_in(forward->output_values[i]);
        if (output && one_in(in, 8) != (i == 0)) {
            grads[i] = VALUE(take_similar(in, output));
            add_tensor(&tensors, tensor_in(grads[i]));
        }
    }
    if (one_in(in, 8)) {
        spoil_header(in, tensors.items[take_below(in, tensors.count)]);
    }
    const tensor_list saved = list_tensors(forward);
    for (int i = 0; i < saved.count; i++) {
        add_tensor(&tensors, saved.items[i]);
    }
    if (has_large(&tensors)) {
        return (trial){SB_OK};
    }

    const char *name = op->params[index]->name;
    sb_call call = forward->call;
    size_t size = 0;
    relabel(&tensors, HOST, on->device);
    const sb_code code = sb_run_backward(on->context, op, &call, grads, name, &gradient->dl, &size);
    relabel(&tensors, on->device, HOST);
    if (code != SB_OK || size > MOST_WORKSPACE) {
        return (trial){code};
    }
    const bool allocates = one_in(in, 4) && on->device.device_type == kDLCPU;
    const watch run =
        start_watch(on, tensors, lend_workspace(on, &call, allocates ? 0 : size, filler));
    return end_watch(&run, op,
                     sb_run_backward(on->context, op, &call, grads, name, &gradient->dl, NULL));
}
