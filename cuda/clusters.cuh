/* Clusters: neighbouring blocks that run at once and reach each other's shared memory. Before
 * compute capability 9.0, a cluster is one block. */
#pragma once

#include "grid.cuh"

constexpr int SB_PORTABLE_CLUSTER = 8, SB_LARGEST_CLUSTER = 16;

SB_DEVICE void sb_cluster_sync(int blocks) {
#if __CUDA_ARCH__ >= 900
    if (blocks > 1) {
        asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
        return;
    }
#endif
    __syncthreads();
}

/* Other blocks release their stores at the cluster's scope, so a wait must acquire at that one and
 * not at the default. From CUDA 12.8 on it can do so without emptying the first-level cache. */
#if CUDART_VERSION >= 12080
#define SB_TRY_WAIT "mbarrier.try_wait.parity.relaxed.cluster.shared::cta.b64"
#define SB_AFTER_WAIT "fence.acquire.sync_restrict::shared::cluster.cluster;"
#else
#define SB_TRY_WAIT "mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64"
#define SB_AFTER_WAIT ""
#endif

/* A barrier in shared memory that opens once a known number of values has been posted to its block.
 * Unlike the cluster's own, it does not wait for a thread's earlier stores. A round's values must
 * not be posted before every block has seen the last round end. */
struct sb_exchange {
    uint64_t barrier;

    /* One thread of each block does this, and then all of them sb_cluster_sync. */
    __device__ __forceinline__ void open() {
#if __CUDA_ARCH__ >= 900
        asm volatile(
            "mbarrier.init.shared::cta.b64 [%0], 1; fence.mbarrier_init.release.cluster;" ::"r"(
                address_of(this))
            : "memory");
#endif
    }

    /* Sets board[i * pitch] to values[i] in every block. All lanes of a warp must bring the same
     * values; two of them serve each block. */
    template <int Count>
    __device__ __forceinline__ void post(int blocks, float *board, int pitch,
                                         const float (&values)[Count]) {
        unsigned lane; /* read anew, or a caller's loop would keep the addresses, and spill them */
        asm volatile("mov.u32 %0, %%laneid;" : "=r"(lane));
        const int rank = lane / 2, odd = lane % 2;
        SB_UNROLL
        for (int i = 0; i < Count; i += 2) {
            if (rank < blocks && i + odd < Count) {
                send(blocks, rank, board + (i + odd) * pitch,
                     odd ? values[(i + 1) % Count] : values[i]);
            }
        }
    }

    /* Every thread of the block must call this. Rounds count from 0. */
    __device__ __forceinline__ void wait(int blocks, int values, unsigned round) {
#if __CUDA_ARCH__ >= 900
        if (blocks > 1) {
            if (threadIdx.x == 0) {
                asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(
                                 address_of(this)),
                             "r"(4 * values)
                             : "memory");
            }
            asm volatile("{ .reg .pred done; again: " SB_TRY_WAIT " done, [%0], %1; "
                         "@!done bra again; " SB_AFTER_WAIT "}" ::"r"(address_of(this)),
                         "r"(round & 1)
                         : "memory");
            __syncwarp();
            return;
        }
#endif
        __syncthreads();
    }

  private:
    __device__ __forceinline__ void send(int blocks, int rank, float *variable, float value) {
#if __CUDA_ARCH__ >= 900
        if (blocks > 1) {
            uint32_t remote;
            asm("mapa.shared::cluster.u32 %0, %1, %2;"
                : "=r"(remote)
                : "r"(address_of(this)), "r"(rank));
            asm volatile(
                "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.f32 [%0], %1, [%2];" ::
                    "r"(remote + (address_of(variable) - address_of(this))),
                "f"(value), "r"(remote)
                : "memory");
            return;
        }
#endif
        *variable = value;
    }

    SB_DEVICE uint32_t address_of(const void *variable) {
        return static_cast<uint32_t>(__cvta_generic_to_shared(variable));
    }
};

/* A launch of SB_THREADS to a block, with `bytes` of dynamic shared memory for each. */
template <class Params> struct sb_cluster_launch {
    void (*kernel)(Params);
    int blocks; /* in a cluster */
    size_t bytes;
    int least_capability; /* that the kernel must be compiled for, times 10 */

    /* Readies the kernel for the current device, and returns how many clusters that runs at once.
     * A small GPU, or a slice of a large one, may fit none even of the portable size. */
    int at_once(const sb_job *job) const {
        int clusters = 0, processors = 0;
        cudaLaunchAttribute size;
        const cudaLaunchConfig_t trial = configure(1, job, size);
        if (!make_ready(job)) {
            return 0;
        }
        if (blocks > 1) {
            return cudaOccupancyMaxActiveClusters(&clusters, kernel, &trial) ? 0 : clusters;
        }
        cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, job->device_id);
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(&clusters, kernel, SB_THREADS, bytes);
        return clusters * processors;
    }

    int run(uint64_t clusters, const sb_job *job, Params &params) const {
        cudaLaunchAttribute size;
        const cudaLaunchConfig_t config = configure(clusters, job, size);
        void *arguments[] = {&params};
        return clusters * blocks > INT32_MAX
                   ? cudaErrorInvalidConfiguration
                   : cudaLaunchKernelExC(&config, reinterpret_cast<void *>(kernel), arguments);
    }

  private:
    bool make_ready(const sb_job *job) const {
        cudaFuncAttributes compiled;
        int most = 0;
        if (cudaFuncGetAttributes(&compiled, kernel) ||
            cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerBlockOptin,
                                   job->device_id)) {
            return false;
        }
        most -= static_cast<int>(compiled.sharedSizeBytes);
        if (bytes > static_cast<size_t>(most) ||
            compiled.ptxVersion < (blocks > 1 ? 90 : least_capability) ||
            (compiled.maxDynamicSharedSizeBytes < most &&
             cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most))) {
            return false;
        }
        return blocks <= SB_PORTABLE_CLUSTER ||
               !cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1);
    }

    cudaLaunchConfig_t configure(uint64_t clusters, const sb_job *job,
                                 cudaLaunchAttribute &size) const {
        size.id = cudaLaunchAttributeClusterDimension;
        size.val.clusterDim = {static_cast<unsigned>(blocks), 1, 1};
        return {dim3(static_cast<unsigned>(clusters * blocks)),
                dim3(SB_THREADS),
                bytes,
                static_cast<cudaStream_t>(job->stream),
                &size,
                blocks > 1};
    }
};
