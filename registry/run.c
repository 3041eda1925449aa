/* Binds a call's pointers and scalars to a plan, checks them, and hands the job to the backend. */
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "checks.h"
#include "shape/batch.h"
#include "shape/overlap.h"

static sb_code refuse_change(const sb_signature *signature, const char *name) {
    return SB_FAIL(SB_BAD_VALUE,
                   "%s: %s differs from the plan's in kind, shape, strides, dtype, device or a "
                   "value that fixes a shape; needs a new plan",
                   signature->op->name, name);
}

static sb_code bind_tensor(const sb_signature *signature, int slot, sb_value value,
                           sb_operand *operand) {
    const sb_layout *layout = &signature->layouts[slot];
    const DLTensor *tensor = value.as.tensor;
    /* Some hosts give an empty tensor an address and some do not. To a kernel it always has one. */
    static _Alignas(256) char nowhere;
    char *data = operand->data = layout->count == 0 ? &nowhere
                                 : tensor->data     ? (char *)tensor->data + tensor->byte_offset
                                                    : NULL;
    const char *fault = NULL;
    if (value.flags & ~(uint32_t)(SB_READ_ONLY | SB_WEAK)) {
        fault = "has a flag that this library does not know; needs SB_READ_ONLY, SB_WEAK or none";
    } else if (sb_is_written(slot) && (value.flags & SB_READ_ONLY)) {
        fault = "is read-only; needs to be writable";
    } else if (!data) {
        fault = "has NULL data; needs memory for its elements";
    } else if ((uintptr_t)data & (uintptr_t)(layout->size - 1)) {
        fault = "is misaligned; needs an address that is a multiple of its element's size";
    }
    return fault ? SB_FAIL(SB_BAD_VALUE, "%s: %s %s", signature->op->name,
                           sb_name_of(signature, slot), fault)
                 : SB_OK;
}

static bool decides_shapes(const sb_signature *signature, const sb_param *param) {
    bool decides = (param->role != SB_ROLE_FLAG && param->role != SB_ROLE_CHOICE) ||
                   sb_is_shaped(signature) || signature->op->rule;
    for (const sb_output *const *output = signature->op->outputs; *output; output++) {
        decides |= (*output)->when && strcmp((*output)->when, param->name) == 0;
    }
    return decides;
}

static sb_code bind_scalar(const sb_signature *signature, int slot, sb_value value,
                           sb_operand *operand) {
    const sb_param *param = sb_param_in(signature, slot);
    bool same = true;
    if (param->role == SB_ROLE_SIZES && value.kind != SB_NONE) {
        const sb_inner *planned = &signature->inner[slot];
        sb_inner given;
        SB_TRY(sb_read_sizes(signature->op, param, value, &given));
        const size_t size = (size_t)given.rank * sizeof *given.extents;
        same = given.rank == planned->rank && memcmp(given.extents, planned->extents, size) == 0;
    } else {
        const uint64_t planned = operand->scalar.words[0];
        SB_TRY(sb_bind_scalar(signature, param, value, operand));
        same = operand->scalar.words[0] == planned || !sb_is_option(param) ||
               !decides_shapes(signature, param);
    }
    return same ? SB_OK : refuse_change(signature, param->name);
}

static bool region_matches(const sb_signature *signature, const sb_region *region) {
    const sb_shard *shard = &signature->shard;
    bool same = region->rank == shard->full.rank && (region->shape || region->rank == 0);
    for (int axis = 0; same && axis < region->rank; axis++) {
        same = region->shape[axis] == shard->full.extents[axis] &&
               (region->step ? region->step[axis] : 1) == shard->steps[axis] &&
               (!region->extent || region->extent[axis] == signature->part.extents[axis]);
    }
    return same;
}

/* Whether a call has the tensors, the region and the check that its plan was made for. */
static sb_code match_plan(const sb_plan *plan, const sb_call *call) {
    const sb_signature *signature = &plan->signature;
    for (int slot = 0; slot < signature->slot_count; slot++) {
        const sb_value value = sb_value_in(call, slot);
        const bool same = sb_has_tensor(signature, slot)
                              ? value.kind == SB_TENSOR && value.as.tensor &&
                                    sb_layout_matches(&signature->layouts[slot], value.as.tensor)
                              : value.kind != SB_TENSOR &&
                                    (value.kind != SB_NONE) == (signature->given >> slot & 1);
        SB_TRY(same ? SB_OK : refuse_change(signature, sb_name_of(signature, slot)));
    }
    if (call->region ? !plan->has_region || !region_matches(signature, call->region)
                     : plan->has_region) {
        return refuse_change(signature, "the region");
    }
    return sb_check_of(call) == plan->check ? SB_OK : refuse_change(signature, "check");
}

