/* The CUDA plugin's entry. Loading it does not start the driver; the first job or probe does. */
#include <cuda_runtime_api.h>
#include <pthread.h>
#include <samebits/plugin.h>
#include <stdio.h>

#include "checks.h"
#include "known_answer.h"

SB_DECLARE_LIST(sb_kernels, sb_kernel);

static const sb_host *host;

/* The first job finds this out, since a probe must not take memory on a device. */
static enum { UNTESTED, EXACT, INEXACT } arithmetic;
enum { WRONG_ANSWER = SB_CUDA_CANNOT_WAIT - 1, LEAST_CAPABILITY = 75 };
static const char wrong_answer[] =
    "the CUDA backend fails a known answer; needs to be built without fast math";

typedef struct {
    char text[256];
} cause;

/* Where this build does not suit the machine, it says what to do. */
static cause cause_of(cudaError_t error, int device_id) {
    cause said;
    int driver = 0, major = 0, minor = 0;
    (void)snprintf(said.text, sizeof said.text, "%s", cudaGetErrorString(error));
    cudaDriverGetVersion(&driver);
    cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device_id);
    cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device_id);
    (void)cudaGetLastError();
    if (error == cudaErrorInsufficientDriver && driver == 0) {
        return (cause){"no NVIDIA driver is installed"};
    }
    if (error == cudaErrorInsufficientDriver || error == cudaErrorUnsupportedPtxVersion ||
        error == cudaErrorCallRequiresNewerDriver) {
        (void)snprintf(said.text, sizeof said.text,
                       "the NVIDIA driver is for CUDA %d.%d, and this build for CUDA %d.%d; update "
                       "the driver, or, if it is for CUDA 12 or later, build samebits on this "
                       "machine with a toolkit of the same major version",
                       driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000,
                       CUDART_VERSION % 1000 / 10);
    } else if (error == cudaErrorNoKernelImageForDevice || error == cudaErrorJitCompilerNotFound ||
               error == cudaErrorJitCompilationDisabled) {
        (void)snprintf(said.text, sizeof said.text,
                       10 * major + minor < LEAST_CAPABILITY
                           ? "the GPU has compute capability %d.%d; samebits needs 7.5 or later"
                           : "this build has code for " SB_CUDA_ARCH ", and none that compute "
                             "capability %d.%d can run; build samebits on this machine, or with "
                             "--with-cuda-arch=all",
                       major, minor);
    }
    return said;
}

static bool probe(char *detail, size_t size) {
    int count = 0;
    struct cudaDeviceProp first;
    if (__atomic_load_n(&arithmetic, __ATOMIC_RELAXED) == INEXACT) {
        (void)snprintf(detail, size, "%s", wrong_answer);
        return false;
    }
    cudaError_t error = cudaGetDeviceCount(&count);
    if (error == cudaSuccess) {
        error = cudaGetDeviceProperties(&first, 0);
    }
    if (error != cudaSuccess) {
        (void)snprintf(detail, size, "%s (%s)", cause_of(error, 0).text, cudaGetErrorName(error));
        return false;
    }
    (void)snprintf(detail, size, "%s, compute capability %d.%d, %d device%s", first.name,
                   first.major, first.minor, count, count == 1 ? "" : "s");
    return true;
}

static size_t workspace_size(const sb_kernel *kernel, const sb_job *job) {
    const sb_cuda_entry *entry = kernel->entry;
    return (entry->workspace_size ? entry->workspace_size(job) : 0) +
           (job->check == SB_CHECK_ALL ? SB_CUDA_STATUS_SIZE : 0);
}

/* The driver's own, since the runtime cannot say that a thread has no context. */
static int (*get_context)(void **), (*set_context)(void *);

static void find_driver_functions(void) {
    cudaGetDriverEntryPointByVersion("cuCtxGetCurrent", (void **)&get_context, 11000,
                                     cudaEnableDefault, NULL);
    cudaGetDriverEntryPointByVersion("cuCtxSetCurrent", (void **)&set_context, 11000,
                                     cudaEnableDefault, NULL);
}

/* A thread's context, while we work on another device. */
typedef struct {
    bool switched;
    void *context;
} visit;

