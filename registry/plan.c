/* Makes plans. */
#include "plan.h"

#include <stdlib.h>

#include "checks.h"
#include "keys.h"
#include "shape/dims.h"
#include "shape/loop.h"
#include "shape/overlap.h"

static sb_code check_output(const sb_signature *signature, int slot) {
    const char *op = signature->op->name, *name = sb_name_of(signature, slot);
    const sb_layout *layout = &signature->layouts[slot];
    const sb_type type = signature->output_types[slot - SB_SLOT_OUTPUT];
    const sb_shape *shape = &signature->output_shapes[slot - SB_SLOT_OUTPUT];
    const bool made = signature->made >> slot & 1;
    /* GCC 12.2 miscompiles a comparison of the two bits as bools. */
    if ((signature->made ^ signature->tensors) >> slot & 1) {
        return SB_FAIL(SB_BAD_TYPE, "%s: the output %s is %s", op, name,
                       made ? "missing" : "given, but its flag is off");
    }
    if (!made) {
        return SB_OK;
    }
    if (layout->type != type) {
        return SB_FAIL(SB_BAD_TYPE, "%s: %s is %s; needs %s", op, name,
                       sb_describe_type(layout->type)->name, sb_describe_type(type)->name);
    }
    if (!sb_shapes_equal(&layout->shape, shape)) {
        return SB_FAIL(SB_BAD_VALUE, "%s: %s has shape %s; needs %s", op, name,
                       sb_format_shape(&layout->shape).text, sb_format_shape(shape).text);
    }
    return SB_OK;
}

/* Pinned memory is the CPU's to work on. Managed memory is any GPU's, and DLPack gives it the id 0
 * wherever it was made, so it goes with the GPU of the call's other tensors. */
static DLDevice working_device(const sb_signature *signature, int slot) {
    enum { CUDA_HOST = 3, CUDA_MANAGED = 13 };
    const DLDevice device = signature->layouts[slot].device;
    if ((int)device.device_type != CUDA_MANAGED) {
        const bool on_host = device.device_type == kDLCPU || (int)device.device_type == CUDA_HOST;
        return on_host ? (DLDevice){kDLCPU, 0} : device;
    }
    for (uint32_t rest = signature->tensors; rest; rest &= rest - 1) {
        if (signature->layouts[__builtin_ctz(rest)].device.device_type == kDLCUDA) {
            return signature->layouts[__builtin_ctz(rest)].device;
        }
    }
    return (DLDevice){kDLCUDA, signature->layouts[SB_SLOT_OUTPUT].device.device_id};
}

static void append_device(sb_text *text, DLDevice device) {
    if (device.device_type == kDLCPU) {
        sb_append(text, "cpu");
    } else if (device.device_type == kDLCUDA) {
        sb_append(text, "cuda:%d", device.device_id);
    } else {
        sb_append(text, "DLPack device (%d, %d)", device.device_type, device.device_id);
    }
}

static sb_code check_tensors(const sb_signature *signature, DLDevice *device) {
    const sb_op *op = signature->op;
    for (int i = 0; op->outputs[i]; i++) {
        SB_TRY(check_output(signature, SB_SLOT_OUTPUT + i));
    }
    *device = working_device(signature, SB_SLOT_OUTPUT);
    for (uint32_t rest = signature->tensors; rest; rest &= rest - 1) {
        const int slot = __builtin_ctz(rest);
        const DLDevice own = working_device(signature, slot);
        if (own.device_type != device->device_type || own.device_id != device->device_id) {
            sb_text places = {""};
            append_device(&places, own);
            sb_append(&places, " and %s on ", sb_name_of(signature, SB_SLOT_OUTPUT));
            append_device(&places, *device);
            return SB_FAIL(SB_BAD_VALUE, "%s: %s is on %s; needs all tensors on one device",
                           op->name, sb_name_of(signature, slot), places.text);
        }
        if (sb_is_written(slot) && sb_overlaps_itself(&signature->layouts[slot])) {
            return SB_FAIL(SB_BAD_VALUE, "%s: %s overlaps itself; needs a place for each element",
                           op->name, sb_name_of(signature, slot));
        }
    }
    return SB_OK;
}

static void attach_tensor(sb_plan *plan, int slot) {
    sb_signature *signature = &plan->signature;
    const sb_layout *layout = &signature->layouts[slot];
    const sb_core *core = &signature->cores[slot];
    if (sb_is_output(slot)) {
        sb_take_inner_axes(signature, slot);
    }
    sb_axis *axes = plan->loop.axes + sb_batch_start(signature, slot);
    for (int index = 0; index < sb_batch_rank(signature, slot); index++) {
        axes[index].stride[slot] = layout->strides[sb_batch_axis(core, index)];
    }
    sb_operand *operand = &plan->job.operands[slot];
    operand->last_stride = core->rank > 0 ? layout->strides[core->first + core->rank - 1] : 0;
    operand->kind = SB_TENSOR;
    operand->type = (uint8_t)layout->type;
}

