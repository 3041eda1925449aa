/* Vets a descriptor once, so that everything after can trust it. */
#include <math.h>
#include <string.h>

#include "context.h"
#include "signature.h"
#include "sized.h"

enum { OP_FLAGS = 2 * SB_OP_COUNTS_SHAPE - 1, PARAM_FLAGS = 2 * SB_PARAM_FOUND_SIZE - 1 };

/* Names become identifiers in every binding. */
static bool is_identifier(const char *name) {
    return name && name[0] >= 'a' && name[0] <= 'z' && strlen(name) < 64 &&
           name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")] == '\0';
}

static bool form_allows(uint32_t form, uint32_t role) {
    switch (role) {
    case SB_ROLE_PARAMETER:
    case SB_ROLE_FLAG:
    case SB_ROLE_CHOICE:
        return true;
    case SB_ROLE_INPUT:
        return form != SB_FORM_KEYS;
    case SB_ROLE_COUNT:
        return form != SB_FORM_ELEMENTS && form != SB_FORM_TERMS;
    case SB_ROLE_EDGES:
    case SB_ROLE_COLUMNS:
        return form == SB_FORM_ROWS;
    case SB_ROLE_AXIS:
        return form == SB_FORM_ROWS || form == SB_FORM_SHAPED;
    case SB_ROLE_TENSOR:
    case SB_ROLE_SIZES:
        return form == SB_FORM_SHAPED;
    default:
        return role <= SB_ROLE_GRADIENT && form != SB_FORM_ELEMENTS && form != SB_FORM_KEYS;
    }
}

/* What a parameter says of shapes must suit its op. */
static const char *fault_of_shape(const sb_op *op, int index) {
    const sb_param *param = op->params[index];
    if ((param->flags & SB_PARAM_PER_ROW) && !(op->flags & SB_OP_JOINT)) {
        return "is for each row, which needs SB_OP_JOINT";
    }
    if (param->inner_axes < SB_AFTER_KEYS || param->inner_axes > SB_MAX_RANK ||
        (param->inner_axes != 0 && op->form != SB_FORM_SHAPED)) {
        return "has inner axes, which must be 1 to 32, SB_WHOLE or SB_AFTER_KEYS, in a shaped op";
    }
    if ((param->flags & SB_PARAM_COPIED) && (index > 0 || op->form != SB_FORM_SHAPED)) {
        return "is copied, which needs it to be a shaped op's first";
    }
    if ((param->role == SB_ROLE_AXIS || op->form == SB_FORM_TERMS) &&
        op->params[0]->role != SB_ROLE_INPUT) {
        return "needs the op to have an input";
    }
    return NULL;
}

static const char *fault_of_param(const sb_op *op, int index) {
    const sb_param *param = op->params[index];
    if (!SB_IS_READABLE(param, backward) || !is_identifier(param->name) || !param->summary) {
        return "needs its struct_size, a lower-case identifier for a name, and a summary";
    }
    if (!form_allows(op->form, param->role) || param->precision > SB_PRECISION_INT64 ||
        param->flags > PARAM_FLAGS) {
        return "has a role, precision or flag that the op's form does not know";
    }
    if (param->role == SB_ROLE_INPUT &&
        (!(param->flags & SB_PARAM_REQUIRED) ||
         (index > 0 && op->params[index - 1]->role != SB_ROLE_INPUT))) {
        return "is an input, so it must be required and come before all other parameters";
    }
    if ((param->role == SB_ROLE_CHOICE || param->role == SB_ROLE_REDUCTION) &&
        (!param->choices || !param->choices[0])) {
        return "lists no choices";
    }
    if ((sb_is_option(param) || param->precision == SB_PRECISION_INT64) &&
        !(fabs(param->default_value) < 0x1p63)) {
        return "has a default that no int64 holds";
    }
    for (int earlier = 0; earlier < index; earlier++) {
        if (strcmp(op->params[earlier]->name, param->name) == 0) {
            return "has the name of an earlier one";
        }
    }
    return fault_of_shape(op, index);
}

