/* Makes plans. */
#include "plan.h"

#include <stdlib.h>
#include <string.h>

#include "checks.h"
#include "keys.h"
#include "lanes/float_mode.h"
#include "shape/loop.h"
#include "shape/overlap.h"

static sb_code check_output(const sb_signature *signature, int slot) {
    const char *op = signature->op->name, *name = sb_name_of(signature, slot);
    const sb_layout *layout = &signature->layouts[slot];
    sb_type type = SB_TYPE_COUNT;
    sb_shape shape;
    SB_TRY(sb_infer_output(signature, slot - SB_SLOT_OUTPUT, &type, &shape));
    if ((type != SB_TYPE_COUNT) != sb_has_tensor(signature, slot)) {
        return SB_FAIL(SB_BAD_TYPE, "%s: the output %s is %s", op, name,
                       type == SB_TYPE_COUNT ? "given, but its flag is off" : "missing");
    }
    if (type == SB_TYPE_COUNT) {
        return SB_OK;
    }
    if (layout->type != type) {
        return SB_FAIL(SB_BAD_TYPE, "%s: %s is %s; needs %s", op, name,
                       sb_describe_type(layout->type)->name, sb_describe_type(type)->name);
    }
    if (!sb_shapes_equal(&layout->shape, &shape)) {
        return SB_FAIL(SB_BAD_VALUE, "%s: %s has shape %s; needs %s", op, name,
                       sb_format_shape(&layout->shape).text, sb_format_shape(&shape).text);
    }
    return SB_OK;
}

