/* Compiled as the kernels are. IEEE 754 fixes each of these results, so the device must agree with
 * the host unless some flag has allowed fused, flushed or approximate arithmetic. */
#include "known_answer.h"

#include <string.h>

namespace {

enum { SAMPLES = 64 };

struct answer {
    float unfused, subnormal, quotient, root;
};

__device__ answer answers[SAMPLES];

__host__ __device__ answer answer_for(int sample, float step) {
    const float x = 1 + static_cast<float>(sample) * step, y = 3 - x;
    return {x * y - 2, x * 0x1p-100F * (y * 0x1p-40F), x / y, sqrtf(x)};
}

__global__ void answer_kernel(float step) {
    answers[threadIdx.x] = answer_for(static_cast<int>(threadIdx.x), step);
}

} // namespace

int sb_test_arithmetic(bool *exact) {
    const float step = 0.0123456F;
    answer got[SAMPLES] = {};
    cudaStream_t stream = nullptr;
    /* The first call of an op may come during a capture, which this is no part of. */
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    cudaThreadExchangeStreamCaptureMode(&mode);
    cudaError_t error = cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    if (!error) {
        answer_kernel<<<1, SAMPLES, 0, stream>>>(step);
        error = cudaGetLastError();
        error = error ? error
                      : cudaMemcpyFromSymbolAsync(got, answers, sizeof got, 0,
                                                  cudaMemcpyDeviceToHost, stream);
        error = error ? error : cudaStreamSynchronize(stream);
        cudaStreamDestroy(stream);
    }
    cudaThreadExchangeStreamCaptureMode(&mode);
    *exact = true;
    for (int sample = 0; sample < SAMPLES; sample++) {
        const answer expected = answer_for(sample, step);
        *exact &= memcmp(&got[sample], &expected, sizeof expected) == 0;
    }
    return error;
}
