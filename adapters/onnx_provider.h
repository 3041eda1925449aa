/* The execution provider of one session: its options, its kernels and its runs. */
#pragma once

#include "onnx_cuda.h"

/* `gpu` is NULL for the CPU. */
OrtStatus *create_provider(const OrtSessionOptions *options, cuda_gpu *gpu, OrtEp **made);
void destroy_provider(OrtEp *methods);
