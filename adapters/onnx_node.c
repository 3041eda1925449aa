#include "onnx_node.h"

#include <stdlib.h>
#include <string.h>

#include "onnx_attribute.h"

/* A node owns its texts. */
typedef struct {
    const char *op;
    int64_t version, check;
    span input_names, attribute_names, weak_names;
    size_t attribute_count;
    onnx_attribute attributes[MAX_ARGUMENTS]; /* in the order of their names */
} onnx_node;

static bool check_input_count(named_call *named, const OrtKernelInfo *info, span names) {
    size_t count = 0;
    return runtime_succeeded(named, ort->KernelInfo_GetInputCount(info, &count)) &&
           ((count == count_names(names) && count <= MAX_ARGUMENTS) ||
            refuse_call(named, SB_BAD_TYPE,
                        "input_names lists %zu for %zu inputs; needs a name for each, at most %d",
                        count_names(names), count, MAX_ARGUMENTS));
}

static bool has_its_size(named_call *named, span input_names) {
    for (size_t i = 0; i < named->call.arg_count; i++) {
        const sb_param *param = named->op->params[i];
        if ((param->flags & SB_PARAM_FOUND_SIZE) && named->args[i].kind == SB_NONE &&
            !is_listed(input_names, span_of(param->name))) {
            return refuse_call(named, SB_BAD_TYPE, "%s is missing; a node needs it", param->name);
        }
    }
    return true;
}

static bool set_attributes(named_call *named, const onnx_node *node) {
    span names = node->attribute_names;
    bool ok = true;
    for (size_t i = 0; ok && i < node->attribute_count; i++) {
        ok = set_argument(named, next_name(&names), node->attributes[i].value);
    }
    return ok;
}

static bool read_attributes(named_call *named, const OrtKernelInfo *info, onnx_node *node) {
    span names = node->attribute_names;
    for (span name = next_name(&names); name.length > 0; name = next_name(&names)) {
        if (node->attribute_count == MAX_ARGUMENTS) {
            return refuse_call(named, SB_BAD_TYPE, "attribute_names lists more than any op takes");
        }
        if (!read_attribute(named, info, name, &node->attributes[node->attribute_count++])) {
            return false;
        }
    }
    return true;
}

OrtStatus *create_node(const char *op, const OrtKernelInfo *info, void **made) {
    onnx_node *node = calloc(1, sizeof *node);
    if (!node || !read_text(info, "input_names", &node->input_names) ||
        !read_text(info, "attribute_names", &node->attribute_names) ||
        !read_text(info, "weak_names", &node->weak_names)) {
        destroy_node(node);
        return out_of_memory();
    }
    node->op = op;
    node->version = read_integer(info, "op_version", 1);
    node->check = read_integer(info, "check", 0);
    named_call named;
    if (start_call(&named, span_of(op), node->version) && read_attributes(&named, info, node) &&
        set_attributes(&named, node) && has_its_size(&named, node->input_names) &&
        check_input_count(&named, info, node->input_names)) {
        *made = node;
        return NULL;
    }
    destroy_node(node);
    return failure_of(&named);
}

void destroy_node(void *node) {
    onnx_node *own = node;
    if (!own) {
        return;
    }
    for (size_t i = 0; i < own->attribute_count; i++) {
        free((void *)own->attributes[i].text.bytes);
    }
    free((void *)own->input_names.bytes);
    free((void *)own->attribute_names.bytes);
    free((void *)own->weak_names.bytes);
    free(own);
}

/* A count decides a shape, which here may change from run to run. */
static bool set_input(node_run *run, span name, DLTensor *tensor, span weak_names) {
    named_call *named = &run->named;
    const sb_param *param = param_named(named, name);
    const bool is_count = param && param->role == SB_ROLE_COUNT;
    if (span_is(name, "status")) {
        return refuse_call(named, SB_BAD_TYPE, "an input cannot be a status; use check");
    }
    if (is_count && !(tensor->data && tensor->ndim == 0 && sb_type_of(tensor->dtype) == SB_INT64)) {
        return refuse_call(named, SB_BAD_TYPE, "the input %s needs to be int64 of rank 0",
                           param->name);
    }
    if ((is_count || takes_list(named, name)) && !bring_sizes_to_host(run, tensor)) {
        return false;
    }
    return is_count ? set_argument(named, name, sb_int_value(*(const int64_t *)tensor->data))
                    : set_tensor(named, name, tensor, weak_names);
}

