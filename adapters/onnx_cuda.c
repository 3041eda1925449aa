#include "onnx_cuda.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

enum { MAX_GPUS = 64, NVIDIA_VENDOR_ID = 0x10DE };

typedef struct block {
    struct block *next;
    void *memory, *stream;
    size_t size;
} block;

struct cuda_gpu {
    OrtAllocator allocator;
    OrtDataTransferImpl transfer;
    OrtMemoryInfo *info;
    void *context;
    pthread_mutex_t lock;
    block *used, *spare;
};

static cuda_gpu gpus[MAX_GPUS];
static void *driver;

/* Every driver that runs our CUDA backend has the functions that we call. */
#define DRIVER(name, types, ...) ((int(*) types)dlsym(driver, name))(__VA_ARGS__)

/* Calls the driver in the GPU's context, and then restores the thread's own. */
#define ON_GPU(gpu, ...)                                                                           \
    ({                                                                                             \
        int result = DRIVER("cuCtxPushCurrent_v2", (void *), (gpu)->context);                      \
        if (result == 0) {                                                                         \
            result = DRIVER(__VA_ARGS__);                                                          \
            DRIVER("cuCtxPopCurrent_v2", (void **), &(void *){NULL});                              \
        }                                                                                          \
        result;                                                                                    \
    })

DLDevice device_of(const cuda_gpu *gpu) {
    return gpu ? (DLDevice){kDLCUDA, (int32_t)(gpu - gpus)} : (DLDevice){kDLCPU, 0};
}

static OrtStatus *status_of(const cuda_gpu *gpu, int result) {
    const char *cause = NULL;
    if (result == 0) {
        return NULL;
    }
    DRIVER("cuGetErrorString", (int, const char **), result, &cause);
    return refusal(ORT_FAIL, "cuda:%d failed: %s", device_of(gpu).device_id,
                   cause ? cause : "unknown error");
}

OrtStatus *gpu_copy(cuda_gpu *gpu, void *to, const void *from, size_t size, void *stream) {
    if (size == 0) {
        return NULL;
    }
    return to && from
               ? status_of(gpu, ON_GPU(gpu, "cuMemcpyAsync", (void *, const void *, size_t, void *),
                                       to, from, size, stream))
               : out_of_memory();
}

OrtStatus *gpu_wait(cuda_gpu *gpu, void *stream) {
    return status_of(gpu, ON_GPU(gpu, "cuStreamSynchronize", (void *), stream));
}

/* ---- Memory. The driver's own calls are slow and wait for the GPU, so freed blocks are kept. */

static block *take(block **link) {
    block *taken = *link;
    *link = taken->next;
    return taken;
}

static void put(block **list, block *added) {
    added->next = *list;
    *list = added;
}

static void release_spares(cuda_gpu *gpu, size_t least, size_t most) {
    for (block **link = &gpu->spare; *link;) {
        if ((*link)->size < least || (*link)->size > most) {
            link = &(*link)->next;
        } else {
            block *spare = take(link);
            ON_GPU(gpu, "cuMemFree_v2", (void *), spare->memory);
            free(spare);
        }
    }
}

/* A block stays with its stream, since work that is queued there may still use it. */
static block *best_spare(cuda_gpu *gpu, size_t size, const void *stream) {
    block **best = NULL;
    for (block **link = &gpu->spare; *link; link = &(*link)->next) {
        const block *spare = *link;
        if (spare->stream == stream && spare->size >= size && spare->size / 2 <= size &&
            (!best || spare->size < (*best)->size)) {
            best = link;
        }
    }
    return best ? take(best) : NULL;
}

static block *new_block(cuda_gpu *gpu, size_t size, void *stream) {
    block *made = malloc(sizeof *made);
    if (made && ON_GPU(gpu, "cuMemAlloc_v2", (void **, size_t), &made->memory, size) == 0) {
        *made = (block){NULL, made->memory, stream, size};
        return made;
    }
    free(made);
    return NULL;
}

void *gpu_allocate(cuda_gpu *gpu, size_t size, void *stream) {
    if (size == 0) {
        return NULL;
    }
    pthread_mutex_lock(&gpu->lock);
    block *found = best_spare(gpu, size, stream);
    if (!found) {
        /* Otherwise a tensor that grows from run to run would leave a block of each size. */
        release_spares(gpu, size / 2, size - 1);
        found = new_block(gpu, size, stream);
    }
    if (!found) {
        release_spares(gpu, 0, SIZE_MAX);
        found = new_block(gpu, size, stream);
    }
    if (found) {
        put(&gpu->used, found);
    }
    pthread_mutex_unlock(&gpu->lock);
    return found ? found->memory : NULL;
}

void gpu_free(cuda_gpu *gpu, void *memory) {
    pthread_mutex_lock(&gpu->lock);
    block **link = &gpu->used;
    while (*link && (*link)->memory != memory) {
        link = &(*link)->next;
    }
    if (*link) {
        put(&gpu->spare, take(link));
    }
    pthread_mutex_unlock(&gpu->lock);
}

void gpu_trim(cuda_gpu *gpu) {
    pthread_mutex_lock(&gpu->lock);
    release_spares(gpu, 0, SIZE_MAX);
    pthread_mutex_unlock(&gpu->lock);
}

/* ---- The runtime's allocator */

static void *handle_of(OrtSyncStream *stream) {
    return stream ? ort->SyncStream_GetHandle(stream) : NULL;
}