static sb_code bind_region(const sb_signature *signature, const sb_region *region, sb_job *job,
                           sb_shift *shift) {
    if (!region->shift || region->rank == 0) {
        return sb_place_part(signature, region, &job->origin, NULL);
    }
    shift->data = job->operands[SB_SLOT_SHIFT].data;
    shift->stride = signature->layouts[SB_SLOT_SHIFT].strides[0];
    shift->type = (int32_t)signature->layouts[SB_SLOT_SHIFT].type;
    shift->rank = region->rank;
    job->shift = shift;
    return sb_place_part(signature, region, &job->origin, shift);
}

/* An output may lie exactly on an argument, if each element is read only to make its twin. */
static bool may_replace(const sb_signature *signature, const sb_job *job, int output, int other) {
    const uint32_t form = signature->op->form;
    if (output == SB_SLOT_STATUS || (sb_output_in(signature, output)->flags & SB_OUTPUT_SAVED)) {
        return false;
    }
    if (form == SB_FORM_KEYS || other < SB_SLOT_ARGS) {
        return form == SB_FORM_KEYS && other == SB_SLOT_KEYS;
    }
    if (form == SB_FORM_SHAPED) {
        return sb_output_in(signature, output)->flags & SB_OUTPUT_UPDATE
                   ? output - SB_SLOT_OUTPUT == other - SB_SLOT_ARGS
                   : output == job->rows.per_column && other == SB_SLOT_ARGS;
    }
    const sb_param *param = sb_param_in(signature, other);
    if (output == job->rows.per_row && form != SB_FORM_ELEMENTS &&
        (job->reduction != SB_REDUCE_NONE ||
         (form == SB_FORM_ROWS && param->role == SB_ROLE_INPUT))) {
        return false;
    }
    return !sb_is_shared(param);
}

static sb_code check_overlaps(const sb_signature *signature, sb_job *job) {
    for (int output = SB_SLOT_STATUS; output < SB_SLOT_ARGS; output++) {
        if (!sb_has_tensor(signature, output) || !sb_is_written(output)) {
            continue;
        }
        for (uint32_t rest = signature->tensors & ~(1U << output); rest; rest &= rest - 1) {
            const int other = __builtin_ctz(rest);
            if (job->operands[output].data == job->operands[other].data &&
                may_replace(signature, job, output, other) &&
                sb_layouts_coincide(&signature->layouts[output], &signature->layouts[other])) {
                job->in_place = true;
            } else if (sb_overlaps(&signature->layouts[output], job->operands[output].data,
                                   &signature->layouts[other], job->operands[other].data)) {
                return SB_FAIL(
                    SB_BAD_VALUE, "%s: %s overlaps %s; needs memory of its own%s",
                    signature->op->name, sb_name_of(signature, output),
                    sb_name_of(signature, other),
                    may_replace(signature, job, output, other) ? ", or exactly that one's" : "");
            }
        }
    }
    return SB_OK;
}

static sb_code check_workspace(const sb_signature *signature, const sb_job *job, size_t needed,
                               const sb_call *call) {
    if (!call->workspace || call->workspace_size < needed || (uintptr_t)call->workspace % 8) {
        return SB_FAIL(SB_BAD_VALUE, "%s: workspace has %zu bytes at %p; needs %zu, aligned to 8",
                       signature->op->name, call->workspace_size, call->workspace, needed);
    }
    const sb_layout whole = {.count = 1,
                             .highest = (int64_t)needed - 1,
                             .size = 1,
                             .shape = {1, {(int64_t)needed}},
                             .strides = {1}};
    for (uint32_t rest = signature->tensors; rest; rest &= rest - 1) {
        const int slot = __builtin_ctz(rest);
        if (sb_overlaps(&whole, call->workspace, &signature->layouts[slot],
                        job->operands[slot].data)) {
            return SB_FAIL(SB_BAD_VALUE, "%s: workspace overlaps %s; needs memory of its own",
                           signature->op->name, sb_name_of(signature, slot));
        }
    }
    return SB_OK;
}

/* Fills in the job, which is the plan's or a copy. It may have a workspace already. `shift` is room
 * for the job's. */