static bool set_inputs(node_run *run, const onnx_node *node) {
    span names = node->input_names;
    size_t i = 0;
    for (span name = next_name(&names); name.length > 0; name = next_name(&names), i++) {
        DLTensor tensor;
        if (!get_input(run, i, &tensor) ||
            (is_given(&tensor) && !set_input(run, name, &tensor, node->weak_names))) {
            return false;
        }
    }
    return true;
}

/* Nodes that release 0.1.0 saved declare the mean of 16-bit logits in 16 bits too. */
static bool is_narrow_mean(const named_call *named, size_t output, DLDataType declared) {
    return strcmp(named->op->name, "hl_gauss_mean") == 0 && output == 0 && declared.bits == 16;
}

static bool make_output(node_run *run, size_t position, size_t output, const sb_output_spec *spec) {
    named_call *named = &run->named;
    DLTensor tensor;
    if (!get_output(run, position, spec->rank, spec->shape, &tensor)) {
        return false;
    }
    if (is_narrow_mean(named, output, tensor.dtype)) {
        return set_rounded_output(run, &tensor);
    }
    if (!sb_same_dtype(tensor.dtype, spec->dtype)) {
        return refuse_call(named, SB_BAD_TYPE, "the result %s needs an output of type %s",
                           named->op->outputs[output]->name,
                           sb_describe_type(sb_type_of(spec->dtype))->name);
    }
    set_output(named, output, tensor);
    return true;
}

/* The node's outputs are those that its arguments ask for, in the descriptor's order. */
static bool make_outputs(node_run *run) {
    named_call *named = &run->named;
    sb_output_spec specs[SB_MAX_OUTPUTS];
    const size_t known = named->call.output_count;
    size_t declared = 0, wanted = 0;
    for (size_t i = 0; i < known; i++) {
        specs[i].struct_size = sizeof *specs;
        if (!call_succeeded(named, sb_infer(named->op, &named->call, i, &specs[i]))) {
            return false;
        }
        wanted += specs[i].present != 0;
    }
    if (!runtime_succeeded(named, ort->KernelContext_GetOutputCount(run->context, &declared))) {
        return false;
    }
    bool ok = declared == wanted ||
              refuse_call(named, SB_BAD_TYPE, "the node has %zu outputs; its arguments make %zu",
                          declared, wanted);
    for (size_t i = 0, position = 0; ok && i < known; i++) {
        ok = !specs[i].present || make_output(run, position++, i, &specs[i]);
    }
    return ok;
}

/* The format has a default of its own here, so that saved nodes keep their values. */
static bool set_defaults(named_call *named) {
    const span name = span_of("sigma_ratio");
    const bool has_gauss = strncmp(named->op->name, "hl_gauss_", 9) == 0;
    for (size_t i = 0; has_gauss && i < named->call.arg_count; i++) {
        if (span_is(name, named->op->params[i]->name) && named->args[i].kind == SB_NONE) {
            named->args[i] = sb_int_value(2);
        }
    }
    return true;
}

bool run_node(node_run *run, const void *node) {
    const onnx_node *own = node;
    named_call *named = &run->named;
    const bool ready = start_call(named, span_of(own->op), own->version) &&
                       set_attributes(named, own) && set_inputs(run, own) && set_defaults(named) &&
                       call_is_complete(named) && make_outputs(run);
    return ready && finish_call(run, own->check == SB_CHECK_ARGUMENTS ? SB_CHECK_ARGUMENTS
                                     : own->check                     ? SB_CHECK_ALL
                                                                      : SB_CHECK_NONE);
}
