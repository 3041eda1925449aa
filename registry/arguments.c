/* Reads the kinds, layouts and options of a call's arguments. */
#include "call.h"
#include "sized.h"

sb_code sb_check_call(const sb_op *op, const sb_call *call) {
    if (!op) {
        return SB_FAIL(SB_BAD_VALUE, "op is NULL");
    }
    if (!call || !SB_IS_READABLE(call, interrupt_data) ||
        (call->region && !SB_IS_READABLE(call->region, shift))) {
        return SB_FAIL(SB_BAD_VALUE,
                       "%s: the call is NULL, or it or its region lacks struct_size or sets a "
                       "field that is newer than this library",
                       op->name);
    }
    size_t params = 0, outputs = 0;
    while (op->params[params]) {
        params++;
    }
    while (op->outputs[outputs]) {
        outputs++;
    }
    if (call->arg_count > params || call->output_count > outputs) {
        return SB_FAIL(SB_BAD_TYPE, "%s: got %zu arguments and %zu outputs; takes %zu and %zu",
                       op->name, call->arg_count, call->output_count, params, outputs);
    }
    if ((call->arg_count && !call->args) || (call->output_count && !call->outputs)) {
        return SB_FAIL(SB_BAD_VALUE, "%s: args or outputs is NULL, with a count above 0", op->name);
    }
    return SB_OK;
}

/* The types that a slot's tensor may have, and those in words. */
static uint32_t types_for(const sb_signature *signature, int slot, const char **words) {
    if (slot == SB_SLOT_KEYS) {
        *words = "uint32 or int32";
        return SB_KEY_TYPES;
    }
    if (slot == SB_SLOT_STATUS) {
        *words = "int64";
        return SB_TYPE_BIT(SB_INT64);
    }
    const sb_param *param = slot >= SB_SLOT_ARGS ? sb_param_in(signature, slot) : NULL;
    if (slot == SB_SLOT_SHIFT ||
        (param && param->precision == SB_PRECISION_INT64 && !(param->flags & SB_PARAM_COPIED))) {
        *words = "an integer dtype";
        return SB_INTEGER_TYPES;
    }
    *words = "bool, an integer dtype or a float of 16 to 64 bits";
    return SB_TYPE_BIT(SB_TYPE_COUNT) - 1;
}

static sb_code read_tensor(sb_signature *signature, int slot, sb_value value) {
    const char *op = signature->op->name, *name = sb_name_of(signature, slot), *needs = NULL;
    const DLTensor *tensor = value.as.tensor;
    if (value.kind != SB_TENSOR || !tensor) {
        return SB_FAIL(SB_BAD_TYPE, "%s: %s is %s; needs a tensor", op, name,
                       value.kind == SB_TENSOR ? "NULL"
                       : value.kind == SB_TEXT ? "text"
                                               : "a scalar");
    }
    const sb_type type = sb_type_of(tensor->dtype);
    const uint32_t allowed = types_for(signature, slot, &needs);
    if (type == SB_TYPE_COUNT) {
        return SB_FAIL(SB_BAD_TYPE, "%s: %s has DLPack dtype code %d, %d bits, %d lanes; needs %s",
                       op, name, tensor->dtype.code, tensor->dtype.bits, tensor->dtype.lanes,
                       needs);
    }
    if (!sb_type_in(type, allowed)) {
        return SB_FAIL(SB_BAD_TYPE, "%s: %s is %s; needs %s", op, name,
                       sb_describe_type(type)->name, needs);
    }
    const uint32_t listed = slot >= SB_SLOT_ARGS ? sb_param_in(signature, slot)->types : 0;
    if (listed && !sb_type_in(type, listed)) {
        return sb_refuse_type(signature->op, name, type, listed);
    }
    sb_layout *layout = &signature->layouts[slot];
    needs = sb_layout_set(layout, tensor, type);
    if (needs) {
        return SB_FAIL(SB_BAD_VALUE, "%s: %s has rank %d and shape %s; needs %s", op, name,
                       tensor->ndim, sb_format_shape(&layout->shape).text, needs);
    }
    signature->tensors |= 1U << slot;
    signature->weak |= (value.flags & SB_WEAK ? 1U : 0) << slot;
    return SB_OK;
}