static void *allocate_on_stream(OrtAllocator *allocator, size_t size, OrtSyncStream *stream) {
    return gpu_allocate((cuda_gpu *)allocator, size, handle_of(stream));
}

static void *allocate(OrtAllocator *allocator, size_t size) {
    return allocate_on_stream(allocator, size, NULL);
}

static void deallocate(OrtAllocator *allocator, void *memory) {
    gpu_free((cuda_gpu *)allocator, memory);
}

static const OrtMemoryInfo *info_of(const OrtAllocator *allocator) {
    return ((const cuda_gpu *)allocator)->info;
}

OrtAllocator *allocator_of(cuda_gpu *gpu) {
    return &gpu->allocator;
}

/* ---- The runtime's copies */

static cuda_gpu *owner_of(const OrtDataTransferImpl *transfer) {
    return (cuda_gpu *)((const char *)transfer - offsetof(cuda_gpu, transfer));
}

static bool is_on(const cuda_gpu *gpu, const OrtMemoryDevice *memory) {
    const OrtEpApi *api = ort->GetEpApi();
    return api->MemoryDevice_AreEqual(memory, api->MemoryInfo_GetMemoryDevice(gpu->info));
}

static bool is_host(const OrtMemoryDevice *memory) {
    return ort->GetEpApi()->MemoryDevice_GetDeviceType(memory) == OrtMemoryInfoDeviceType_CPU;
}

static bool can_copy(const OrtDataTransferImpl *transfer, const OrtMemoryDevice *from,
                     const OrtMemoryDevice *to) {
    const cuda_gpu *gpu = owner_of(transfer);
    return is_on(gpu, from) ? is_on(gpu, to) || is_host(to) : is_on(gpu, to) && is_host(from);
}

OrtStatus *gpu_copy_tensor(cuda_gpu *gpu, const OrtValue *from, OrtValue *to, void *stream) {
    const void *source = NULL;
    void *target = NULL;
    size_t size = 0;
    OrtStatus *status = ort->GetTensorSizeInBytes(from, &size);
    status = status ? status : ort->GetTensorData(from, &source);
    status = status ? status : ort->GetTensorMutableData(to, &target);
    status = status ? status : gpu_copy(gpu, target, source, size, stream);
    const bool waits = !stream || is_host(ort->GetEpApi()->Value_GetMemoryDevice(to));
    return status || !waits ? status : gpu_wait(gpu, stream);
}

static OrtStatus *copy_tensors(OrtDataTransferImpl *transfer, const OrtValue **from, OrtValue **to,
                               OrtSyncStream **streams, size_t count) {
    OrtStatus *status = NULL;
    for (size_t i = 0; !status && i < count; i++) {
        status = gpu_copy_tensor(owner_of(transfer), from[i], to[i],
                                 streams ? handle_of(streams[i]) : NULL);
    }
    return status;
}

static void keep_transfer(OrtDataTransferImpl *transfer) {
    (void)transfer;
}

OrtDataTransferImpl *transfer_of(cuda_gpu *gpu) {
    return &gpu->transfer;
}

/* ---- Opening */

static OrtStatus *start_driver(void) {
    sb_backend_info backend = {sizeof backend};
    for (size_t i = 0; sb_get_backend(adapter_context(), i, &backend) == SB_OK; i++) {
        if (span_is(span_of(backend.name), "cuda")) {
            driver = backend.available && !driver ? dlopen("libcuda.so.1", RTLD_NOW) : driver;
            return backend.available && driver
                       ? NULL
                       : refusal(ORT_FAIL, "CUDA is not available: %s", backend.detail);
        }
    }
    return refusal(ORT_FAIL,
                   "this build has no CUDA backend; install one that was built with nvcc");
}

/* The runtime takes this memory for that of its CUDA provider, so it copies nothing between us. */
static OrtStatus *start_gpu(cuda_gpu *gpu) {
    const int ordinal = device_of(gpu).device_id;
    int device = 0;
    *gpu = (cuda_gpu){
        {PROVIDER_API, allocate, deallocate, info_of, .AllocOnStream = allocate_on_stream},
        {PROVIDER_API, keep_transfer, can_copy, copy_tensors},
        .lock = PTHREAD_MUTEX_INITIALIZER};
    OrtStatus *status = start_driver();
    status =
        status ? status : status_of(gpu, DRIVER("cuDeviceGet", (int *, int), &device, ordinal));
    status = status ? status
                    : status_of(gpu, DRIVER("cuDevicePrimaryCtxRetain", (void **, int),
                                            &gpu->context, device));
    return status ? status
                  : ort->CreateMemoryInfo_V2("Cuda", OrtMemoryInfoDeviceType_GPU, NVIDIA_VENDOR_ID,
                                             ordinal, OrtDeviceMemoryType_DEFAULT, 0,
                                             OrtDeviceAllocator, &gpu->info);
}

OrtStatus *open_gpu(uint64_t ordinal, cuda_gpu **gpu) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (ordinal >= MAX_GPUS) {
        return refusal(ORT_INVALID_ARGUMENT, "there is no cuda:%" PRIu64, ordinal);
    }
    *gpu = &gpus[ordinal];
    pthread_mutex_lock(&lock);
    OrtStatus *status = (*gpu)->info ? NULL : start_gpu(*gpu);
    pthread_mutex_unlock(&lock);
    return status;
}