static const char *fault_of_outputs(const sb_op *op) {
    const bool shaped = op->form == SB_FORM_SHAPED;
    int per_row = 0, per_column = 0;
    for (int i = 0; op->outputs[i]; i++) {
        const sb_output *output = op->outputs[i];
        if (i == SB_MAX_OUTPUTS || !SB_IS_READABLE(output, extent) ||
            !is_identifier(output->name) ||
            output->extent > (shaped ? SB_EXTENT_TYPED : SB_EXTENT_GRADIENT)) {
            return "at most 4 outputs, each with its struct_size, a name and a known extent";
        }
        ++*(output->extent == SB_EXTENT_ROWS || output->extent == SB_EXTENT_LOSS ? &per_row
                                                                                 : &per_column);
    }
    const int most_per_row = op->form == SB_FORM_ROWS || op->form == SB_FORM_TERMS;
    if (!op->outputs[0] || op->outputs[0]->extent == SB_EXTENT_GRADIENT ||
        (!shaped && (per_column > 1 || per_row > most_per_row))) {
        return "outputs that its form can fill";
    }
    return NULL;
}

static const char *fault_of_form(const sb_op *op) {
    const bool elements = op->form == SB_FORM_ELEMENTS, shaped = op->form == SB_FORM_SHAPED;
    if (op->form == SB_FORM_KEYS && (!op->params[0] || op->params[1])) {
        return "exactly one parameter";
    }
    if (!elements && !shaped && !op->params[0]) {
        return "a parameter";
    }
    if (shaped ? !op->shapes : (op->flags & SB_OP_TAKES_SHAPE) != 0) {
        return "SB_FORM_SHAPED together with a shape rule";
    }
    if ((op->flags & SB_OP_COUNTS_SHAPE) && (!(op->flags & SB_OP_TAKES_SHAPE) || !op->params[0] ||
                                             op->params[0]->role != SB_ROLE_COUNT)) {
        return "SB_OP_TAKES_SHAPE and a count first, for SB_OP_COUNTS_SHAPE";
    }
    if ((op->flags & SB_OP_WIDE) && !shaped && (!elements || (op->types & ~SB_INTEGER_TYPES))) {
        return "an element-wise op of integers, or a shaped one, for SB_OP_WIDE";
    }
    const uint32_t chain = SB_OP_CHAINED | SB_OP_KEYED;
    if ((op->flags & (SB_OP_CHAINED | SB_OP_JOINT)) &&
        (!elements || (op->flags & chain) != chain)) {
        return "a keyed element-wise op with SB_OP_CHAINED for a chain";
    }
    return NULL;
}

sb_code sb_check_descriptor(const sb_op *op) {
    if (!op || !SB_IS_READABLE(op, shapes) || !is_identifier(op->name)) {
        return SB_FAIL(SB_BAD_VALUE,
                       "a descriptor needs its struct_size and a lower-case identifier for a name");
    }
    if (op->version == 0 || !op->summary || !op->params || !op->outputs ||
        op->form > SB_FORM_SHAPED || op->flags > OP_FLAGS || op->default_type >= SB_TYPE_COUNT ||
        !sb_type_in(op->default_type, op->types)) {
        return SB_FAIL(SB_BAD_VALUE,
                       "%s: the descriptor needs a version from 1, a summary, parameters, outputs, "
                       "a known form and flags, and a default type among its types",
                       op->name);
    }
    for (int i = 0; op->params[i]; i++) {
        const char *fault = i == SB_MAX_PARAMS ? "is past the limit" : fault_of_param(op, i);
        if (fault) {
            return SB_FAIL(SB_BAD_VALUE, "%s: parameter %d %s", op->name, i, fault);
        }
    }
    const char *needs = fault_of_form(op);
    needs = needs ? needs : fault_of_outputs(op);
    return needs ? SB_FAIL(SB_BAD_VALUE, "%s: the descriptor needs %s", op->name, needs) : SB_OK;
}