/* Pinned memory is the CPU's to work on, and managed memory the GPU's. */
static DLDevice working_device(DLDevice device) {
    enum { CUDA_HOST = 3, CUDA_MANAGED = 13 };
    const int type = (int)device.device_type;
    if (type == kDLCPU || type == CUDA_HOST) {
        return (DLDevice){kDLCPU, 0};
    }
    return (DLDevice){type == CUDA_MANAGED ? kDLCUDA : device.device_type, device.device_id};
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
    *device = working_device(signature->layouts[SB_SLOT_OUTPUT].device);
    for (uint32_t rest = signature->tensors; rest; rest &= rest - 1) {
        const int slot = __builtin_ctz(rest);
        const DLDevice own = working_device(signature->layouts[slot].device);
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

/* Whether a slot has an axis of columns, edges or key words, which is not the loop's. */
static bool has_inner_axis(const sb_signature *signature, int slot) {
    const sb_op *op = signature->op;
    if (sb_is_joint(signature) && slot >= SB_SLOT_ARGS) {
        return !(sb_param_in(signature, slot)->flags & SB_PARAM_PER_ROW);
    }
    if (slot == SB_SLOT_KEYS || (op->form != SB_FORM_ROWS && op->form != SB_FORM_KEYS)) {
        return slot == SB_SLOT_KEYS || sb_is_joint(signature);
    }
    if (slot >= SB_SLOT_ARGS) {
        const sb_param *param = sb_param_in(signature, slot);
        return param->role == SB_ROLE_INPUT || sb_is_shared(param);
    }
    const uint32_t extent = op->outputs[slot - SB_SLOT_OUTPUT]->extent;
    return extent == SB_EXTENT_ELEMENTS || extent == SB_EXTENT_GRADIENT;
}

/* The strides of the axes that the loop follows, and how many there are. */
static int outer_strides(const sb_signature *signature, int slot, int64_t *strides,
                         int64_t *last_stride) {
    const sb_layout *layout = &signature->layouts[slot];
    const bool shared = slot >= SB_SLOT_ARGS && sb_is_shared(sb_param_in(signature, slot));
    const int inner = sb_is_shaped(signature) ? signature->inner[slot].rank : 0;
    const int columns = has_inner_axis(signature, slot)
                            ? layout->shape.rank - 1 - (shared ? 0 : signature->axes_after_columns)
                            : -1;
    int rank = 0;
    for (int axis = 0; axis < layout->shape.rank - inner; axis++) {
        strides[rank] = layout->strides[axis];
        rank += axis != columns;
    }
    const int last = inner > 0 ? layout->shape.rank - 1 : columns;
    *last_stride = last >= 0 ? layout->strides[last] : 0;
    return rank;
}

static void attach_tensor(sb_plan *plan, int slot) {
    sb_signature *signature = &plan->signature;
    const sb_layout *layout = &signature->layouts[slot];
    const uint32_t form = signature->op->form;
    const bool is_output = slot >= SB_SLOT_OUTPUT && slot < SB_SLOT_ARGS;
    if (is_output && form == SB_FORM_SHAPED) {
        sb_take_inner_axes(layout, signature->problem.outputs[slot - SB_SLOT_OUTPUT].rank,
                           &signature->inner[slot]);
    }
    sb_operand *operand = &plan->job.operands[slot];
    int64_t strides[SB_MAX_RANK];
    const int rank = outer_strides(signature, slot, strides, &operand->last_stride);
    const int counted = form == SB_FORM_KEYS && signature->count >= 0;
    const bool leads = is_output || (slot == SB_SLOT_KEYS && form != SB_FORM_KEYS);
    sb_loop_attach(&plan->loop, slot, strides, rank, leads ? 0 : plan->loop.rank - counted - rank);
    operand->kind = SB_TENSOR;
    operand->type = (uint8_t)layout->type;
}

static void build_loop(sb_plan *plan) {
    const sb_signature *signature = &plan->signature;
    const sb_op *op = signature->op;
    sb_loop *loop = &plan->loop;
    sb_shape space = signature->space;
    space.rank -= sb_is_joint(signature);
    sb_loop_start(loop, &space);
    for (int slot = SB_SLOT_KEYS; slot < signature->slot_count; slot++) {
        if (sb_has_tensor(signature, slot)) {
            attach_tensor(plan, slot);
        }
    }
    if (op->form == SB_FORM_KEYS && signature->count >= 0) {
        loop->axes[loop->rank - 1].stride[SB_SLOT_LOGICAL] = 1;
    }
    const bool has_shard = op->form == SB_FORM_ELEMENTS || op->form == SB_FORM_SHAPED;
    for (int axis = 0; has_shard && axis < loop->rank; axis++) {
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

static int kernel_bits(const sb_signature *signature) {
    const sb_op *op = signature->op;
    const bool always_wide = op->form == SB_FORM_KEYS || (op->flags & SB_OP_WIDE);
    return always_wide || sb_type_size(signature->type) == 8 ? 64 : 32;
}

static uint8_t *slot_for(sb_row_slots *slots, uint32_t role) {
    switch (role) {
    case SB_ROLE_EDGES:
        return &slots->edges;
    case SB_ROLE_COLUMNS:
        return &slots->shared;
    case SB_ROLE_WEIGHTS:
        return &slots->weights;
    default:
        return role == SB_ROLE_UPSTREAM ? &slots->upstream : NULL;
    }
}

/* A backend sizes its workspace by all of this, before any scalar is bound. */
static void describe_argument(sb_plan *plan, int slot) {
    const sb_signature *signature = &plan->signature;
    const sb_param *param = sb_param_in(signature, slot);
    const bool given = signature->given >> slot & 1;
    sb_job *job = &plan->job;
    sb_operand *operand = &job->operands[slot];
    sb_prepare_operand(param, kernel_bits(signature), operand);
    if (given || !(param->flags & SB_PARAM_OPTIONAL)) {
        operand->kind = operand->precision == SB_INT64 ? SB_INT : SB_FLOAT;
    }
    if (sb_is_option(param)) {
        operand->scalar.words[0] = (uint64_t)signature->options[slot - SB_SLOT_ARGS];
    }
    job->varying |= sb_has_tensor(signature, slot) && param->role == SB_ROLE_PARAMETER;
    uint8_t *role_slot = slot_for(&job->rows, param->role);
    if (role_slot && given) {
        *role_slot = (uint8_t)slot;
    }
}

static void describe_slots(sb_plan *plan) {
    const sb_signature *signature = &plan->signature;
    const sb_op *op = signature->op;
    sb_row_slots *rows = &plan->job.rows;
    for (int i = 0; op->outputs[i]; i++) {
        const uint8_t slot = (uint8_t)(SB_SLOT_OUTPUT + i);
        const bool per_column =
            op->outputs[i]->extent == SB_EXTENT_GRADIENT || has_inner_axis(signature, slot);
        if (sb_has_tensor(signature, slot)) {
            *(per_column ? &rows->per_column : &rows->per_row) = slot;
        }
    }
    for (int slot = SB_SLOT_ARGS; slot < signature->slot_count; slot++) {
        describe_argument(plan, slot);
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
    SB_TRY(sb_table_kernel(context, op, (int32_t)device.device_type, kernel_bits(signature),
                           &plan->backend, &plan->kernel));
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
    job->inner = sb_is_shaped(signature) ? signature->inner : NULL;
    job->full_count = signature->full_count;
    job->tag = sb_tag_of(op);
    describe_slots(plan);
    build_loop(plan);
    SB_TRY(sb_plan_check(call, plan));
    plan->workspace_size =
        plan->backend->workspace_size ? plan->backend->workspace_size(plan->kernel, job) : 0;
    return SB_OK;
}

sb_code sb_plan_create(sb_context *context, const sb_op *op, const sb_call *call, sb_plan **plan) {
    if (!plan) {
        return SB_FAIL(SB_BAD_VALUE, "sb_plan_create: plan is NULL");
    }
    *plan = malloc(sizeof **plan);
    if (!*plan) {
        return SB_FAIL(SB_NO_MEMORY, "sb_plan_create: out of memory");
    }
    const sb_float_mode mode = sb_enter_float_mode();
    const sb_code code = sb_plan_init(context, op, call, *plan);
    sb_leave_float_mode(mode);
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
