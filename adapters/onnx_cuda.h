/* A GPU's memory for ONNX Runtime, through CUDA's driver, which we load when a GPU is asked for.
 *
 * We have no streams of our own. Beside ONNX Runtime's CUDA provider, our nodes run on its streams
 * and it takes its memory from us. Without it, everything runs on the default stream, NULL. */
#pragma once

#include "onnx_runtime.h"

typedef struct cuda_gpu cuda_gpu;

/* A GPU is never closed, since tensors may outlive their session and the library's registration. */
OrtStatus *open_gpu(uint64_t ordinal, cuda_gpu **gpu);
/* The CPU, where `gpu` is NULL. */
DLDevice device_of(const cuda_gpu *gpu);
OrtAllocator *allocator_of(cuda_gpu *gpu);
OrtDataTransferImpl *transfer_of(cuda_gpu *gpu);

/* NULL where there is no room. The memory may go back while work on that stream still uses it. */
void *gpu_allocate(cuda_gpu *gpu, size_t size, void *stream);
void gpu_free(cuda_gpu *gpu, void *memory);
/* Freed memory is kept for reuse until this gives it back to the driver. */
void gpu_trim(cuda_gpu *gpu);

/* Copies in any direction, and does not wait. */
OrtStatus *gpu_copy(cuda_gpu *gpu, void *to, const void *from, size_t size, void *stream);
OrtStatus *gpu_wait(cuda_gpu *gpu, void *stream);
/* Only a copy to the GPU on a stream other than NULL may be unfinished when this returns. */
OrtStatus *gpu_copy_tensor(cuda_gpu *gpu, const OrtValue *from, OrtValue *to, void *stream);
