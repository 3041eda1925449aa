/* The CUDA plugin's entry. Loading it does not start the driver; the first job or probe does. */
#include <cuda_runtime_api.h>
#include <samebits/plugin.h>
#include <stdio.h>

#include <samebits/cuda_entry.h>

SB_DECLARE_LIST(sb_kernels, sb_kernel);

static const sb_host *host;

/* The runtime calls a missing driver an old one. */
static const char *cause_of(cudaError_t error) {
    int driver = 0;
    if (error == cudaErrorInsufficientDriver && cudaDriverGetVersion(&driver) == cudaSuccess &&
        driver == 0) {
        return "no NVIDIA driver is installed";
    }
    return cudaGetErrorString(error);
}

static bool probe(char *detail, size_t size) {
    int count = 0;
    struct cudaDeviceProp first;
    cudaError_t error = cudaGetDeviceCount(&count);
    if (error == cudaSuccess) {
        error = cudaGetDeviceProperties(&first, 0);
    }
    if (error != cudaSuccess) {
        (void)snprintf(detail, size, "%s (%s)", cause_of(error), cudaGetErrorName(error));
        return false;
    }
    (void)snprintf(detail, size, "%s, compute capability %d.%d, %d device%s", first.name,
                   first.major, first.minor, count, count == 1 ? "" : "s");
    return true;
}

static size_t workspace_size(const sb_kernel *kernel, const sb_job *job) {
    const sb_cuda_entry *entry = kernel->entry;
    return entry->workspace_size ? entry->workspace_size(job) : 0;
}

static cudaError_t driver_function(const char *name, void *function) {
    return cudaGetDriverEntryPointByVersion(name, function, 11000, cudaEnableDefault, NULL);
}

/* Puts the thread's context back through the driver: cudaSetDevice would create one on device 0
 * for a thread that had none. */
static int launch_on_other_device(const sb_cuda_entry *entry, const sb_job *job) {
    int (*get_context)(void **) = NULL, (*set_context)(void *) = NULL;
    void *context = NULL;
    int error = (int)driver_function("cuCtxGetCurrent", &get_context);
    error = error ? error : (int)driver_function("cuCtxSetCurrent", &set_context);
    if (error || !get_context || !set_context || get_context(&context) != 0) {
        return error ? error : cudaErrorInitializationError;
    }
    error = (int)cudaSetDevice(job->device_id);
    error = error ? error : entry->launch(job);
    set_context(context);
    return error;
}

static sb_code run(const sb_kernel *kernel, const sb_job *job) {
    const sb_cuda_entry *entry = kernel->entry;
    int current = 0;
    int error = (int)cudaGetDevice(&current);
    if (error == cudaSuccess) {
        error = current == job->device_id ? entry->launch(job) : launch_on_other_device(entry, job);
    }
    if (error == cudaSuccess || error == SB_CUDA_REFUSED) {
        return error ? SB_BAD_VALUE : SB_OK;
    }
    return host->fail(error == cudaErrorMemoryAllocation ? SB_NO_MEMORY : SB_DEVICE_ERROR,
                      "%s: cuda:%d failed: %s (%s)", kernel->op_name, job->device_id,
                      cause_of((cudaError_t)error), cudaGetErrorName((cudaError_t)error));
}

const sb_plugin *sb_plugin_entry(const sb_host *caller) {
    static const char *const isa_list[] = {"cuda", NULL};
    static const sb_backend backend = {sizeof backend, "cuda",         kDLCUDA, isa_list,
                                       probe,          workspace_size, run};
    static sb_plugin plugin = {sizeof plugin, SB_PLUGIN_ABI, "cuda", .backend = &backend};
    if (!host) {
        host = caller;
        plugin.kernels = SB_LIST_ITEMS(sb_kernels);
        plugin.kernel_count = SB_LIST_COUNT(sb_kernels);
    }
    return &plugin;
}
