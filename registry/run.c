/* Binds a call's pointers and scalars to a plan, checks them, and hands the job to the backend. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "arguments.h"
#include "checks.h"
#include "lanes/float_mode.h"
#include "plan.h"
#include "scalars.h"
#include "shape/batch.h"
#include "shape/overlap.h"

typedef struct {
    const sb_signature *signature;
    char *data[SB_MAX_SLOTS]; /* of the slots that hold tensors */
    sb_shift shift;
    sb_job job;
} binding;

static sb_code refuse_change(const sb_signature *signature, const char *name) {
    return SB_FAIL(SB_BAD_VALUE,
                   "%s: %s differs from the plan's in kind, shape, strides, dtype, device or a "
                   "value that fixes a shape; needs a new plan",
                   signature->op->name, name);
}

static sb_code bind_tensor(binding *bound, int slot, sb_value value, bool just_planned) {
    const sb_signature *signature = bound->signature;
    const sb_layout *layout = &signature->layouts[slot];
    const DLTensor *tensor = value.as.tensor;
    if (!just_planned &&
        (value.kind != SB_TENSOR || !tensor || !sb_layout_matches(layout, tensor))) {
        return refuse_change(signature, sb_name_of(signature, slot));
    }
    bound->data[slot] = tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL;
    const char *fault = NULL;
    if (value.flags & ~(uint32_t)(SB_READ_ONLY | SB_WEAK)) {
        fault = "has a flag that this library does not know; needs SB_READ_ONLY, SB_WEAK or none";
    } else if (sb_is_written(slot) && (value.flags & SB_READ_ONLY)) {
        fault = "is read-only; needs to be writable";
    } else if (layout->count > 0 && !bound->data[slot]) {
        fault = "has NULL data; needs memory for its elements";
    } else if (layout->count > 0 && (uintptr_t)bound->data[slot] & (uintptr_t)(layout->size - 1)) {
        fault = "is misaligned; needs an address that is a multiple of its element's size";
    }
    return fault ? SB_FAIL(SB_BAD_VALUE, "%s: %s %s", signature->op->name,
                           sb_name_of(signature, slot), fault)
                 : SB_OK;
}

static sb_code bind_sizes(const sb_signature *signature, int slot, sb_value value) {
    const sb_param *param = sb_param_in(signature, slot);
    const sb_inner *planned = &signature->inner[slot];
    sb_inner given;
    SB_TRY(sb_read_sizes(signature->op, param, value, &given));
    const size_t size = (size_t)given.rank * sizeof *given.extents;
    return given.rank == planned->rank && memcmp(given.extents, planned->extents, size) == 0
               ? SB_OK
               : refuse_change(signature, param->name);
}

static bool decides_shapes(const sb_signature *signature, const sb_param *param) {
    bool decides = sb_is_shaped(signature) || signature->op->rule;
    for (const sb_output *const *output = signature->op->outputs; *output; output++) {
        decides |= (*output)->when && strcmp((*output)->when, param->name) == 0;
    }
    return decides;
}

static sb_code bind_scalar(binding *bound, int slot, sb_value value) {
    const sb_signature *signature = bound->signature;
    const sb_param *param = sb_param_in(signature, slot);
    sb_operand *operand = &bound->job.operands[slot];
    if (param->role == SB_ROLE_SIZES && value.kind != SB_NONE) {
        return bind_sizes(signature, slot, value);
    }
    SB_TRY(sb_bind_scalar(signature, param, value, operand));
    const bool is_free = param->role == SB_ROLE_FLAG || param->role == SB_ROLE_CHOICE;
    if (operand->kind != SB_NONE && sb_is_option(param) &&
        (!is_free || decides_shapes(signature, param)) &&
        (int64_t)operand->scalar.words[0] != signature->options[slot - SB_SLOT_ARGS]) {
        return refuse_change(signature, param->name);
    }
    return SB_OK;
}

