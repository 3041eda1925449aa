/* Reads the arguments where a call's first bad value is, and says which one is at fault. */
#include <inttypes.h>
#include <samebits/inquiry.h>
#include <stdarg.h>
#include <stdio.h>

#include "checks.h"
#include "shape/element.h"
#include "shape/position.h"

enum { WINDOW_SIZE = 1 << 13 };

typedef struct {
    sb_inquiry view;
    const sb_plan *plan;
    const sb_call *call;
    sb_position position;
    sb_text cause;
    /* The latest piece of a device's memory that was copied to the host. */
    const char *window_begin, *window_end;
    char window[WINDOW_SIZE];
} inquiry;

static bool has_core_axes(const sb_signature *signature, int slot) {
    return sb_has_tensor(signature, slot) && signature->cores[slot].rank > 0;
}

/* Sets an entry's index along each axis of its tensor, and returns a host address of it or NULL. */
static const char *locate(inquiry *own, int slot, int64_t entry, sb_shape *index) {
    const sb_layout *layout = &own->plan->signature.layouts[slot];
    const char *data = own->view.job->operands[slot].data;
    const char *at =
        data + sb_locate_entry(&own->plan->signature, &own->position, slot, entry, index);
    if (!own->plan->backend->read) {
        return at;
    }
    if (at < own->window_begin || at + layout->size > own->window_end) {
        const size_t rest = (size_t)(data + layout->highest + layout->size - at);
        const size_t size = rest < WINDOW_SIZE ? rest : WINDOW_SIZE;
        own->window_begin = at;
        own->window_end =
            own->plan->backend->read(own->view.job, own->window, at, size) ? at + size : at;
    }
    return at < own->window_end ? own->window + (at - own->window_begin) : NULL;
}

static double read_entry(sb_inquiry *view, int slot, int64_t entry) {
    inquiry *own = (inquiry *)view;
    const sb_signature *signature = &own->plan->signature;
    if (entry < 0 || entry >= view->entries[slot]) {
        return (double)NAN;
    }
    if (!sb_has_tensor(signature, slot)) {
        const sb_value given = sb_value_in(own->call, slot);
        return given.kind == SB_NONE ? sb_param_in(signature, slot)->default_value
                                     : sb_scalar_of(given);
    }
    sb_shape index;
    const char *at = locate(own, slot, entry, &index);
    return at ? sb_scalar_of(sb_read_element(signature->layouts[slot].type, at)) : (double)NAN;
}

/* Such as "logits[3, 17] is nan". */
static void append_entry(inquiry *own, int slot, int64_t entry) {
    const sb_signature *signature = &own->plan->signature;
    sb_shape index = {0};
    const char *at = sb_has_tensor(signature, slot) ? locate(own, slot, entry, &index) : NULL;
    sb_append(&own->cause, "%s%s%s is ", *own->cause.text ? ", " : "", sb_name_of(signature, slot),
              at && has_core_axes(signature, slot) ? sb_format_shape(&index).text : "");
    if (at) {
        sb_append(&own->cause, "%s", sb_format_element(signature->layouts[slot].type, at).text);
    } else {
        sb_append_real(&own->cause, read_entry(&own->view, slot, entry), false);
    }
}

__attribute__((format(printf, 4, 5))) static bool blame(sb_inquiry *view, int slot, int64_t entry,
                                                        const char *format, ...) {
    inquiry *own = (inquiry *)view;
    sb_text needs;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(needs.text, sizeof needs.text, format, arguments);
    va_end(arguments);
    const bool names_entry = slot != SB_NO_SLOT && entry >= 0 && entry < view->entries[slot];
    if (names_entry) {
        append_entry(own, slot, entry);
    }
    sb_append(&own->cause, "%s%s", names_entry ? "; needs " : "", needs.text);
    return true;
}

static bool blame_outlier(sb_inquiry *view, int slot, const sb_param *param) {
    const sb_operand *operand = &view->job->operands[slot];
    const bool edges = param->role == SB_ROLE_EDGES;
    double before = -HUGE_VAL;
    for (int64_t entry = 0; (operand->has_domain || edges) && entry < view->entries[slot];
         entry++) {
        const double exact = read_entry(view, slot, entry);
        const double seen = operand->precision == SB_FLOAT32 ? (double)(float)exact : exact;
        if (edges && !(seen > before && isfinite(seen))) {
            return blame(view, slot, entry, "finite edges that increase");
        }
        if (operand->has_domain && !(seen >= operand->low && seen <= operand->high)) {
            const bool rounded = exact > param->domain.low && exact < param->domain.high;
            return blame(view, slot, entry, "%s%s", param->domain.needs,
                         rounded ? " once it is rounded to float32" : "");
        }
        before = seen;
    }
    return false;
}

