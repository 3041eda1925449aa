/* Runs plans back to back, since a call from Python would cost more than the plan does. */
#include <samebits/samebits.h>

/* Fills `calls` runs of `length` floats at `data`, each by one run of a plan. */
sb_code fill_by_plan(sb_context *context, const char *name, void *data, DLDeviceType device,
                     int64_t calls, int64_t length, void *stream) {
    DLTensor tensor = {.data = data,
                       .device = {device, 0},
                       .ndim = 1,
                       .dtype = {kDLFloat, 32, 1},
                       .shape = &length};
    const sb_value output = sb_tensor_value(&tensor);
    sb_call call = {
        .struct_size = sizeof call, .outputs = &output, .output_count = 1, .stream = stream};
    const sb_op *op = NULL;
    sb_plan *plan = NULL;
    sb_code code = sb_find_op(context, name, 1, &op);
    code = code == SB_OK ? sb_plan_create(context, op, &call, &plan) : code;
    for (int64_t i = 0; code == SB_OK && i < calls; i++) {
        tensor.data = (float *)data + i * length;
        call.key = sb_make_key(42, (uint64_t)i);
        code = sb_plan_run(plan, &call);
    }
    sb_plan_destroy(plan);
    return code;
}
