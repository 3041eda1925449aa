/* Vets a descriptor once, so that everything after can trust it. */
#include <math.h>
#include <samebits/descriptor.h>
#include <string.h>

#include "context.h"
#include "shape/axes.h"
#include "sized.h"

enum {
    OP_FLAGS = 2 * SB_OP_BACKWARD - 1,
    PARAM_FLAGS = 2 * SB_PARAM_FOUND_SIZE - 1,
    OUTPUT_FLAGS = 2 * SB_OUTPUT_UPDATE - 1
};

/* Names become identifiers in every binding. */
static bool is_identifier(const char *name) {
    return name && name[0] >= 'a' && name[0] <= 'z' && strlen(name) < 64 &&
           name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")] == '\0';
}

/* The forms whose drivers act on a role, one bit each. */
static uint32_t forms_for(uint32_t role) {
    enum { ROWS = 1 << SB_FORM_ROWS, TERMS = 1 << SB_FORM_TERMS, SHAPED = 1 << SB_FORM_SHAPED };
    static const uint32_t limited[SB_ROLE_SIZES + 1] = {[SB_ROLE_EDGES] = ROWS,
                                                        [SB_ROLE_COLUMNS] = ROWS,
                                                        [SB_ROLE_AXIS] = ROWS | SHAPED,
                                                        [SB_ROLE_WEIGHTS] = ROWS | TERMS | SHAPED,
                                                        [SB_ROLE_UPSTREAM] = ROWS | TERMS | SHAPED,
                                                        [SB_ROLE_REDUCTION] = ROWS | TERMS | SHAPED,
                                                        [SB_ROLE_GRADIENT] = ROWS | TERMS | SHAPED,
                                                        [SB_ROLE_SIZES] =
                                                            SHAPED | 1 << SB_FORM_ELEMENTS};
    return role > SB_ROLE_SIZES ? 0 : limited[role] ? limited[role] : UINT32_MAX;
}

static bool has_one_named_axis(const char *axes) {
    sb_axis_list list;
    return sb_parse_axes(axes, &list) && list.count == 1 && list.items[0].kind == SB_AXIS_NAMED;
}

/* What a parameter says of shapes must suit its op. */
static const char *fault_of_shape(const sb_op *op, int index) {
    const sb_param *param = op->params[index];
    const bool by_column = param->role == SB_ROLE_EDGES || param->role == SB_ROLE_COLUMNS ||
                           (param->role == SB_ROLE_INPUT && op->form == SB_FORM_ROWS);
    sb_axis_list list;
    if (!sb_parse_axes(param->axes, &list)) {
        return "has axes that break the grammar in samebits/op.h";
    }
    if (by_column && (!has_one_named_axis(param->axes) ||
                      (param->role != SB_ROLE_INPUT) != !!(param->flags & SB_PARAM_SHARED))) {
        return "has the columns, so it needs one named axis, and is shared unless it is an input";
    }
    if (list.count > 0 && !by_column && param->role != SB_ROLE_TENSOR &&
        op->form != SB_FORM_SHAPED && !(op->flags & SB_OP_JOINT)) {
        return "has axes, which needs SB_OP_JOINT or a shaped op";
    }
    if (param->role == SB_ROLE_SIZES && (op->flags & SB_OP_CHAINED)) {
        return "is a list of sizes, which a chained op cannot have";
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
    if (!(forms_for(param->role) >> op->form & 1) || param->precision > SB_PRECISION_INT64 ||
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
    if (sb_param_index(op, param->name) < index) {
        return "has the name of an earlier one";
    }
    return fault_of_shape(op, index);
}

static bool is_valid_output(const sb_op *op, const sb_output *output) {
    sb_axis_list list;
    if (!SB_IS_READABLE(output, when) || !is_identifier(output->name) ||
        output->flags > OUTPUT_FLAGS || !sb_parse_axes(output->axes, &list)) {
        return false;
    }
    const int when = output->when ? sb_param_index(op, output->when) : -1;
    const bool by_rule = list.variadic >= 0 && list.items[list.variadic].kind == SB_AXIS_OWN;
    return (!output->when || (when >= 0 && sb_is_option(op->params[when]))) &&
           (!by_rule || (op->rule && list.count == 1 && !(op->flags & SB_OP_TAKES_SHAPE)));
}

static const char *fault_of_outputs(const sb_op *op) {
    int per_row = 0, per_column = 0;
    for (int i = 0; op->outputs[i]; i++) {
        const sb_output *output = op->outputs[i];
        if (i == SB_MAX_OUTPUTS || !is_valid_output(op, output)) {
            return "at most 4 outputs, each with its struct_size, a name, known flags, valid axes, "
                   "and an option for `when`";
        }
        if (!(output->flags & SB_OUTPUT_SAVED)) {
            ++*(output->axes || (output->flags & SB_OUTPUT_GRADIENT) ? &per_column : &per_row);
        }
    }
    const sb_output *first = op->outputs[0];
    const bool is_joint = op->flags & SB_OP_JOINT;
    if (!first || first->when || (first->flags & (SB_OUTPUT_GRADIENT | SB_OUTPUT_SAVED)) ||
        (op->form != SB_FORM_SHAPED && (per_column > 1 || per_row > 1)) ||
        (op->form == SB_FORM_ELEMENTS &&
         (per_column + per_row > 1 ||
          (is_joint ? !has_one_named_axis(first->axes) : per_column)))) {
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
    if ((op->flags & SB_OP_TAKES_SHAPE) && !shaped) {
        return "SB_FORM_SHAPED for SB_OP_TAKES_SHAPE";
    }
    if ((op->flags & SB_OP_COUNTS_SHAPE) &&
        (elements || !op->params[0] || op->params[0]->role != SB_ROLE_COUNT)) {
        return "a count first, for SB_OP_COUNTS_SHAPE";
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
    if (!op || !SB_IS_READABLE(op, explain) || !is_identifier(op->name)) {
        return SB_FAIL(SB_BAD_VALUE,
                       "a descriptor needs a lower-case identifier for a name, and the struct_size "
                       "of this release's samebits/op.h");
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