static void build_loop(sb_plan *plan) {
    const sb_signature *signature = &plan->signature;
    const sb_op *op = signature->op;
    sb_loop *loop = &plan->loop;
    sb_loop_start(loop, &signature->space);
    for (int slot = SB_SLOT_KEYS; slot < signature->slot_count; slot++) {
        if (sb_has_tensor(signature, slot)) {
            attach_tensor(plan, slot);
        }
    }
    /* The drivers of rows and terms take this slot for one that stands still. */
    const bool counts = op->form != SB_FORM_ROWS && op->form != SB_FORM_TERMS;
    for (int axis = 0; counts && axis < loop->rank; axis++) {
        if (loop->axes[axis].extent > 1) {
            loop->axes[axis].stride[SB_SLOT_LOGICAL] =
                signature->shard.strides[axis] * signature->shard.steps[axis];
        }
    }
    sb_loop_merge(loop);
    if (op->form == SB_FORM_ELEMENTS && !(op->flags & SB_OP_CHAINED)) {
        sb_loop_order_for_elements(loop, op->flags & SB_OP_KEYED);
    }
}

/* A backend sizes its workspace by all of this, before any scalar is bound. */
static void describe_argument(sb_plan *plan, int slot) {
    const sb_signature *signature = &plan->signature;
    const sb_param *param = sb_param_in(signature, slot);
    sb_job *job = &plan->job;
    sb_operand *operand = &job->operands[slot];
    sb_prepare_operand(param, signature->kernel_bits, operand);
    if (!(signature->given >> slot & 1) && (param->flags & SB_PARAM_OPTIONAL)) {
        operand->kind = SB_NONE;
    }
    if (sb_is_option(param)) {
        operand->scalar.words[0] = (uint64_t)signature->options[slot - SB_SLOT_ARGS];
    }
    job->varying |= sb_has_tensor(signature, slot) && param->role == SB_ROLE_PARAMETER;
}

static void describe_slots(sb_plan *plan) {
    const sb_signature *signature = &plan->signature;
    const sb_op *op = signature->op;
    uint8_t given[SB_ROLE_SIZES + 1] = {SB_NO_SLOT}; /* by role */
    for (int slot = SB_SLOT_ARGS; slot < signature->slot_count; slot++) {
        describe_argument(plan, slot);
        if (signature->given >> slot & 1) {
            given[sb_param_in(signature, slot)->role] = (uint8_t)slot;
        }
    }
    sb_row_slots *rows = &plan->job.rows;
    *rows = (sb_row_slots){given[SB_ROLE_EDGES], given[SB_ROLE_WEIGHTS], given[SB_ROLE_UPSTREAM],
                           .shared = given[SB_ROLE_COLUMNS]};
    for (int i = 0; op->outputs[i]; i++) {
        const uint8_t slot = (uint8_t)(SB_SLOT_OUTPUT + i);
        const uint32_t flags = op->outputs[i]->flags;
        const bool per_column = (flags & SB_OUTPUT_GRADIENT) ||
                                (!sb_is_shaped(signature) && signature->cores[slot].rank > 0);
        if (sb_has_tensor(signature, slot) && !(flags & SB_OUTPUT_SAVED)) {
            *(per_column ? &rows->per_column : &rows->per_row) = slot;
        }
    }
}

__attribute__((noinline)) sb_code sb_plan_init(sb_context *context, const sb_op *op,
                                               const sb_call *call, sb_plan *plan) {
    sb_signature *signature = &plan->signature;
    DLDevice device;
    SB_TRY(sb_read_signature(op, call, signature));
    if (!context) {
        return SB_FAIL(SB_BAD_VALUE, "%s: context is NULL", op->name);
    }
    SB_TRY(check_tensors(signature, &device));
    plan->backend = sb_table_backend(context, (int32_t)device.device_type);
    if (!plan->backend) {
        return SB_FAIL(SB_NOT_FOUND, "%s: %s", op->name, sb_last_error());
    }
    plan->kernel = sb_table_kernel(context, op, plan->backend, signature->kernel_bits);
    if (!plan->kernel) {
        return SB_FAIL(SB_NOT_FOUND, "%s: no %d-bit kernel is loaded for the %s backend", op->name,
                       signature->kernel_bits, plan->backend->name);
    }
    plan->context = context;
    plan->has_region = call->region != NULL;
    sb_job *job = &plan->job;
    memset(job, 0, sb_job_size(signature));
    job->struct_size = sizeof *job;
    job->op = op;
    job->loop = &plan->loop;
    job->slot_count = signature->slot_count;
    job->type = (int32_t)signature->type;
    job->device_id = device.device_id;
    job->reduction = (uint8_t)signature->reduction;
    job->columns = signature->columns;
    job->inner = signature->inner;
    job->full_count = signature->full_count;
    job->tag = sb_tag_of(op);
    describe_slots(plan);
    build_loop(plan);
    SB_TRY(sb_plan_check(call, plan));
    job->threads = context->threads;
    plan->workspace_size =
        plan->backend->workspace_size ? plan->backend->workspace_size(plan->kernel, job) : 0;
    return SB_OK;
}

sb_code sb_plan_create(sb_context *context, const sb_op *op, const sb_call *call, sb_plan **plan) {
    SB_REFUSE_NULL(plan);
    *plan = malloc(sizeof **plan);
    if (!*plan) {
        return SB_FAIL(SB_NO_MEMORY, "sb_plan_create: out of memory");
    }
    SB_IN_FLOAT_MODE;
    const sb_code code = sb_plan_init(context, op, call, *plan);
    if (code != SB_OK) {
        free(*plan);
        *plan = NULL;
    }
    return code;
}

size_t sb_plan_workspace_size(const sb_plan *plan) {
    return plan ? plan->workspace_size : 0;
}

void sb_plan_destroy(sb_plan *plan) {
    free(plan);
}
