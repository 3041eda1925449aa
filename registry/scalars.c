/* Converts and checks scalar arguments. */
#include <inttypes.h>

#include "call.h"
#include "keys.h"

enum { QUOTED_TEXT_LIMIT = 80 };

static bool is_list(sb_value value) {
    return value.kind == SB_SIZES && value.as.sizes.count <= SB_MAX_RANK &&
           (value.as.sizes.extents || value.as.sizes.count == 0);
}

static void append_value(sb_text *text, const sb_param *param, sb_value value) {
    if (value.kind == SB_NONE || value.kind == SB_FLOAT) {
        sb_append_real(text, value.kind == SB_NONE ? param->default_value : value.as.real, false);
    } else if (value.kind == SB_INT) {
        sb_append(text, "%" PRId64, value.as.integer);
    } else if (value.kind == SB_UINT) {
        sb_append(text, "%" PRIu64, value.as.unsigned_integer);
    } else if (value.kind == SB_TEXT && value.as.text.bytes) {
        const size_t length = value.as.text.length;
        sb_append(text, "\"%.*s\"", length < QUOTED_TEXT_LIMIT ? (int)length : QUOTED_TEXT_LIMIT,
                  value.as.text.bytes);
    } else if (is_list(value)) {
        sb_shape list;
        (void)sb_shape_set(&list, (int32_t)value.as.sizes.count, value.as.sizes.extents);
        sb_append(text, "%s", sb_format_shape(&list).text);
    } else {
        sb_append(text, value.kind == SB_TENSOR ? "a tensor" : "no valid value");
    }
}

static sb_code refuse(sb_code code, const sb_op *op, const sb_param *param, sb_value value,
                      const char *needs, const char *remark) {
    sb_text got = {""};
    append_value(&got, param, value);
    /* Or a whole float would seem to be the integer that it is refused for not being. */
    if (code == SB_BAD_TYPE && value.kind == SB_FLOAT && !strpbrk(got.text, ".en")) {
        sb_append(&got, ".0");
    }
    return SB_FAIL(code, "%s: %s is %s; needs %s%s", op->name, param->name, got.text, needs,
                   remark);
}

static bool is_integer(sb_value value) {
    return value.kind == SB_INT || value.kind == SB_UINT;
}

static sb_code read_choice(const sb_op *op, const sb_param *param, sb_value value,
                           int64_t *option) {
    for (int64_t i = 0; param->choices[i]; i++) {
        const char *choice = param->choices[i];
        if (value.kind == SB_TEXT ? value.as.text.bytes && value.as.text.length == strlen(choice) &&
                                        memcmp(value.as.text.bytes, choice, strlen(choice)) == 0
                                  : (value.kind == SB_NONE || is_integer(value)) && *option == i) {
            *option = i;
            return SB_OK;
        }
    }
    sb_text known = {""};
    for (int i = 0; param->choices[i]; i++) {
        sb_append(&known, "%s\"%s\"", i ? ", " : "", param->choices[i]);
    }
    return refuse(value.kind == SB_TEXT || is_integer(value) ? SB_BAD_VALUE : SB_BAD_TYPE, op,
                  param, value, "one of ", known.text);
}

/* One of the first input's axes after the keys' batch. A negative axis counts from the last. */
static sb_code read_axis(const sb_signature *signature, const sb_param *param, sb_value value,
                         int64_t *option) {
    const sb_op *op = signature->op;
    const int whole = signature->layouts[SB_SLOT_ARGS].shape.rank;
    const int rank =
        whole > sb_key_batch_rank(signature) ? whole - sb_key_batch_rank(signature) : 0;
    const bool integral = value.kind == SB_NONE || is_integer(value);
    if (!integral || *option < (value.kind == SB_UINT ? 0 : -rank) || *option >= rank) {
        sb_text among = {""};
        sb_append(&among, "%s, which has %d", op->params[0]->name, rank);
        if (rank < whole) {
            sb_append(&among, " for each key");
        }
        return refuse(integral ? SB_BAD_VALUE : SB_BAD_TYPE, op, param, value, "an axis of ",
                      among.text);
    }
    *option += *option < 0 ? rank : 0;
    return SB_OK;
}

sb_code sb_read_option(const sb_signature *signature, const sb_param *param, sb_value value,
                       int64_t *option) {
    const sb_op *op = signature->op;
    *option = value.kind == SB_NONE ? (int64_t)param->default_value : value.as.integer;
    if (param->role == SB_ROLE_CHOICE || param->role == SB_ROLE_REDUCTION) {
        return read_choice(op, param, value, option);
    }
    if (param->role == SB_ROLE_AXIS) {
        return read_axis(signature, param, value, option);
    }
    const bool is_count = param->role == SB_ROLE_COUNT;
    const char *needs = is_count ? "an integer from 0 to 2^48" : "true or false";
    if (value.kind != SB_NONE && !is_integer(value)) {
        return refuse(SB_BAD_TYPE, op, param, value, needs, "");
    }
    if (*option < 0 || *option > (is_count ? SB_MAX_ELEMENTS : 1)) {
        return refuse(SB_BAD_VALUE, op, param, value, needs, "");
    }
    return SB_OK;
}