/* Without a context, the runtime names the device that we last set, and would leave that device's
 * context current for the host. Only for device 0 is that what the host's own runtime would do. */
static int enter_device(int device_id, visit *away) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int current = 0;
    const cudaError_t error = cudaGetDevice(&current);
    *away = (visit){false, NULL};
    if (error || (current == 0 && device_id == 0)) {
        return (int)error;
    }
    pthread_once(&once, find_driver_functions);
    if (!get_context || !set_context || get_context(&away->context) != 0) {
        return cudaErrorInitializationError;
    }
    away->switched = current != device_id || !away->context;
    return away->switched ? (int)cudaSetDevice(device_id) : cudaSuccess;
}

/* cudaSetDevice would create a context on device 0 for a thread that had none. */
static int leave_device(const visit *away, int error) {
    if (away->switched) {
        set_context(away->context);
    }
    if (error > 0) {
        (void)cudaGetLastError(); /* or the next launch would take it for its own */
    }
    return error;
}

static sb_code fail(const char *name, int device_id, int error) {
    return host->fail(error == cudaErrorMemoryAllocation ? SB_NO_MEMORY : SB_DEVICE_ERROR,
                      "%s: cuda:%d failed: %s (%s)", name, device_id,
                      cause_of((cudaError_t)error, device_id).text,
                      cudaGetErrorName((cudaError_t)error));
}

static int vet_arithmetic(void) {
    if (__atomic_load_n(&arithmetic, __ATOMIC_RELAXED) == UNTESTED) {
        bool exact = false;
        const int error = sb_test_arithmetic(&exact);
        if (error) {
            return error;
        }
        __atomic_store_n(&arithmetic, exact ? EXACT : INEXACT, __ATOMIC_RELAXED);
    }
    return __atomic_load_n(&arithmetic, __ATOMIC_RELAXED) == EXACT ? cudaSuccess : WRONG_ANSWER;
}

static sb_code run(const sb_kernel *kernel, const sb_job *job) {
    const sb_cuda_entry *entry = kernel->entry;
    visit away;
    int error = enter_device(job->device_id, &away);
    error = error ? error : vet_arithmetic();
    if (!error) {
        error = job->check ? sb_launch_checked(entry, job) : entry->launch(job);
    }
    switch (leave_device(&away, error)) {
    case cudaSuccess:
        return SB_OK;
    case SB_CUDA_REFUSED:
        return SB_BAD_VALUE;
    case WRONG_ANSWER:
        return host->fail(SB_PLUGIN_ERROR, "%s: %s", kernel->op_name, wrong_answer);
    case SB_CUDA_CANNOT_WAIT:
        return host->fail(SB_CHECK_FAILED,
                          "%s: check: a CUDA graph cannot wait for a check; needs check=False, or "
                          "one that does not wait",
                          kernel->op_name);
    default:
        return fail(kernel->op_name, job->device_id, error);
    }
}

static bool read_memory(const sb_job *job, void *to, const void *from, size_t size) {
    visit away;
    const int error = enter_device(job->device_id, &away);
    return leave_device(&away, error ? error : sb_copy_and_wait(job, to, from, size)) ==
           cudaSuccess;
}

static sb_code synchronize(void) {
    for (int id = 0; id < SB_CUDA_MAX_DEVICES; id++) {
        if (sb_may_post(id)) {
            visit away;
            int error = enter_device(id, &away);
            error = leave_device(&away, error ? error : (int)cudaDeviceSynchronize());
            if (error) {
                return fail("synchronize", id, error);
            }
        }
    }
    return SB_OK;
}

const sb_plugin *sb_plugin_entry(const sb_host *caller) {
    static const char *const isa_list[] = {"cuda", NULL};
    static const sb_backend backend = {
        sizeof backend, "cuda", kDLCUDA,     isa_list,           probe,
        workspace_size, run,    read_memory, sb_take_late_fault, synchronize};
    static sb_plugin plugin = {sizeof plugin, SB_PLUGIN_ABI, "cuda", .backend = &backend};
    if (!host) {
        host = caller;
        plugin.kernels = SB_LIST_ITEMS(sb_kernels);
        plugin.kernel_count = SB_LIST_COUNT(sb_kernels);
    }
    return &plugin;
}
