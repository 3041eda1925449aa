/* Memory on the CPU or on GPU 0. CUDA's driver is opened on first use, so nothing links it. */
#pragma once

#include <dlpack/dlpack.h>
#include <stddef.h>

/* Aligned to 256 bytes, and no longer than asked for. NULL for no bytes. */
char *device_allocate(DLDevice device, size_t bytes);
void device_free(DLDevice device, char *memory);
void device_fill(DLDevice device, char *memory, unsigned char byte, size_t bytes);
void device_write(DLDevice device, char *to, const void *from, size_t bytes);
void device_read(DLDevice device, void *to, const char *from, size_t bytes);

/* A function of CUDA's driver API, with the primary context made current on this thread. */
void *cuda_function(const char *name);
void cuda_require(const char *name, int result);

/* Calls such a function, whose parameters' types are `types`; an error is fatal. */
#define CUDA_CALL(name, types, ...)                                                                \
    cuda_require(name, ((int(*) types)cuda_function(name))(__VA_ARGS__))
