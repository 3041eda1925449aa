/* sb_describe: checks a call and its scalars as a run would, and describes it. */
#include "checks.h"
#include "shape/description.h"
#include "sized.h"

__attribute__((noinline)) static sb_code check_scalars(const sb_call *call,
                                                       const sb_signature *signature) {
    for (int slot = SB_SLOT_ARGS; slot < signature->slot_count; slot++) {
        const sb_param *param = sb_param_in(signature, slot);
        sb_operand operand;
        if (!sb_has_tensor(signature, slot) && param->role != SB_ROLE_SIZES) {
            sb_prepare_operand(param, signature->kernel_bits, &operand);
            SB_TRY(sb_bind_scalar(signature, param, sb_value_in(call, slot), &operand));
        }
    }
    return SB_OK;
}

/* Only a sampler's kernel knows whether its scalars go together, such as uniform's bounds in
 * float16. So it draws one element on the CPU. */
static sb_code check_law(sb_context *context, const sb_call *call, const sb_signature *signature) {
    const sb_op *op = signature->op;
    if (op->form != SB_FORM_ELEMENTS || !op->needs || sb_is_joint(signature) ||
        signature->tensors >> SB_SLOT_ARGS) {
        return SB_OK;
    }
    uint64_t element = 0;
    const DLTensor result = {&element, {kDLCPU, 0}, 0, sb_describe_type(signature->type)->dtype};
    const sb_value output = sb_tensor_value(&result);
    const sb_call one = {sizeof one, call->args, call->arg_count, &output, 1};
    return sb_run(context, op, &one) == SB_BAD_VALUE ? SB_BAD_VALUE : SB_OK;
}

sb_code sb_describe(sb_context *context, const sb_op *op, const sb_call *call,
                    sb_description *description) {
    SB_IN_FLOAT_MODE;
    sb_signature signature;
    SB_TRY(sb_read_signature(op, call, &signature));
    if (!context || !description || !SB_IS_WHOLE(description, outputs)) {
        return SB_FAIL(SB_BAD_VALUE,
                       "%s: context or description is NULL, or the latter lacks its struct_size",
                       op->name);
    }
    SB_TRY(check_scalars(call, &signature));
    sb_describe_axes(call, &signature, description);
    description->may_be_bad = sb_may_be_bad(&signature);
    return check_law(context, call, &signature);
}