/* Judges the tensors with core axes, or else those without. */
static bool blame_domain(inquiry *own, bool with_core_axes) {
    const sb_signature *signature = &own->plan->signature;
    for (int slot = SB_SLOT_ARGS; slot < signature->slot_count; slot++) {
        if (sb_has_tensor(signature, slot) && with_core_axes == has_core_axes(signature, slot) &&
            blame_outlier(&own->view, slot, sb_param_in(signature, slot))) {
            return true;
        }
    }
    return false;
}

/* Lists each tensor's first entry that is NaN, or with a sign that infinity. */
static bool list_not_finite(inquiry *own, int sign) {
    const sb_job *job = own->view.job;
    for (int slot = SB_SLOT_ARGS; slot < job->slot_count; slot++) {
        const bool listed = job->operands[slot].data && !job->operands[slot].has_domain &&
                            job->operands[slot].type >= SB_FLOAT16;
        for (int64_t entry = 0; listed && entry < own->view.entries[slot]; entry++) {
            const double value = read_entry(&own->view, slot, entry);
            if (sign ? value == sign * HUGE_VAL : isnan(value)) {
                append_entry(own, slot, entry);
                break;
            }
        }
    }
    return *own->cause.text;
}

/* Where no single rule is broken: the worst that is not finite, since -inf is often valid, or else
 * every number that the bad value was made of. */
static void list_suspects(inquiry *own) {
    const sb_signature *signature = &own->plan->signature;
    const sb_op *op = signature->op;
    const bool listed =
        op->form != SB_FORM_TERMS &&
        (list_not_finite(own, 0) || list_not_finite(own, 1) || list_not_finite(own, -1));
    for (int slot = SB_SLOT_ARGS; !listed && slot < signature->slot_count; slot++) {
        if (own->view.entries[slot] == 1 && !sb_is_option(sb_param_in(signature, slot)) &&
            !has_core_axes(signature, slot)) {
            append_entry(own, slot, 0);
        }
    }
    const bool shifted = sb_has_tensor(signature, SB_SLOT_SHIFT);
    if (op->needs || !shifted) {
        sb_append(&own->cause, "%sneeds %s", *own->cause.text ? "; " : "",
                  op->needs ? op->needs : "other values");
    }
    if (shifted) {
        sb_append(&own->cause, "%s" SB_ORIGIN_NEED, *own->cause.text ? "; " : "");
    }
}

static int64_t legible_entries(const sb_signature *signature, const sb_job *job, int slot) {
    const char *data = job->operands[slot].data;
    if (!sb_has_tensor(signature, slot)) {
        return slot >= SB_SLOT_ARGS && job->operands[slot].kind != SB_NONE;
    }
    bool legible = signature->layouts[slot].count > 0;
    for (int output = SB_SLOT_OUTPUT; slot >= SB_SLOT_ARGS && output < SB_SLOT_ARGS; output++) {
        legible &= job->operands[output].data != data;
    }
    return legible ? sb_count_entries(signature, slot) : 0;
}

void sb_explain(const sb_plan *plan, const sb_call *call, const sb_job *job, sb_bad_values found) {
    const sb_signature *signature = &plan->signature;
    const sb_op *op = signature->op;
    const sb_position position = sb_position_of(signature, found.first);
    inquiry own = {{sizeof own.view, job, position.row, .read = read_entry, .blame = blame},
                   plan,
                   call,
                   position};
    for (int slot = SB_SLOT_OUTPUT; slot < signature->slot_count; slot++) {
        own.view.entries[slot] = legible_entries(signature, job, slot);
    }
    if (!blame_domain(&own, false) && !(op->explain && op->explain(&own.view)) &&
        !blame_domain(&own, true)) {
        list_suspects(&own);
    }
    sb_fail(SB_CHECK_FAILED, "%s: %" PRId64 " bad %s%s, the first at index %" PRId64 "%s: %s",
            op->name, found.count, sb_unit_of(signature), found.count > 1 ? "s" : "", found.first,
            sb_format_position(&position).text, own.cause.text);
}
