#include "onnx_node_run.h"

#include <stdlib.h>

OrtStatus *execute(node_body *body, const void *node, OrtKernelContext *context, cuda_gpu *gpu) {
    node_run run;
    run.named.op = NULL;
    run.context = context;
    run.gpu = gpu;
    run.stream = NULL;
    run.scratch = run.rounded = (DLTensor){NULL};
    run.list_count = 0;
    OrtStatus *status = gpu ? ort->KernelContext_GetGPUComputeStream(context, &run.stream) : NULL;
    if (!status && !body(&run, node)) {
        status = failure_of(&run.named);
    }
    if (gpu && run.scratch.data) {
        gpu_free(gpu, run.scratch.data);
    } else {
        free(run.scratch.data);
    }
    return status;
}

size_t element_count(const DLTensor *tensor) {
    size_t count = 1;
    for (int axis = 0; axis < tensor->ndim; axis++) {
        count *= (size_t)tensor->shape[axis];
    }
    return count;
}

static bool has_memory(node_run *run, const DLTensor *tensor) {
    return tensor->data || element_count(tensor) == 0 ||
           refuse_call(&run->named, SB_NO_MEMORY, "out of memory for a tensor of %zu elements",
                       element_count(tensor));
}

static bool view(node_run *run, const OrtValue *value, DLTensor *tensor) {
    *tensor = (DLTensor){NULL};
    if (!value) {
        return true;
    }
    OrtTensorTypeAndShapeInfo *info = NULL;
    ONNXTensorElementDataType type = ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
    int64_t *shape = run->lists[run->list_count++];
    void *data = NULL;
    size_t rank = 0;
    OrtStatus *status = ort->GetTensorTypeAndShape(value, &info);
    status = status ? status : ort->GetTensorElementType(info, &type);
    status = status ? status : ort->GetDimensionsCount(info, &rank);
    if (!status && rank > SB_MAX_RANK) {
        status = refusal(ORT_FAIL, "a tensor has rank %zu; needs at most %d", rank, SB_MAX_RANK);
    }
    status = status ? status : ort->GetDimensions(info, shape, rank);
    status = status ? status : ort->GetTensorMutableData((OrtValue *)value, &data);
    ort->ReleaseTensorTypeAndShapeInfo(info);
    *tensor = (DLTensor){data, device_of(run->gpu), (int)rank, dtype_of(type), shape};
    return runtime_succeeded(&run->named, status) && has_memory(run, tensor);
}

bool get_input(node_run *run, size_t position, DLTensor *tensor) {
    const OrtValue *value = NULL;
    return runtime_succeeded(&run->named,
                             ort->KernelContext_GetInput(run->context, position, &value)) &&
           view(run, value, tensor);
}

bool get_output(node_run *run, size_t position, int rank, const int64_t *shape, DLTensor *tensor) {
    OrtValue *value = NULL;
    return runtime_succeeded(
               &run->named,
               ort->KernelContext_GetOutput(run->context, position, shape, (size_t)rank, &value)) &&
           view(run, value, tensor);
}

bool bring_sizes_to_host(node_run *run, DLTensor *tensor) {
    const size_t count = element_count(tensor);
    if (!run->gpu || sb_type_of(tensor->dtype) != SB_INT64 || count > SB_MAX_RANK) {
        return true;
    }
    int64_t *sizes = run->lists[run->list_count++];
    OrtStatus *status = gpu_copy(run->gpu, sizes, tensor->data, count * sizeof *sizes, run->stream);
    tensor->data = sizes;
    tensor->device = device_of(NULL);
    return runtime_succeeded(&run->named, status ? status : gpu_wait(run->gpu, run->stream));
}

bool make_scratch(node_run *run, const DLTensor *like, sb_type type) {
    const size_t size = element_count(like) * (size_t)sb_type_size(type);
    run->scratch = *like;
    run->scratch.dtype = sb_describe_type(type)->dtype;
    run->scratch.data = run->gpu ? gpu_allocate(run->gpu, size, run->stream) : malloc(size + 1);
    return has_memory(run, &run->scratch);
}

bool set_rounded_output(node_run *run, const DLTensor *output) {
    const bool made = make_scratch(run, output, SB_FLOAT32);
    run->rounded = *output;
    set_output(&run->named, 0, run->scratch);
    return made;
}

static bool launch(node_run *run, sb_check check) {
    named_call *named = &run->named;
    sb_call *call = &named->call;
    sb_plan *plan = NULL;
    call->check = check;
    call->stream = run->stream;
    if (!call_succeeded(named, sb_plan_create(adapter_context(), named->op, call, &plan))) {
        return false;
    }
    call->workspace_size = sb_plan_workspace_size(plan);
    call->workspace = gpu_allocate(run->gpu, call->workspace_size, run->stream);
    const bool ran = call->workspace || call->workspace_size == 0
                         ? call_succeeded(named, sb_plan_run(plan, call))
                         : refuse_call(named, SB_NO_MEMORY, "out of memory for a workspace");
    if (call->workspace) {
        gpu_free(run->gpu, call->workspace);
    }
    sb_plan_destroy(plan);
    return ran;
}

/* On a GPU, a check of arguments would fail some later call, perhaps of another run. A full check
 * fails at once and names the value, but also objects to a prediction that is NaN. So we make the
 * full one, and ask the other only whether its failure counts. */
static bool launch_and_check_arguments(node_run *run) {
    named_call *named = &run->named;
    if (!call_succeeded(named, sb_poll_checks(adapter_context()))) {
        return false;
    }
    if (launch(run, SB_CHECK_ALL)) {
        return true;
    }
    return named->code == SB_CHECK_FAILED && launch(run, SB_CHECK_ARGUMENTS) &&
           runtime_succeeded(named, gpu_wait(run->gpu, run->stream)) &&
           sb_poll_checks(adapter_context()) == SB_OK;
}

static bool run_checked(node_run *run, sb_check check) {
    run->named.call.check = check;
    return !run->gpu                     ? run_call(&run->named)
           : check == SB_CHECK_ARGUMENTS ? launch_and_check_arguments(run)
                                         : launch(run, check);
}

/* A dropout that drops nothing only converts. */
bool convert_floats(node_run *run, const DLTensor *from, const DLTensor *to) {
    named_call *named = &run->named;
    const bool ready = start_call(named, span_of("dropout"), 1) &&
                       set_argument(named, span_of("x"), sb_tensor_value(from)) &&
                       set_argument(named, span_of("p"), sb_int_value(0));
    set_output(named, 0, *to);
    return ready &&
           (to->device.device_type == kDLCPU ? run_call(named) : launch(run, SB_CHECK_NONE));
}

bool finish_call(node_run *run, sb_check check) {
    const DLTensor rounded = run->rounded;
    run->rounded = (DLTensor){NULL};
    return run_checked(run, check) &&
           (!is_given(&rounded) || convert_floats(run, &run->scratch, &rounded));
}