static sb_code bind_slots(binding *bound, const sb_call *call, bool just_planned) {
    const sb_signature *signature = bound->signature;
    for (int slot = 0; slot < signature->slot_count; slot++) {
        const sb_value value = sb_value_in(call, slot);
        if (sb_has_tensor(signature, slot)) {
            SB_TRY(bind_tensor(bound, slot, value, just_planned));
            bound->job.operands[slot].data = slot >= SB_SLOT_KEYS ? bound->data[slot] : NULL;
        } else if (value.kind == SB_TENSOR ||
                   (value.kind != SB_NONE) != (signature->given >> slot & 1)) {
            return refuse_change(signature, sb_name_of(signature, slot));
        } else if (slot >= SB_SLOT_ARGS) {
            SB_TRY(bind_scalar(bound, slot, value));
        }
    }
    return SB_OK;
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

static sb_code bind_region(binding *bound, const sb_plan *plan, const sb_region *region) {
    const sb_signature *signature = bound->signature;
    if (plan->has_region != (region != NULL) || (region && !region_matches(signature, region))) {
        return refuse_change(signature, "the region");
    }
    if (!region) {
        return SB_OK;
    }
    sb_shift *shift = region->shift && region->rank > 0 ? &bound->shift : NULL;
    if (shift) {
        shift->data = bound->data[SB_SLOT_SHIFT];
        shift->stride = signature->layouts[SB_SLOT_SHIFT].strides[0];
        shift->type = (int32_t)signature->layouts[SB_SLOT_SHIFT].type;
        shift->rank = region->rank;
    }
    bound->job.shift = shift;
    return sb_place_part(signature, region, &bound->job.origin, shift);
}

/* An output may lie exactly on an argument, if each element is read only to make its twin. */
static bool may_replace(const binding *bound, int output, int other) {
    const sb_signature *signature = bound->signature;
    const sb_job *job = &bound->job;
    if (output == SB_SLOT_STATUS || (sb_output_in(signature, output)->flags & SB_OUTPUT_SAVED)) {
        return false;
    }
    if (signature->op->form == SB_FORM_KEYS || other < SB_SLOT_ARGS) {
        return signature->op->form == SB_FORM_KEYS && other == SB_SLOT_KEYS;
    }
    const uint32_t form = signature->op->form;
    const sb_param *param = sb_param_in(signature, other);
    if (form == SB_FORM_SHAPED) {
        return output == job->rows.per_column && other == SB_SLOT_ARGS;
    }
    if (output == job->rows.per_row && form != SB_FORM_ELEMENTS &&
        (job->reduction != SB_REDUCE_NONE ||
         (form == SB_FORM_ROWS && param->role == SB_ROLE_INPUT))) {
        return false;
    }
    return !sb_is_shared(param);
}

static sb_code check_overlaps(binding *bound) {
    const sb_signature *signature = bound->signature;
    for (int output = SB_SLOT_STATUS; output < SB_SLOT_ARGS; output++) {
        if (!sb_has_tensor(signature, output) || !sb_is_written(output)) {
            continue;
        }
        for (uint32_t rest = signature->tensors & ~(1U << output); rest; rest &= rest - 1) {
            const int other = __builtin_ctz(rest);
            if (bound->data[output] == bound->data[other] && may_replace(bound, output, other) &&
                sb_layouts_coincide(&signature->layouts[output], &signature->layouts[other])) {
                bound->job.in_place = true;
            } else if (sb_overlaps(&signature->layouts[output], bound->data[output],
                                   &signature->layouts[other], bound->data[other])) {
                return SB_FAIL(SB_BAD_VALUE, "%s: %s overlaps %s; needs memory of its own%s",
                               signature->op->name, sb_name_of(signature, output),
                               sb_name_of(signature, other),
                               may_replace(bound, output, other) ? ", or exactly that one's" : "");
            }
        }
    }
    return SB_OK;
}

static sb_code check_workspace(const binding *bound, size_t needed, const sb_call *call) {
    const sb_signature *signature = bound->signature;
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
        if (sb_overlaps(&whole, call->workspace, &signature->layouts[slot], bound->data[slot])) {
            return SB_FAIL(SB_BAD_VALUE, "%s: workspace overlaps %s; needs memory of its own",
                           signature->op->name, sb_name_of(signature, slot));
        }
    }
    return SB_OK;
}

