#include "onnx_domain.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "onnx_node.h"

typedef struct {
    OrtCustomOp methods;
    const char *name;
} node_type;

static const char *name_of(const OrtCustomOp *type) {
    return ((const node_type *)type)->name;
}

static OrtStatus *create(const OrtCustomOp *type, const OrtApi *api, const OrtKernelInfo *info,
                         void **node) {
    (void)api;
    return create_node(name_of(type), info, node);
}

static OrtStatus *compute(void *node, OrtKernelContext *context) {
    return execute(run_node, node, context, NULL);
}

static const char *cpu_provider(const OrtCustomOp *type) {
    (void)type;
    return NULL;
}

static OrtMemType default_memory(const OrtCustomOp *type, size_t index) {
    (void)type;
    (void)index;
    return OrtMemTypeDefault;
}

/* The schema is one list of inputs and one of outputs, each of any length and any mix of types. */
static size_t one_list(const OrtCustomOp *type) {
    (void)type;
    return 1;
}

static OrtCustomOpInputOutputCharacteristic variadic(const OrtCustomOp *type, size_t index) {
    (void)type;
    (void)index;
    return INPUT_OUTPUT_VARIADIC;
}

static ONNXTensorElementDataType any_type(const OrtCustomOp *type, size_t index) {
    (void)type;
    (void)index;
    return ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
}

static int no_demand(const OrtCustomOp *type) {
    (void)type;
    return 0;
}

static const OrtCustomOp methods = {.version = CUSTOM_OP_API,
                                    .GetName = name_of,
                                    .GetExecutionProviderType = cpu_provider,
                                    .GetInputMemoryType = default_memory,
                                    .GetInputTypeCount = one_list,
                                    .GetOutputTypeCount = one_list,
                                    .GetInputCharacteristic = variadic,
                                    .GetOutputCharacteristic = variadic,
                                    .GetInputType = any_type,
                                    .GetOutputType = any_type,
                                    .GetVariadicInputMinArity = no_demand,
                                    .GetVariadicOutputMinArity = no_demand,
                                    .GetVariadicInputHomogeneity = no_demand,
                                    .GetVariadicOutputHomogeneity = no_demand,
                                    .CreateKernelV2 = create,
                                    .KernelComputeV2 = compute,
                                    .KernelDestroy = destroy_node};

/* Sessions keep pointers into a domain and never say when they are done, so none is freed. A new
 * one is made only after a plugin has added ops. */
typedef struct offer {
    struct offer *earlier;
    OrtCustomOpDomain *domain;
    size_t op_count;
    node_type types[];
} offer;

bool is_first_version(sb_context *context, size_t index) {
    for (size_t other = 0; other < index; other++) {
        if (strcmp(sb_get_op(context, other)->name, sb_get_op(context, index)->name) == 0) {
            return false;
        }
    }
    return true;
}

static OrtStatus *fill_offer(sb_context *context, offer *made) {
    OrtStatus *status = ort->CreateCustomOpDomain(OWN_DOMAIN, &made->domain);
    for (size_t i = 0; !status && i < made->op_count; i++) {
        made->types[i] = (node_type){methods, sb_get_op(context, i)->name};
        if (is_first_version(context, i)) {
            status = ort->CustomOpDomain_Add(made->domain, &made->types[i].methods);
        }
    }
    return status;
}

static OrtStatus *find_domain(OrtCustomOpDomain **domain) {
    static offer *latest;
    sb_context *context = adapter_context();
    size_t count = 0;
    while (sb_get_op(context, count)) {
        count++;
    }
    if (!latest || latest->op_count != count) {
        offer *made = malloc(sizeof *made + count * sizeof *made->types);
        if (!made) {
            return out_of_memory();
        }
        *made = (offer){latest, NULL, count};
        OrtStatus *status = fill_offer(context, made);
        if (status) {
            ort->ReleaseCustomOpDomain(made->domain);
            free(made);
            return status;
        }
        latest = made;
    }
    *domain = latest->domain;
    return NULL;
}

OrtStatus *get_domain(OrtCustomOpDomain **domain) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    OrtStatus *status = find_domain(domain);
    pthread_mutex_unlock(&lock);
    return status;
}

/* NOLINTNEXTLINE(readability-identifier-naming): ONNX Runtime fixes this name */
SB_EXPORT OrtStatus *RegisterCustomOps(OrtSessionOptions *options, const OrtApiBase *base) {
    OrtCustomOpDomain *domain = NULL;
    OrtStatus *status = join_runtime(base, CUSTOM_OP_API);
    status = status ? status : get_domain(&domain);
    return status ? status : ort->AddCustomOpDomain(options, domain);
}
