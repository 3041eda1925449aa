#include "onnx_provider.h"

#include <stdlib.h>
#include <string.h>

#include "onnx_attribute.h"
#include "onnx_claims.h"
#include "onnx_domain.h"
#include "onnx_node.h"
#include "onnx_standard.h"

#define OPTION_PREFIX "ep.samebitsexecutionprovider."
#define DISABLED_OPTIMIZERS "optimization.disable_specified_optimizers"

typedef struct {
    OrtEp methods;
    cuda_gpu *gpu;
    OrtKernelRegistry *kernels;
    session_draws draws;
    bool claims_failed; /* the runtime only logs that, and would run our nodes itself */
} provider;

/* ---- Kernels */

typedef struct {
    OrtKernelImpl methods;
    cuda_gpu *gpu;
    void *node;
    node_body *body;
    void (*destroy)(void *node);
} kernel;

static OrtStatus *compute(OrtKernelImpl *methods, OrtKernelContext *context) {
    const kernel *own = (kernel *)methods;
    return execute(own->body, own->node, context, own->gpu);
}

static void release_kernel(OrtKernelImpl *methods) {
    kernel *own = (kernel *)methods;
    own->destroy(own->node);
    free(own);
}

/* `type` is a standard_op, or with `is_own`, the name of one of our ops. */
static OrtStatus *create_kernel(bool is_own, const void *type, const OrtKernelInfo *info,
                                OrtKernelImpl **made) {
    const OrtEp *methods = NULL;
    OrtStatus *status = ort->GetEpApi()->KernelInfo_GetEp(info, &methods);
    kernel *own = status ? NULL : malloc(sizeof *own);
    if (!own) {
        return status ? status : out_of_memory();
    }
    provider *owner = (provider *)methods;
    *own = (kernel){{PROVIDER_API, 0, compute, release_kernel}, owner->gpu};
    own->body = is_own ? run_node : ((const standard_op *)type)->body;
    own->destroy = is_own ? destroy_node : destroy_standard_node;
    status = is_own ? create_node(type, info, &own->node)
                    : create_standard_node(type, info, &owner->draws, &own->node);
    if (status) {
        free(own);
        return status;
    }
    *made = &own->methods;
    return NULL;
}

static OrtStatus *create_own(void *name, const OrtKernelInfo *info, OrtKernelImpl **made) {
    return create_kernel(true, name, info, made);
}

static OrtStatus *create_standard(void *op, const OrtKernelInfo *info, OrtKernelImpl **made) {
    return create_kernel(false, op, info, made);
}

static OrtStatus *add_kernel(OrtKernelRegistry *kernels, const char *domain, const standard_op *op,
                             OrtKernelCreateFunc create, const void *type) {
    const OrtEpApi *api = ort->GetEpApi();
    OrtKernelDefBuilder *builder = NULL;
    OrtKernelDef *definition = NULL;
    OrtStatus *status = api->CreateKernelDefBuilder(&builder);
    status = status ? status : api->KernelDefBuilder_SetExecutionProvider(builder, PROVIDER_NAME);
    status = status ? status : api->KernelDefBuilder_SetDomain(builder, domain);
    status = status ? status : api->KernelDefBuilder_SetOperatorType(builder, op->name);
    status = status ? status
                    : api->KernelDefBuilder_SetSinceVersion(builder, op->first_version,
                                                            op->last_version);
    for (size_t i = 0; !status && (op->host_inputs | op->host_outputs) >> i; i++) {
        if (op->host_inputs >> i & 1) {
            status = api->KernelDefBuilder_SetInputMemType(builder, i, OrtMemTypeCPUInput);
        }
        if (!status && op->host_outputs >> i & 1) {
            status = api->KernelDefBuilder_SetOutputMemType(builder, i, OrtMemTypeCPUOutput);
        }
    }
    status = status ? status : api->KernelDefBuilder_Build(builder, &definition);
    status =
        status ? status : api->KernelRegistry_AddKernel(kernels, definition, create, (void *)type);
    api->ReleaseKernelDef(definition);
    api->ReleaseKernelDefBuilder(builder);
    return status;
}

static OrtStatus *register_kernels(OrtKernelRegistry **kernels, bool on_gpu) {
    sb_context *context = adapter_context();
    OrtStatus *status = ort->GetEpApi()->CreateKernelRegistry(kernels);
    for (const standard_op *op = standard_ops; !status && op->name; op++) {
        status = add_kernel(*kernels, "", op, create_standard, op);
    }
    for (const standard_op *op = copy_ops; on_gpu && !status && op->name; op++) {
        status = add_kernel(*kernels, "", op, create_standard, op);
    }
    for (size_t i = 0; !status && sb_get_op(context, i); i++) {
        const standard_op own = {sb_get_op(context, i)->name, 1, 1};
        if (is_first_version(context, i)) {
            status = add_kernel(*kernels, OWN_DOMAIN, &own, create_own, own.name);
        }
    }
    return status;
}