static sb_code read_argument(sb_signature *signature, int slot, sb_value value) {
    const sb_op *op = signature->op;
    const sb_param *param = sb_param_in(signature, slot);
    if (value.kind == SB_NONE && (param->flags & SB_PARAM_REQUIRED)) {
        return SB_FAIL(SB_BAD_TYPE, "%s: %s is missing", op->name, param->name);
    }
    int64_t *option = &signature->options[slot - SB_SLOT_ARGS];
    *option = -1;
    if (value.kind == SB_NONE && (param->flags & SB_PARAM_OPTIONAL)) {
        return SB_OK;
    }
    if (param->role == SB_ROLE_SIZES) {
        return sb_read_sizes(op, param, value, &signature->inner[slot]);
    }
    if (!sb_is_option(param)) {
        const bool needs_tensor = param->role != SB_ROLE_PARAMETER && !sb_never_grows_batch(param);
        return needs_tensor || value.kind == SB_TENSOR ? read_tensor(signature, slot, value)
                                                       : SB_OK;
    }
    SB_TRY(sb_read_option(signature, param, value, option));
    if (param->role == SB_ROLE_REDUCTION) {
        signature->reduction = (sb_reduction)*option;
    } else if (param->role == SB_ROLE_GRADIENT) {
        signature->gradient = *option;
    } else if (param->role == SB_ROLE_AXIS && op->form == SB_FORM_ROWS) {
        signature->axes_after_core = signature->layouts[SB_SLOT_ARGS].shape.rank - 1 - (int)*option;
    }
    return SB_OK;
}

static sb_code check_keys_and_status(const sb_signature *signature) {
    const char *op = signature->op->name;
    const sb_shape *keys = &signature->layouts[SB_SLOT_KEYS].shape;
    const sb_shape *status = &signature->layouts[SB_SLOT_STATUS].shape;
    if (sb_has_tensor(signature, SB_SLOT_KEYS)) {
        if (!(signature->op->flags & SB_OP_KEYED)) {
            return SB_FAIL(SB_BAD_TYPE, "%s: got a key; takes none", op);
        }
        if (keys->rank == 0 || keys->extents[keys->rank - 1] != 4) {
            return SB_FAIL(SB_BAD_VALUE, "%s: key has shape %s; needs [..., 4]", op,
                           sb_format_shape(keys).text);
        }
    }
    if (sb_has_tensor(signature, SB_SLOT_STATUS) &&
        (status->rank != 1 || status->extents[0] != 2)) {
        return SB_FAIL(SB_BAD_VALUE, "%s: status has shape %s; needs [2]", op,
                       sb_format_shape(status).text);
    }
    return SB_OK;
}

sb_code sb_read_arguments(const sb_op *op, const sb_call *call, sb_signature *signature) {
    SB_TRY(sb_check_call(op, call));
    signature->op = op;
    signature->tensors = signature->weak = signature->given = 0;
    signature->full_count = 0;
    signature->axes_after_core = 0;
    signature->reduction = SB_REDUCE_NONE;
    signature->gradient = false;
    for (int slot = 0; slot < SB_MAX_SLOTS; slot++) {
        signature->inner[slot].rank = 0;
    }
    for (int slot = 0; slot < SB_SLOT_ARGS || sb_param_in(signature, slot);
         signature->slot_count = ++slot) {
        const sb_value value = sb_value_in(call, slot);
        signature->given |= (value.kind != SB_NONE ? 1U : 0) << slot;
        if (slot >= SB_SLOT_ARGS) {
            SB_TRY(read_argument(signature, slot, value));
        } else if (value.kind != SB_NONE) {
            SB_TRY(read_tensor(signature, slot, value));
        }
    }
    return check_keys_and_status(signature);
}
