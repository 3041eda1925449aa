/* When a check fails: at once, or later where the device or the host cannot wait. */
#include "checks.h"

#include <samebits/inquiry.h>
#include <stdatomic.h>
#include <unistd.h>

uint64_t sb_check_of(const sb_call *call) {
    return call->struct_size >= offsetof(sb_call, check) + sizeof call->check ? call->check : 0;
}

bool sb_may_be_bad(const sb_signature *signature) {
    const sb_op *op = signature->op;
    const bool judges_inputs = op->form == SB_FORM_SHAPED
                                   ? op->needs != NULL
                                   : op->form != SB_FORM_ELEMENTS && op->form != SB_FORM_KEYS;
    bool may = sb_has_tensor(signature, SB_SLOT_SHIFT) || (op->flags & SB_OP_BAD_RESULTS);
    for (int slot = SB_SLOT_ARGS; slot < signature->slot_count; slot++) {
        const sb_param *param = sb_param_in(signature, slot);
        may |=
            sb_has_tensor(signature, slot) && !(param->flags & SB_PARAM_COPIED) &&
            (judges_inputs || param->domain.needs || (op->needs && param->role != SB_ROLE_INPUT));
    }
    return may;
}

/* A stamp has a bit for each slot that holds a tensor, and above them enough of the descriptor's
 * address to find it again in a table. The origin takes the bit after the parameters'. */
enum { ORIGIN_BIT = SB_MAX_PARAMS, OP_SHIFT };

static uint64_t stamp_of(const sb_op *op) {
    return ((uint64_t)(uintptr_t)op / _Alignof(sb_op) << OP_SHIFT) % (UINT64_C(1) << SB_STAMP_BITS);
}

sb_code sb_plan_check(const sb_call *call, sb_plan *plan) {
    const sb_signature *signature = &plan->signature;
    plan->check = sb_check_of(call);
    if (plan->check > SB_CHECK_LATER) {
        return SB_FAIL(SB_BAD_VALUE, "%s: check is unknown; needs an sb_check", plan->job.op->name);
    }
    if (plan->check != SB_CHECK_NONE && sb_may_be_bad(signature)) {
        plan->job.check = plan->check == SB_CHECK_ALL ? SB_CHECK_ALL : SB_CHECK_ARGUMENTS;
        plan->job.stamp = stamp_of(signature->op) | signature->tensors >> SB_SLOT_ARGS |
                          (sb_has_tensor(signature, SB_SLOT_SHIFT) ? 1U << ORIGIN_BIT : 0);
    }
    return SB_OK;
}

static void add_suspect(sb_text *suspects, const char *name) {
    sb_append(suspects, "%s%s", *suspects->text ? " or " : "", name);
}

/* The tensors are gone by now, so this says what each suspect needs. */
static sb_code report_late(sb_context *context, const sb_backend *backend, sb_late_fault fault) {
    const sb_op *op = sb_get_op(context, 0);
    for (size_t i = 1; op && (stamp_of(op) ^ fault.stamp) >> OP_SHIFT; i++) {
        op = sb_get_op(context, i);
    }
    const bool named = fault.cause != SB_CAUSE_ARGUMENT;
    sb_text suspects = {""}, needs = {""};
    for (int i = 0; op && op->params[i]; i++) {
        const sb_param *param = op->params[i];
        if (named ? fault.cause == SB_SLOT_ARGS + i : fault.stamp >> i & 1) {
            add_suspect(&suspects, param->name);
            if (param->domain.needs) {
                sb_append(&needs, "; needs %s to be %s", param->name, param->domain.needs);
            }
        }
    }
    if (op && op->needs && !(named && *needs.text)) {
        sb_append(&needs, "; needs %s", op->needs);
    }
    if (!named && fault.stamp >> ORIGIN_BIT & 1) {
        add_suspect(&suspects, "origin");
        sb_append(&needs, "; " SB_ORIGIN_NEED);
    }
    if (!op || (!named && (op->flags & SB_OP_BAD_RESULTS))) {
        add_suspect(&suspects, "its result");
    }
    return SB_FAIL(SB_CHECK_FAILED,
                   "%s: an earlier call on %s:%d had a bad value in %s%s. With check=True "
                   "(SB_CHECK_ALL), that call itself fails and says where",
                   op ? op->name : "an op of another context", backend->name, fault.device_id,
                   suspects.text, needs.text);
}

static sb_code poll_backend(sb_context *context, const sb_backend *backend, int32_t device_id) {
    sb_late_fault fault;
    return backend && backend->take_late_fault && backend->take_late_fault(device_id, &fault)
               ? report_late(context, backend, fault)
               : SB_OK;
}

/* Keeps this thread's error for later, unless one is waiting. */
static sb_code keep_failure(sb_context *context) {
    SB_HOLD(sb_table_lock);
    if (context->failed_process != getpid()) {
        context->failure.text[0] = '\0';
        sb_append(&context->failure, "%s, in an earlier call", sb_last_error());
        context->failed_process = getpid();
    }
    return SB_OK;
}

static sb_code take_failure(sb_context *context) {
    if (!context->failed_process) {
        return SB_OK;
    }
    SB_HOLD(sb_table_lock);
    return atomic_exchange(&context->failed_process, 0) == getpid()
               ? SB_FAIL(SB_CHECK_FAILED, "%s", context->failure.text)
               : SB_OK;
}

sb_code sb_run_checked(const sb_plan *plan, const sb_call *call, sb_job *job) {
    if (plan->check != SB_CHECK_LATER) {
        SB_TRY(take_failure(plan->context));
        SB_TRY(poll_backend(plan->context, plan->backend, job->device_id));
    }
    sb_bad_values found = {0, 0};
    job->found = &found;
    const sb_code code = plan->backend->run(plan->kernel, job);
    job->found = NULL;
    if (code != SB_OK || found.count == 0) {
        return code;
    }
    sb_explain(plan, call, job, found);
    return plan->check == SB_CHECK_LATER ? keep_failure(plan->context) : SB_CHECK_FAILED;
}

static sb_code poll_all(sb_context *context, bool wait) {
    SB_TRY(take_failure(context));
    for (const sb_module *module = context->modules; module; module = module->next) {
        const sb_backend *backend = module->plugin ? module->plugin->backend : NULL;
        SB_TRY(wait && backend && backend->synchronize ? backend->synchronize() : SB_OK);
        SB_TRY(poll_backend(context, backend, -1));
    }
    return SB_OK;
}

sb_code sb_poll_checks(sb_context *context) {
    SB_REFUSE_NULL(context);
    return poll_all(context, false);
}

sb_code sb_synchronize(sb_context *context) {
    SB_REFUSE_NULL(context);
    return poll_all(context, true);
}