sb_code sb_read_sizes(const sb_op *op, const sb_param *param, sb_value value, sb_inner *sizes) {
    const int64_t one = value.as.integer;
    value =
        value.kind == SB_INT && (param->flags & SB_PARAM_AXES) ? sb_sizes_value(&one, 1) : value;
    if (!is_list(value)) {
        return refuse(SB_BAD_TYPE, op, param, value, "a list of up to 32 integers", "");
    }
    sizes->rank = (int32_t)value.as.sizes.count;
    for (int axis = 0; axis < sizes->rank; axis++) {
        sizes->extents[axis] = value.as.sizes.extents[axis];
        const double size = (double)sizes->extents[axis];
        const sb_domain *domain = &param->domain;
        if (domain->needs ? size < domain->low || size > domain->high : size < 0) {
            return refuse(SB_BAD_VALUE, op, param, value,
                          domain->needs ? domain->needs : "extents of 0 or more", "");
        }
    }
    return SB_OK;
}

static double closed_bound(double bound, bool open, float inwards, sb_type precision) {
    if (precision == SB_FLOAT32) {
        return (double)(open ? nextafterf((float)bound, inwards) : (float)bound);
    }
    return open ? nextafter(bound, (double)inwards) : bound;
}

void sb_prepare_operand(const sb_param *param, int kernel_bits, sb_operand *operand) {
    const sb_domain *domain = &param->domain;
    const bool wide = param->precision == SB_PRECISION_FLOAT64 || kernel_bits == 64;
    operand->precision = param->precision == SB_PRECISION_INT64 || sb_is_option(param) ? SB_INT64
                         : wide                                                        ? SB_FLOAT64
                                                                                       : SB_FLOAT32;
    operand->kind = operand->precision == SB_INT64 ? SB_INT : SB_FLOAT;
    operand->has_domain = domain->needs != NULL;
    if (operand->has_domain) {
        operand->low = closed_bound(domain->low, domain->low_open, INFINITY, operand->precision);
        operand->high =
            closed_bound(domain->high, domain->high_open, -INFINITY, operand->precision);
        operand->low32 = (float)operand->low;
        operand->high32 = (float)operand->high;
    }
}

static sb_code bind_number(const sb_op *op, const sb_param *param, sb_value value,
                           sb_operand *operand) {
    const double exact = value.kind == SB_NONE ? param->default_value : sb_scalar_of(value);
    const double real = operand->precision == SB_FLOAT32 ? (double)(float)exact : exact;
    if (operand->has_domain && !(real >= operand->low && real <= operand->high)) {
        const bool by_rounding = exact > param->domain.low && exact < param->domain.high;
        return refuse(SB_BAD_VALUE, op, param, value, param->domain.needs,
                      by_rounding ? " once it is rounded to float32" : "");
    }
    if (operand->precision == SB_INT64) {
        operand->type = value.kind == SB_UINT ? SB_UINT64 : SB_INT64;
        operand->scalar.words[0] =
            value.kind == SB_NONE ? (uint64_t)(int64_t)exact : value.as.unsigned_integer;
    } else {
        operand->scalar.real = real;
        operand->real32 = (float)real;
    }
    return SB_OK;
}

sb_code sb_bind_scalar(const sb_signature *signature, const sb_param *param, sb_value value,
                       sb_operand *operand) {
    const sb_op *op = signature->op;
    const bool integral = operand->precision == SB_INT64;
    const bool takes_text = param->flags & SB_PARAM_TAKES_TEXT;
    if (value.kind == SB_NONE && (param->flags & SB_PARAM_OPTIONAL)) {
        return SB_OK;
    }
    if (sb_is_option(param)) {
        return sb_read_option(signature, param, value, (int64_t *)operand->scalar.words);
    }
    if (value.kind == SB_TEXT && takes_text && (value.as.text.bytes || !value.as.text.length)) {
        operand->kind = SB_TEXT;
        sb_digest_text(value.as.text.bytes, value.as.text.length, operand->scalar.words);
        return SB_OK;
    }
    if (value.kind != SB_NONE && !is_integer(value) && (integral || value.kind != SB_FLOAT)) {
        return refuse(SB_BAD_TYPE, op, param, value, integral ? "an integer" : "a number",
                      takes_text ? ", a tensor or text" : " or a tensor");
    }
    return bind_number(op, param, value, operand);
}

sb_code sb_refuse_together(const sb_signature *signature, const sb_call *call, const char *needs) {
    sb_text got = {""};
    for (int slot = SB_SLOT_ARGS; slot < signature->slot_count; slot++) {
        const sb_param *param = sb_param_in(signature, slot);
        const sb_value value = sb_value_in(call, slot);
        if (value.kind != SB_NONE ||
            (param->role == SB_ROLE_PARAMETER && !(param->flags & SB_PARAM_OPTIONAL))) {
            if (sb_has_tensor(signature, slot) && signature->op->form != SB_FORM_ELEMENTS) {
                sb_append(&got, "%s is %s %s", param->name,
                          sb_describe_type(signature->layouts[slot].type)->name,
                          sb_format_shape(&signature->layouts[slot].shape).text);
            } else {
                sb_append(&got, "%s is ", param->name);
                append_value(&got, param, value);
            }
            sb_append(&got, ", ");
        }
    }
    if ((signature->op->flags & SB_OP_TAKES_SHAPE) && signature->full_count > 0) {
        sb_append(&got, "shape is %s, ", sb_format_shape(&signature->shard.full).text);
    }
    return SB_FAIL(SB_BAD_VALUE, "%s: %sdtype is %s; needs %s", signature->op->name, got.text,
                   sb_describe_type(signature->type)->name, needs ? needs : "other parameters");
}

sb_code sb_check_together(const sb_signature *signature, const sb_call *call) {
    if (!signature->op->check) {
        return SB_OK;
    }
    sb_value args[SB_MAX_PARAMS];
    sb_gather_args(signature, call, args);
    const char *needs = signature->op->check(args);
    return needs ? sb_refuse_together(signature, call, needs) : SB_OK;
}
