/* The type of a call: `dtype`, else that of an output, else of the inputs, else of the tensor
 * parameters, else the op's default. Only an op of floats follows its arguments, and a shaped
 * op its first input. */
#include "call.h"

sb_code sb_refuse_type(const sb_op *op, const char *name, sb_type type, uint32_t allowed) {
    sb_text known = {""};
    for (sb_type each = 0; each < SB_TYPE_COUNT; each++) {
        if (sb_type_in(each, allowed)) {
            sb_append(&known, "%s%s", *known.text ? ", " : "", sb_describe_type(each)->name);
        }
    }
    return SB_FAIL(SB_BAD_TYPE, "%s: %s is %s; needs one of %s", op->name, name,
                   type == SB_TYPE_COUNT ? "unknown" : sb_describe_type(type)->name, known.text);
}

/* The narrowest float that holds all tensors of a role, or SB_TYPE_COUNT. */
static sb_type common_float(const sb_signature *signature, sb_role role) {
    uint32_t seen = 0;
    for (int slot = SB_SLOT_ARGS; slot < signature->slot_count; slot++) {
        if (sb_has_tensor(signature, slot) && !(signature->weak >> slot & 1) &&
            sb_param_in(signature, slot)->role == role) {
            seen |= SB_TYPE_BIT(signature->layouts[slot].type);
        }
    }
    seen &= SB_FLOAT_TYPES & signature->op->types;
    if (seen == (SB_TYPE_BIT(SB_FLOAT16) | SB_TYPE_BIT(SB_BFLOAT16))) {
        return SB_FLOAT32;
    }
    return seen ? (sb_type)(31 - __builtin_clz(seen)) : SB_TYPE_COUNT;
}

static bool copies_a_tensor(const sb_signature *signature) {
    return sb_has_tensor(signature, SB_SLOT_ARGS) &&
           (sb_param_in(signature, SB_SLOT_ARGS)->flags & SB_PARAM_COPIED);
}

static sb_type type_of_arguments(const sb_signature *signature) {
    const sb_op *op = signature->op;
    if (copies_a_tensor(signature)) {
        return signature->layouts[SB_SLOT_ARGS].type;
    }
    const bool has_input = op->params[0] && op->params[0]->role == SB_ROLE_INPUT;
    const sb_type type = common_float(signature, has_input ? SB_ROLE_INPUT : SB_ROLE_PARAMETER);
    if (op->form == SB_FORM_KEYS && sb_has_tensor(signature, SB_SLOT_KEYS)) {
        return signature->layouts[SB_SLOT_KEYS].type;
    }
    const bool follows = type != SB_TYPE_COUNT && sb_type_in(op->default_type, SB_FLOAT_TYPES);
    if (!follows && has_input && sb_is_shaped(signature) &&
        !(signature->weak >> SB_SLOT_ARGS & 1) &&
        sb_type_in(signature->layouts[SB_SLOT_ARGS].type, op->types)) {
        return signature->layouts[SB_SLOT_ARGS].type;
    }
    return follows ? type : (sb_type)op->default_type;
}

sb_code sb_infer_type(const sb_call *call, sb_signature *signature) {
    const sb_op *op = signature->op;
    const char *source = "dtype";
    sb_type type = call->dtype.bits ? sb_type_of(call->dtype) : type_of_arguments(signature);
    for (int slot = SB_SLOT_OUTPUT; slot < SB_SLOT_ARGS && !call->dtype.bits; slot++) {
        if (!sb_has_tensor(signature, slot) ||
            (sb_output_in(signature, slot)->flags & SB_OUTPUT_TYPED)) {
            continue;
        }
        /* A float32 loss goes with every narrower call too. */
        const sb_type own = signature->layouts[slot].type;
        if (!(sb_output_in(signature, slot)->flags & SB_OUTPUT_WIDENED) || own != SB_FLOAT32 ||
            type == SB_FLOAT64) {
            type = own;
            source = sb_name_of(signature, slot);
        }
    }
    if (type == SB_TYPE_COUNT || !sb_type_in(type, op->types)) {
        return sb_refuse_type(op, source, type, op->types);
    }
    if (copies_a_tensor(signature) && type != signature->layouts[SB_SLOT_ARGS].type) {
        return SB_FAIL(SB_BAD_TYPE, "%s: %s is %s; needs that of %s, %s", op->name, source,
                       sb_describe_type(type)->name, op->params[0]->name,
                       sb_describe_type(signature->layouts[SB_SLOT_ARGS].type)->name);
    }
    signature->type = type;
    const bool always_wide = op->form == SB_FORM_KEYS || (op->flags & SB_OP_WIDE);
    signature->kernel_bits = always_wide || sb_type_size(type) == 8 ? 64 : 32;
    return SB_OK;
}
