/* The moments of rows without filters, in one read of the logits. A cluster copies a row to its
 * blocks' shared memory, agrees on the peak, and adds up the moments from there. Several blocks
 * share each multiprocessor, so that some compute while the others wait. An Op has these functions:
 *
 *   bool needs_depths(job);               whether to add up sb_moments.depth
 *   sb_law weighed_law(job, law);         the law to add up, from the row's own
 *   sb_place token(job, step);            one thread calls this early,
 *   void finish(job, step, staged_row);   and this at the end */
#pragma once

#include "chunks.cuh"
#include "cuda/clusters.cuh"
#include "moments.cuh"

namespace {

struct staged_row {
    bool valid; /* the arguments */
    sb_law law;
    sb_place token;
    sb_moments total;
};

#if SB_BITS == 32

/* Only half of a block's warps work, since each warp pays for the exchanges once. */
constexpr int WARPS = 4, THREADS = WARPS * SB_WARP;

/* A row as aligned chunks of 16 bytes, and the few loose columns on either side of those. */
template <int Type> struct chunked_row {
    static constexpr int SIZE = chunked<Type>::SIZE, CHUNK_COLUMNS = chunked<Type>::COLUMNS;

    const char *data;
    int head, chunks; /* the columns before the first chunk; the number of chunks */

    __device__ __forceinline__ chunked_row(const char *row, int columns)
        : data(row), head(-reinterpret_cast<uintptr_t>(row) % CHUNK_BYTES / SIZE),
          chunks((columns - head) / CHUNK_COLUMNS) {
    }

    /* -inf past the last. */
    __device__ __forceinline__ float loose(int index, int columns) const {
        const int column = index < head ? index : index + chunks * CHUNK_COLUMNS;
        return column < columns ? chunked<Type>::read(data, column) : -SB_INFINITY;
    }
};

#if __CUDA_ARCH__ >= 900

/* Of each pair of elements in the two words; NaN if either is. */
template <int Type> SB_DEVICE uint32_t larger_elements(uint32_t a, uint32_t b) {
    if (Type == SB_FLOAT32) {
        asm("max.NaN.f32 %0, %0, %1;" : "+r"(a) : "r"(b));
    } else if (Type == SB_FLOAT16) {
        asm("max.NaN.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    } else {
        asm("max.NaN.bf16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    }
    return a;
}

SB_DEVICE uint32_t shared_address(const void *variable) {
    return static_cast<uint32_t>(__cvta_generic_to_shared(variable));
}

/* The largest of a word from each of the cluster's threads. It serves only once. */
struct cluster_maximum {
    __align__(16) float of_warps[SB_LARGEST_CLUSTER * WARPS];
    sb_exchange exchange;

    __device__ __forceinline__ unsigned find(int blocks, int rank, unsigned own) {
        const float word[] = {sb_float_of_bits(__reduce_max_sync(SB_ALL_LANES, own))};
        exchange.post(blocks, of_warps + rank * WARPS + threadIdx.x / SB_WARP, 0, word);
        exchange.wait(blocks, blocks * WARPS, 0);
        const int at = min(static_cast<int>(threadIdx.x % SB_WARP), blocks * WARPS / 4 - 1);
        const uint4 four = reinterpret_cast<const uint4 *>(of_warps)[at];
        return __reduce_max_sync(SB_ALL_LANES, max(max(four.x, four.y), max(four.z, four.w)));
    }
};

/* Gathers the moments in the first block, so that the others need not wait. */
struct cluster_total {
    __align__(16) sb_moments of_warps[SB_LARGEST_CLUSTER * WARPS];
    sb_exchange exchange;

    __device__ __forceinline__ void send(int rank, sb_moments own) {
        own = team_moments(SB_WARP, own);
        if (threadIdx.x % SB_WARP == 0) {
            asm volatile("{ .reg .b32 to, barrier; mapa.shared::cluster.u32 to, %0, 0; "
                         "mapa.shared::cluster.u32 barrier, %1, 0; "
                         "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v2.b64 "
                         "[to], {%2, %3}, [barrier]; }" ::"r"(
                             shared_address(of_warps + rank * WARPS + threadIdx.x / SB_WARP)),
                         "r"(shared_address(&exchange)), "l"(own.weight), "l"(own.depth)
                         : "memory");
        }
    }

    /* For the first warp of the first block. */
    __device__ __forceinline__ sb_moments receive(int blocks) {
        exchange.wait(blocks, blocks * WARPS * sizeof(sb_moments) / sizeof(float), 0);
        sb_moments sums = {0, 0};
#pragma unroll 1
        for (int at = threadIdx.x; at < blocks * WARPS; at += SB_WARP) {
            sums = {sums.weight + of_warps[at].weight, sums.depth + of_warps[at].depth};
        }
        return team_moments(SB_WARP, sums);
    }
};

/* The bits of sb_moments_of in fewer steps, for a law that keeps every class. Depths are in units
 * of SB_DEPTH_UNIT, a power of two, so the constants of sb_decay are scaled to match. The weights'
 * scale goes into the exponent along with the power of two. */
struct quick_law {
    static constexpr float UNIT = SB_DEPTH_UNIT;
    float peak, coldness, rounder;

    __device__ __forceinline__ explicit quick_law(const sb_law &law)
        : peak(law.peak), coldness(law.row.coldness / UNIT),
          rounder(sb_as_real(sb_as_word(0x1.8p23F) - SB_EXPONENT_BIAS +
                             (sb_as_word(law.scale) >> SB_FRACTION_BITS))) {
    }

    /* The coldness must stay exact when it is scaled. */
    SB_DEVICE bool suits(const sb_law &law) {
        return law.count == 0 && law.row.coldness >= UNIT * SB_SMALLEST_NORMAL;
    }

    template <bool Entropy, bool UnitTemperature>
    __device__ __forceinline__ void add(sb_moments &sums, float value) const {
        const float fit[] = {1, 1, SB_EXP_FIT32};
        float scaled_fit[SB_COUNT(fit)], factor = 1, depth;
        SB_UNROLL
        for (int power = 0; power < SB_COUNT(fit); power++, factor *= UNIT) {
            scaled_fit[power] = fit[power] * factor;
        }
        if (UnitTemperature) {
            asm("fma.rn.sat.f32 %0, %1, %2, %3;"
                : "=f"(depth)
                : "f"(value), "f"(-1 / UNIT), "f"(peak / UNIT));
        } else {
            asm("mul.rn.sat.f32 %0, %1, %2;" : "=f"(depth) : "f"(peak - value), "f"(coldness));
        }
        const float n = sb_fma(depth, sb_const(-0x1.71547652b82fep0) * UNIT, rounder);
        const float whole = n - rounder;
        const float rest = sb_fma(whole, 0x1.05c61p-29F / UNIT,
                                  sb_fma(whole, sb_const(-0x1.62e42fefa39efp-1) / UNIT, -depth));
        const float mantissa = sb_horner(rest, scaled_fit, SB_COUNT(fit));
        const float weight = sb_as_real(sb_as_word(mantissa) + (sb_as_word(n) << SB_FRACTION_BITS));
        sums.weight += __float2ull_rn(weight);
        sums.depth += Entropy ? __float2ull_rn(weight * depth) : 0;
    }
};

extern __shared__ uint4 stage[];

/* Starts the copy of a block's share of a row to the stage, and returns its number of chunks. */
template <int Type>
SB_DEVICE int start_copy(const chunked_row<Type> &row, int blocks, int rank, sb_exchange &arrival) {
    const int share = ((row.chunks - 1) / SB_WARP / blocks + 1) * SB_WARP;
    const int count = max(min(share, row.chunks - rank * share), 0);
    if (count > 0) {
        asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes "
                     "[%0], [%1], %2, [%3];" ::"r"(shared_address(stage)),
                     "l"(row.data + row.head * row.SIZE + rank * share * CHUNK_BYTES),
                     "r"(count * CHUNK_BYTES), "r"(shared_address(&arrival))
                     : "memory");
    }
    return count;
}

/* Calls `visit` for each of this thread's chunks, with one test for `Together` of them. */
template <int Together, class Visit> SB_DEVICE void each_chunk(int count, Visit visit) {
    int at = threadIdx.x;
#pragma unroll 1
    for (; at + (Together - 1) * THREADS < count; at += Together * THREADS) {
        SB_UNROLL
        for (int i = 0; i < Together; i++) {
            visit(uint4{stage[at + i * THREADS]});
        }
    }
#pragma unroll 1
    for (; at < count && Together > 1; at += THREADS) {
        visit(uint4{stage[at]});
    }
}

/* +inf where some value is NaN. */
template <int Type> SB_DEVICE float staged_peak(int count, float loose) {
    float filler[chunked<Type>::COLUMNS];
    each_slot<SB_COUNT(filler)>(SB_COUNT(filler), [&](int i) { filler[i] = loose; });
    uint4 most = chunked<Type>::chunk_of(filler);
    each_chunk<4>(count, [&](const uint4 &chunk) {
        most.x = larger_elements<Type>(
            most.x, larger_elements<Type>(larger_elements<Type>(chunk.x, chunk.y),
                                          larger_elements<Type>(chunk.z, chunk.w)));
    });
    const float low = chunked<Type>::column_of(most, 0), high = chunked<Type>::column_of(most, 1);
    return sb_is_nan(low) || sb_is_nan(high) ? SB_INFINITY : max(low, high);
}

template <int Type, bool Entropy, bool UnitTemperature>
SB_DEVICE sb_moments staged_moments(const quick_law &law, int count) {
    sb_moments sums = {0, 0};
    each_chunk<2>(count, [&](const uint4 &chunk) {
        SB_UNROLL
        for (int i = 0; i < chunked<Type>::COLUMNS; i++) {
            law.add<Entropy, UnitTemperature>(sums, chunked<Type>::column_of(chunk, i));
        }
    });
    return sums;
}

/* What one thread of a block finds out for all of them. */
struct shared_row : staged_row {
    const char *data;
    int staged; /* the number of chunks */
    sb_exchange arrival;
    cluster_maximum peak, earliest;
    cluster_total totals;
};

/* At a temperature of 0 or a huge one. */
template <int Type>
SB_DEVICE sb_moments add_up_slowly(const token_job &job, int rank, shared_row &shared, sb_law law) {
    const int first = rank * THREADS + threadIdx.x, step = job.team * THREADS;
    if (law.count) {
        int column = first;
        while (column < job.columns && chunked<Type>::read(shared.data, column) != law.peak) {
            column += step;
        }
        law.cut = {law.peak, static_cast<int>(~shared.earliest.find(job.team, rank, ~column))};
        if (threadIdx.x == 0) {
            shared.law.cut = law.cut;
        }
    }
    sb_moments sums = {0, 0};
#pragma unroll 1
    for (int column = first; column < job.columns; column += step) {
        add_class(sums, law, chunked<Type>::read(shared.data, column), column);
    }
    return sums;
}

#endif

/* job.team is the number of a cluster's blocks, two at least. */
template <class Op, int Type>
__global__ void __launch_bounds__(SB_THREADS, 6)
    staged_kernel(const __grid_constant__ token_job job) {
#if __CUDA_ARCH__ >= 900
    __shared__ shared_row shared;
    if (threadIdx.x >= THREADS) {
        return;
    }
    const int blocks = job.team, rank = __clusterRelativeBlockRank();
    const bool leads = rank == 0 && threadIdx.x < SB_WARP;
    if (threadIdx.x == 0) {
        shared.arrival.open();
        shared.peak.exchange.open();
        shared.earliest.exchange.open();
        shared.totals.exchange.open();
        shared.data = places_of(job, blockIdx.x / blocks).values.data;
        shared.staged =
            start_copy(chunked_row<Type>(shared.data, job.columns), blocks, rank, shared.arrival);
    } else if (threadIdx.x == SB_WARP) {
        row_places places;
        sb_law law;
        shared.valid = open_row(job, blockIdx.x / blocks, places, law);
        shared.law = Op::weighed_law(job, law);
    }
    __syncthreads();
    /* A block may write to another only once that has opened its exchanges. */
    __cluster_barrier_arrive_relaxed();
    float loose = -SB_INFINITY;
    if (leads) {
        loose = chunked_row<Type>(shared.data, job.columns).loose(threadIdx.x, job.columns);
        if (threadIdx.x == 0) {
            shared.token = Op::token(job, blockIdx.x / blocks);
        }
    }
    const int staged = shared.staged;
    shared.arrival.wait(blocks, staged * CHUNK_BYTES / sizeof(float), 0);
    const unsigned own_peak = ~sb_depth_of(staged_peak<Type>(staged, loose));
    __cluster_barrier_wait();
    sb_law law = shared.law;
    law.peak = sb_value_at_depth(~shared.peak.find(blocks, rank, own_peak));
    sb_moments sums = {0, 0};
    if (shared.valid && sb_is_good_peak(law.peak)) {
        const quick_law quick(law);
        if (!quick_law::suits(law)) {
            sums = add_up_slowly<Type>(job, rank, shared, law);
            loose = -SB_INFINITY;
        } else if (law.row.coldness == 1) {
            sums = Op::needs_depths(job) ? staged_moments<Type, true, true>(quick, staged)
                                         : staged_moments<Type, false, true>(quick, staged);
        } else {
            sums = Op::needs_depths(job) ? staged_moments<Type, true, false>(quick, staged)
                                         : staged_moments<Type, false, false>(quick, staged);
        }
        if (loose > -SB_INFINITY) {
            quick.add<true, false>(sums, loose);
        }
    }
    shared.totals.send(rank, sums);
    if (leads) {
        sums = shared.totals.receive(blocks);
        if (threadIdx.x == 0) {
            shared.law.peak = law.peak;
            shared.total = sums;
            Op::finish(job, blockIdx.x / blocks, shared);
        }
    }
#endif
}

#endif

/* Its kernel is null where the job or the device does not suit it. */
template <class Op>
sb_cluster_launch<token_job> staged_launch_for(const sb_job *job, const token_job &described) {
#if SB_BITS == 32
    /* Six blocks of the usual size fit in a multiprocessor. */
    constexpr int SHORTEST = 2049, USUAL_BYTES = 35 << 10, MOST_BYTES = 100 << 10;
    const sb_operand &logits = job->operands[SB_SLOT_VALUES];
    if (described.columns < SHORTEST || !is_unfiltered(job) ||
        !sb_pack_bytes(job, SB_SLOT_VALUES, logits.last_stride)) {
        return {};
    }
    const uint64_t bytes = uint64_t(described.columns) * logits.last_stride;
    const int blocks =
        min(max(sb_divide_up(bytes, USUAL_BYTES), uint64_t{2}), uint64_t{SB_LARGEST_CLUSTER});
    constexpr int WARP_BYTES = SB_WARP * CHUNK_BYTES;
    const sb_cluster_launch<token_job> launch = {
        logits.type == SB_FLOAT32   ? staged_kernel<Op, SB_FLOAT32>
        : logits.type == SB_FLOAT16 ? staged_kernel<Op, SB_FLOAT16>
                                    : staged_kernel<Op, SB_BFLOAT16>,
        blocks, sb_divide_up(bytes, blocks * WARP_BYTES) * WARP_BYTES, 90};
    if (launch.bytes <= MOST_BYTES && launch.at_once(job) > 0) {
        return launch;
    }
#endif
    return {};
}

} // namespace