/* ---- What the runtime asks of a provider */

static const char *name_of(const OrtEp *methods) {
    (void)methods;
    return PROVIDER_NAME;
}

static OrtStatus *get_claims(OrtEp *methods, const OrtGraph *graph, OrtEpGraphSupportInfo *claims) {
    provider *own = (provider *)methods;
    OrtStatus *status = claim_nodes(graph, claims, &own->draws.reads_masks);
    own->claims_failed |= status != NULL;
    return status;
}

static OrtStatus *get_kernels(OrtEp *methods, const OrtKernelRegistry **kernels) {
    *kernels = ((provider *)methods)->kernels;
    return NULL;
}

static OrtStatus *runs_may_overlap(OrtEp *methods, bool *may) {
    *may = !((provider *)methods)->draws.runs_are_serial;
    return NULL;
}

static OrtStatus *on_run_start(OrtEp *methods, const OrtRunOptions *options) {
    provider *own = (provider *)methods;
    return own->claims_failed ? refusal(ORT_FAIL, "could not take its nodes when the session was "
                                                  "made; the session's log has the cause")
                              : start_run(&own->draws, options);
}

static OrtStatus *on_run_end(OrtEp *methods, const OrtRunOptions *options, bool waits) {
    (void)options;
    provider *own = (provider *)methods;
    end_run(&own->draws);
    return own->gpu && waits ? gpu_wait(own->gpu, NULL) : NULL;
}

/* ---- Options */

static OrtStatus *read_option(const OrtKeyValuePairs *config, const char *key, uint64_t most,
                              uint64_t *value) {
    const char *text = ort->GetKeyValue(config, key);
    return !text || (parse_unsigned(span_of(text), value) && *value <= most)
               ? NULL
               : refusal(ORT_INVALID_ARGUMENT, "%s is '%s'; needs an integer from 0 to %ju",
                         key + strlen(OPTION_PREFIX), text, (uintmax_t)most);
}

static bool lists_optimizer(const char *list, const char *name) {
    for (const char *at = list ? strstr(list, name) : NULL; at; at = strstr(at + 1, name)) {
        if ((at == list || at[-1] == ';') && strchr(";", at[strlen(name)])) {
            return true;
        }
    }
    return false;
}

/* These rewrite the graph before a provider sees it, and a provider cannot turn them off. */
static OrtStatus *check_optimizers(const OrtKeyValuePairs *config) {
    const char *list = ort->GetKeyValue(config, DISABLED_OPTIMIZERS);
    if (lists_optimizer(list, "EliminateDropout") &&
        lists_optimizer(list, "CommonSubexpressionElimination") &&
        lists_optimizer(list, "EliminateIdentity")) {
        return NULL;
    }
    return refusal(
        ORT_INVALID_ARGUMENT,
        "set the session's config entry " DISABLED_OPTIMIZERS " to "
        "\"EliminateDropout;CommonSubexpressionElimination;EliminateIdentity\", or ONNX Runtime "
        "would remove Dropout in training mode, merge Bernoulli nodes and rename outputs");
}

static OrtStatus *read_options(const OrtSessionOptions *options, session_draws *draws) {
    OrtKeyValuePairs *config = NULL;
    uint64_t serial = 0;
    OrtStatus *status = ort->GetSessionOptionsConfigEntries(options, &config);
    status = status ? status : read_option(config, OPTION_PREFIX "seed", UINT64_MAX, &draws->seed);
    status = status ? status : read_option(config, OPTION_PREFIX "serial_runs", 1, &serial);
    status = status ? status : check_optimizers(config);
    ort->ReleaseKeyValuePairs(config);
    draws->runs_are_serial = serial;
    return status;
}

OrtStatus *create_provider(const OrtSessionOptions *options, cuda_gpu *gpu, OrtEp **made) {
    static const OrtEp methods = {.ort_version_supported = PROVIDER_API,
                                  .GetName = name_of,
                                  .GetCapability = get_claims,
                                  .OnRunStart = on_run_start,
                                  .OnRunEnd = on_run_end,
                                  .GetKernelRegistry = get_kernels,
                                  .IsConcurrentRunSupported = runs_may_overlap};
    provider *own = malloc(sizeof *own);
    if (!own) {
        return out_of_memory();
    }
    *own = (provider){methods, gpu, .draws.lock = PTHREAD_MUTEX_INITIALIZER};
    OrtStatus *status = read_options(options, &own->draws);
    status = status ? status : register_kernels(&own->kernels, gpu != NULL);
    if (status) {
        destroy_provider(&own->methods);
        return status;
    }
    *made = &own->methods;
    return NULL;
}

void destroy_provider(OrtEp *methods) {
    provider *own = (provider *)methods;
    ort->GetEpApi()->ReleaseKernelRegistry(own->kernels);
    free_draws(&own->draws);
    free(own);
}