__attribute__((noinline)) static sb_code bind_and_run(const sb_plan *plan, const sb_call *call,
                                                      sb_job *job, sb_shift *shift) {
    const sb_signature *signature = &plan->signature;
    for (int slot = 0; slot < signature->slot_count; slot++) {
        if (sb_has_tensor(signature, slot)) {
            SB_TRY(bind_tensor(signature, slot, sb_value_in(call, slot), &job->operands[slot]));
        } else if (slot >= SB_SLOT_ARGS) {
            SB_TRY(bind_scalar(signature, slot, sb_value_in(call, slot), &job->operands[slot]));
        }
    }
    SB_TRY(job == &plan->job ? SB_OK : sb_check_together(signature, call));
    SB_TRY(call->region ? bind_region(signature, call->region, job, shift) : SB_OK);
    SB_TRY(check_overlaps(signature, job));
    if (plan->workspace_size > 0 && !job->workspace) {
        SB_TRY(check_workspace(signature, job, plan->workspace_size, call));
        job->workspace = call->workspace;
    }
    /* To a backend, these two slots hold no tensor. */
    job->status = job->operands[SB_SLOT_STATUS].data;
    job->status_stride = job->status ? signature->layouts[SB_SLOT_STATUS].strides[0] : 0;
    job->operands[SB_SLOT_STATUS].data = job->operands[SB_SLOT_SHIFT].data = NULL;
    {
        SB_HOLD(sb_table_lock);
        job->parallel_for = plan->context->parallel_for;
        job->parallel_host = plan->context->parallel_host;
    }
    job->key = call->key;
    job->stream = call->stream;
    job->interrupt = call->interrupt;
    job->interrupt_data = call->interrupt_data;
    const sb_code code =
        plan->check ? sb_run_checked(plan, call, job) : plan->backend->run(plan->kernel, job);
    if (code == SB_INTERRUPTED) {
        return SB_FAIL(SB_INTERRUPTED, "%s: interrupted by the host", job->op->name);
    }
    return code == SB_BAD_VALUE ? sb_refuse_together(signature, call, job->op->needs) : code;
}

sb_code sb_plan_run(const sb_plan *plan, const sb_call *call) {
    SB_REFUSE_NULL(plan);
    SB_TRY(sb_check_call(plan->signature.op, call));
    SB_TRY(match_plan(plan, call));
    SB_IN_FLOAT_MODE;
    sb_job job;
    sb_shift shift;
    memcpy(&job, &plan->job, sb_job_size(&plan->signature));
    job.threads = plan->context->threads;
    /* A workspace may have a part for each thread, and the context more threads than before. */
    if (plan->workspace_size > 0 && job.threads > plan->job.threads &&
        plan->backend->workspace_size(plan->kernel, &job) > plan->workspace_size) {
        job.threads = plan->job.threads;
    }
    return bind_and_run(plan, call, &job, &shift);
}

/* Faulting a large workspace in by small pages can take as long as the op. */
sb_code sb_new_workspace(const sb_op *op, size_t size, void **workspace) {
    enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };
    const bool large = size >= (size_t)2 * HUGE_PAGE;
    if (posix_memalign(workspace, large ? HUGE_PAGE : CACHE_LINE, size) != 0) {
        return SB_FAIL(SB_NO_MEMORY, "%s: out of memory for a workspace of %zu bytes", op->name,
                       size);
    }
    if (large) {
        madvise(*workspace, size, MADV_HUGEPAGE);
    }
    return SB_OK;
}

/* The start of a workspace of sb_run, which keeps a large one for the next call. A product that
 * repeats would otherwise spend longer on page faults than on its sums. */
struct sb_workspace {
    _Alignas(64) size_t size;
};

static sb_code run_with_own_workspace(const sb_call *call, sb_plan *plan, sb_shift *shift) {
    enum { LEAST_KEPT = 1 << 20, MOST_KEPT = 128 << 20 };
    const bool keeps = plan->workspace_size >= LEAST_KEPT && plan->workspace_size <= MOST_KEPT;
    struct sb_workspace *_Atomic *spare = &plan->context->spare_workspace;
    struct sb_workspace *own = keeps ? atomic_exchange(spare, NULL) : NULL;
    if (!own || own->size < plan->workspace_size) {
        void *memory = NULL;
        free(own);
        SB_TRY(sb_new_workspace(plan->signature.op, sizeof *own + plan->workspace_size, &memory));
        own = memory;
        own->size = plan->workspace_size;
    }
    plan->job.workspace = own + 1;
    const sb_code code = bind_and_run(plan, call, &plan->job, shift);
    free(keeps ? atomic_exchange(spare, own) : own);
    return code;
}

sb_code sb_run(sb_context *context, const sb_op *op, const sb_call *call) {
    SB_IN_FLOAT_MODE;
    sb_plan plan;
    sb_shift shift;
    SB_TRY(sb_plan_init(context, op, call, &plan));
    if (plan.workspace_size == 0 || call->workspace || plan.backend->device_type != kDLCPU) {
        return bind_and_run(&plan, call, &plan.job, &shift);
    }
    return run_with_own_workspace(call, &plan, &shift);
}
