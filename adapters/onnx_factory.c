/* The entry of the plugin execution provider. Each registration of the library offers one device,
 * which the name of the registration picks. So a host that wants the CPU never starts CUDA, and we
 * need no GPU in the runtime's list of hardware, which often has none in a virtual machine. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "onnx_attribute.h"
#include "onnx_domain.h"
#include "onnx_draws.h"
#include "onnx_provider.h"

typedef struct {
    OrtEpFactory methods;
    cuda_gpu *gpu; /* NULL for the CPU */
    char device[32];
} factory;

static const char *name_of(const OrtEpFactory *methods) {
    (void)methods;
    return PROVIDER_NAME;
}

static const char *vendor_of(const OrtEpFactory *methods) {
    (void)methods;
    return "samebits";
}

static uint32_t no_vendor_id(const OrtEpFactory *methods) {
    (void)methods;
    return 0;
}

static const char *version_of(const OrtEpFactory *methods) {
    (void)methods;
    return sb_version();
}

static bool has_no_streams(const OrtEpFactory *methods) {
    (void)methods;
    return false;
}

static OrtStatus *offer_device(factory *own, const OrtHardwareDevice *cpu, OrtEpDevice **offered) {
    const OrtEpApi *api = ort->GetEpApi();
    OrtKeyValuePairs *metadata = NULL;
    ort->CreateKeyValuePairs(&metadata);
    ort->AddKeyValuePair(metadata, "device", own->device);
    OrtStatus *status = api->CreateEpDevice(&own->methods, cpu, metadata, NULL, offered);
    ort->ReleaseKeyValuePairs(metadata);
    if (status || !own->gpu) {
        return status;
    }
    const OrtAllocator *allocator = allocator_of(own->gpu);
    return api->EpDevice_AddAllocatorInfo(*offered, allocator->Info(allocator));
}

static OrtStatus *get_devices(OrtEpFactory *methods, const OrtHardwareDevice *const *hardware,
                              size_t hardware_count, OrtEpDevice **offered, size_t room,
                              size_t *count) {
    *count = 0;
    for (size_t i = 0; room > 0 && i < hardware_count; i++) {
        if (ort->HardwareDevice_Type(hardware[i]) == OrtHardwareDeviceType_CPU) {
            *count = 1;
            return offer_device((factory *)methods, hardware[i], offered);
        }
    }
    return NULL;
}

static OrtStatus *create(OrtEpFactory *methods, const OrtHardwareDevice *const *hardware,
                         const OrtKeyValuePairs *const *metadata, size_t count,
                         const OrtSessionOptions *options, const OrtLogger *logger, OrtEp **made) {
    (void)hardware, (void)metadata, (void)count, (void)logger;
    return create_provider(options, ((factory *)methods)->gpu, made);
}

static void release(OrtEpFactory *methods, OrtEp *provider) {
    (void)methods;
    destroy_provider(provider);
}

/* The runtime asks only a device that has memory of its own. */
static OrtStatus *get_allocator(OrtEpFactory *methods, const OrtMemoryInfo *info,
                                const OrtKeyValuePairs *options, OrtAllocator **allocator) {
    (void)info, (void)options;
    *allocator = allocator_of(((factory *)methods)->gpu);
    return NULL;
}

static void release_allocator(OrtEpFactory *methods, OrtAllocator *allocator) {
    (void)methods;
    gpu_trim((cuda_gpu *)allocator);
}

static OrtStatus *get_transfer(OrtEpFactory *methods, OrtDataTransferImpl **transfer) {
    cuda_gpu *gpu = ((factory *)methods)->gpu;
    *transfer = gpu ? transfer_of(gpu) : NULL;
    return NULL;
}

static OrtStatus *count_domains(OrtEpFactory *methods, size_t *count) {
    (void)methods;
    *count = 1;
    return NULL;
}

static OrtStatus *get_domains(OrtEpFactory *methods, OrtCustomOpDomain **domains, size_t count) {
    (void)methods;
    return count > 0 ? get_domain(domains) : NULL;
}

static OrtStatus *pick_device(const char *registration, factory *own) {
    const char *cuda = strstr(registration, "cuda");
    uint64_t ordinal = 0;
    if (cuda && !(cuda[4] == ':' && parse_unsigned(span_of(cuda + 5), &ordinal))) {
        return refusal(
            ORT_INVALID_ARGUMENT,
            "the library is registered as '%s'; for a GPU, the name needs an end such as cuda:0",
            registration);
    }
    (void)snprintf(own->device, sizeof own->device, "%s", cuda ? cuda : "cpu");
    return cuda ? open_gpu(ordinal, &own->gpu) : NULL;
}

/* NOLINTNEXTLINE(readability-identifier-naming): ONNX Runtime fixes this name */
SB_EXPORT OrtStatus *CreateEpFactories(const char *registration, const OrtApiBase *base,
                                       const OrtLogger *logger, OrtEpFactory **factories,
                                       size_t room, size_t *count) {
    (void)logger;
    factory made = {{.ort_version_supported = PROVIDER_API,
                     .GetName = name_of,
                     .GetVendor = vendor_of,
                     .GetSupportedDevices = get_devices,
                     .CreateEp = create,
                     .ReleaseEp = release,
                     .GetVendorId = no_vendor_id,
                     .GetVersion = version_of,
                     .CreateAllocator = get_allocator,
                     .ReleaseAllocator = release_allocator,
                     .CreateDataTransfer = get_transfer,
                     .IsStreamAware = has_no_streams,
                     .GetNumCustomOpDomains = count_domains,
                     .GetCustomOpDomains = get_domains}};
    OrtStatus *status = join_runtime(base, PROVIDER_API);
    status = status ? status : pick_device(registration, &made);
    factory *own = status || room == 0 ? NULL : malloc(sizeof *own);
    if (!own) {
        return status ? status : out_of_memory();
    }
    *own = made;
    factories[0] = &own->methods;
    *count = 1;
    return NULL;
}

/* NOLINTNEXTLINE(readability-identifier-naming): ONNX Runtime fixes this name */
SB_EXPORT OrtStatus *ReleaseEpFactory(OrtEpFactory *methods) {
    free(methods);
    return NULL;
}
