#include "memory.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "fatal.h"

static void *driver, *primary_context;

static void *find(const char *name) {
    void *function = dlsym(driver, name);
    if (!function) {
        fatal("CUDA's driver lacks %s", name);
    }
    return function;
}

#define START_CALL(name, types, ...) cuda_require(name, ((int(*) types)find(name))(__VA_ARGS__))

void cuda_require(const char *name, int result) {
    if (result != 0) {
        const char *cause = NULL;
        ((int (*)(int, const char **))find("cuGetErrorString"))(result, &cause);
        fatal("%s: %s", name, cause ? cause : "unknown error");
    }
}

static void start_driver(void) {
    driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver) {
        fatal("%s", dlerror());
    }
    int device = 0;
    START_CALL("cuInit", (unsigned), 0);
    START_CALL("cuDeviceGet", (int *, int), &device, 0);
    START_CALL("cuDevicePrimaryCtxRetain", (void **, int), &primary_context, device);
}

void *cuda_function(const char *name) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_driver);
    START_CALL("cuCtxSetCurrent", (void *), primary_context);
    return find(name);
}

char *device_allocate(DLDevice device, size_t bytes) {
    void *memory = NULL;
    if (bytes > 0 && device.device_type == kDLCUDA) {
        CUDA_CALL("cuMemAlloc_v2", (void **, size_t), &memory, bytes);
    } else if (bytes > 0 && posix_memalign(&memory, 256, bytes) != 0) {
        fatal("out of memory for %zu bytes", bytes);
    }
    return memory;
}

void device_free(DLDevice device, char *memory) {
    if (memory && device.device_type == kDLCUDA) {
        CUDA_CALL("cuMemFree_v2", (void *), memory);
    } else {
        free(memory);
    }
}

void device_fill(DLDevice device, char *memory, unsigned char byte, size_t bytes) {
    if (bytes > 0 && device.device_type == kDLCUDA) {
        CUDA_CALL("cuMemsetD8_v2", (void *, unsigned char, size_t), memory, byte, bytes);
    } else if (bytes > 0) {
        memset(memory, byte, bytes);
    }
}

void device_write(DLDevice device, char *to, const void *from, size_t bytes) {
    if (bytes > 0 && device.device_type == kDLCUDA) {
        CUDA_CALL("cuMemcpyHtoD_v2", (void *, const void *, size_t), to, from, bytes);
    } else if (bytes > 0) {
        memcpy(to, from, bytes);
    }
}

void device_read(DLDevice device, void *to, const char *from, size_t bytes) {
    if (bytes > 0 && device.device_type == kDLCUDA) {
        CUDA_CALL("cuMemcpyDtoH_v2", (void *, const void *, size_t), to, from, bytes);
    } else if (bytes > 0) {
        memcpy(to, from, bytes);
    }
}