__attribute__((noinline)) static sb_code bind_and_run(const sb_plan *plan, const sb_call *call,
                                                      bool just_planned) {
    const sb_signature *signature = &plan->signature;
    binding bound;
    sb_job *job = &bound.job;
    bound.signature = signature;
    memset(bound.data, 0, sizeof bound.data);
    memcpy(job, &plan->job, sb_job_size(signature));
    SB_TRY(sb_check_of(call) == plan->check ? SB_OK : refuse_change(signature, "check"));
    SB_TRY(bind_slots(&bound, call, just_planned));
    SB_TRY(just_planned ? SB_OK : sb_check_together(signature, call));
    SB_TRY(bind_region(&bound, plan, call->region));
    SB_TRY(check_overlaps(&bound));
    if (plan->workspace_size > 0) {
        SB_TRY(check_workspace(&bound, plan->workspace_size, call));
    }
    if (sb_has_tensor(signature, SB_SLOT_STATUS)) {
        job->status = bound.data[SB_SLOT_STATUS];
        job->status_stride = signature->layouts[SB_SLOT_STATUS].strides[0];
    }
    const sb_threading threading = sb_threading_of(plan->context);
    job->threads = threading.threads;
    /* A workspace may have a part for each thread, and the context more threads than at planning.
     */
    if (plan->workspace_size > 0 && job->threads > plan->job.threads &&
        plan->backend->workspace_size(plan->kernel, job) > plan->workspace_size) {
        job->threads = plan->job.threads;
    }
    job->parallel_for = threading.parallel_for;
    job->parallel_host = threading.parallel_host;
    job->key = call->key;
    job->workspace = call->workspace;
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
    if (!plan) {
        return SB_FAIL(SB_BAD_VALUE, "sb_plan_run: plan is NULL");
    }
    SB_TRY(sb_check_call(plan->signature.op, call));
    const sb_float_mode mode = sb_enter_float_mode();
    const sb_code code = bind_and_run(plan, call, false);
    sb_leave_float_mode(mode);
    return code;
}

/* Faulting a large workspace in by small pages can take as long as the op. */
static void *new_workspace(size_t size) {
    enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };
    const bool large = size >= (size_t)2 * HUGE_PAGE;
    void *workspace = NULL;
    if (posix_memalign(&workspace, large ? HUGE_PAGE : CACHE_LINE, size) != 0) {
        return NULL;
    }
    if (large) {
        madvise(workspace, size, MADV_HUGEPAGE);
    }
    return workspace;
}

static sb_code run_once(const sb_plan *plan, const sb_call *call) {
    if (plan->workspace_size == 0 || call->workspace || plan->backend->device_type != kDLCPU) {
        return bind_and_run(plan, call, true);
    }
    sb_call provided = {0};
    memcpy(&provided, call, call->struct_size < sizeof *call ? call->struct_size : sizeof *call);
    provided.workspace_size = plan->workspace_size;
    provided.workspace = new_workspace(plan->workspace_size);
    if (!provided.workspace) {
        return SB_FAIL(SB_NO_MEMORY, "%s: out of memory for a workspace of %zu bytes",
                       plan->signature.op->name, plan->workspace_size);
    }
    const sb_code code = bind_and_run(plan, &provided, true);
    free(provided.workspace);
    return code;
}

sb_code sb_run(sb_context *context, const sb_op *op, const sb_call *call) {
    sb_plan plan;
    const sb_float_mode mode = sb_enter_float_mode();
    sb_code code = sb_plan_init(context, op, call, &plan);
    if (code == SB_OK) {
        code = run_once(&plan, call);
    }
    sb_leave_float_mode(mode);
    return code;
}
