/* The moments of rows without filters, in one read of the logits. A cluster copies a row to its
 * blocks' shared memory, agrees on the peak, and adds up the moments from there while the next row
 * takes its place. Each of its rows is finished by another block. An Op has these functions:
 *
 *   bool needs_depths(job);               whether to add up sb_moments.depth
 *   sb_law weighed_law(job, law);         the law to add up, from the row's own
 *   sb_place token(job, step);            one thread calls this early,
 *   void finish(job, step, staged_row);   and this at the end */
#pragma once

#include <cstdlib>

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

/* The largest of a word from each of the cluster's threads. Two boards serve in turn, so that a
 * quick warp can post to one while a slow warp still reads the other. */
struct cluster_maximum {
    __align__(16) float boards[2][SB_LARGEST_CLUSTER * WARPS];
    sb_exchange exchanges[2];

    __device__ __forceinline__ unsigned find(int blocks, int rank, unsigned &round, unsigned own) {
        const float word[] = {sb_float_of_bits(__reduce_max_sync(SB_ALL_LANES, own))};
        float *board = boards[round % 2];
        exchanges[round % 2].post(blocks, board + rank * WARPS + threadIdx.x / SB_WARP, 0, word);
        exchanges[round % 2].wait(blocks, blocks * WARPS, round / 2);
        round++;
        const int at = min(static_cast<int>(threadIdx.x % SB_WARP), blocks * WARPS / 4 - 1);
        const uint4 four = reinterpret_cast<const uint4 *>(board)[at];
        return __reduce_max_sync(SB_ALL_LANES, max(max(four.x, four.y), max(four.z, four.w)));
    }
};

/* Gathers a row's moments in the block that finishes it, so that the others need not wait. */
struct cluster_total {
    __align__(16) sb_moments of_warps[SB_LARGEST_CLUSTER * WARPS];
    sb_exchange exchange;

    __device__ __forceinline__ void send(int rank, int receiver, sb_moments own) {
        own = team_moments(SB_WARP, own);
        if (threadIdx.x % SB_WARP == 0) {
            asm volatile("{ .reg .b32 to, barrier; mapa.shared::cluster.u32 to, %0, %4; "
                         "mapa.shared::cluster.u32 barrier, %1, %4; "
                         "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v2.b64 "
                         "[to], {%2, %3}, [barrier]; }" ::"r"(
                             shared_address(of_warps + rank * WARPS + threadIdx.x / SB_WARP)),
                         "r"(shared_address(&exchange)), "l"(own.weight), "l"(own.depth),
                         "r"(receiver)
                         : "memory");
        }
    }

    /* For the receiver's first warp. */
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

/* A block's share of a row's aligned chunks. */
struct row_share {
    const uint4 *from;
    int count;

    /* Starts the copy of a chunk to the stage. Only the thread that copies it reads it there. */
    __device__ __forceinline__ void fetch(int at, int further = 0) const {
        if (count > 0 && at < count - further) {
            const uint32_t to = shared_address(stage + at) + further * CHUNK_BYTES;
            asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to),
                         "l"(from + at + further)
                         : "memory");
        }
    }

    __device__ __forceinline__ void fetch_from(int at) const {
#pragma unroll 1
        for (; count > 0 && at < count; at += THREADS) {
            fetch(at);
        }
    }
};

/* A row as aligned chunks, and the few loose columns on either side of those. */
template <int Type> struct chunked_row {
    using format = chunked<Type>;
    const char *data;
    int head, chunks; /* the columns before the first chunk; the number of chunks */

    __device__ __forceinline__ chunked_row(const char *row, int columns)
        : data(row), head(-reinterpret_cast<uintptr_t>(row) % CHUNK_BYTES / format::SIZE),
          chunks((columns - head) / format::COLUMNS) {
    }

    __device__ __forceinline__ row_share share(int blocks, int rank) const {
        const int each = ((chunks - 1) / SB_WARP / blocks + 1) * SB_WARP;
        return {reinterpret_cast<const uint4 *>(data + head * format::SIZE) + rank * each,
                min(each, chunks - rank * each)};
    }

    /* -inf past the last. */
    __device__ __forceinline__ float loose(int index, int columns) const {
        const int column = index < head ? index : index + chunks * format::COLUMNS;
        return column < columns ? format::read(data, column) : -SB_INFINITY;
    }
};

/* Calls `visit` for each of this thread's chunks, and puts those of `next` in their place. */
template <class Visit> SB_DEVICE void each_chunk(int count, const row_share &next, Visit visit) {
    constexpr int TOGETHER = 4;
    int at = threadIdx.x;
#pragma unroll 1
    for (; at + (TOGETHER - 1) * THREADS < count; at += TOGETHER * THREADS) {
        each_slot<TOGETHER>(TOGETHER, [&](int i) { visit(uint4{stage[at + i * THREADS]}); });
        each_slot<TOGETHER>(TOGETHER, [&](int i) { next.fetch(at, i * THREADS); });
    }
#pragma unroll 1
    for (int left = at; left < count; left += THREADS) {
        visit(uint4{stage[left]});
    }
    next.fetch_from(at);
}

/* Waits for the copy. The result is +inf where some value is NaN. */
template <int Type> SB_DEVICE float staged_peak(int count, float loose) {
    float filler[chunked<Type>::COLUMNS];
    each_slot<SB_COUNT(filler)>(SB_COUNT(filler), [&](int i) { filler[i] = loose; });
    uint4 most = chunked<Type>::chunk_of(filler);
    asm volatile("cp.async.wait_all;" ::: "memory");
    each_chunk(count, row_share{}, [&](const uint4 &chunk) {
        most.x = larger_elements<Type>(
            most.x, larger_elements<Type>(larger_elements<Type>(chunk.x, chunk.y),
                                          larger_elements<Type>(chunk.z, chunk.w)));
    });
    const float low = chunked<Type>::column_of(most, 0), high = chunked<Type>::column_of(most, 1);
    return sb_is_nan(low) || sb_is_nan(high) ? SB_INFINITY : max(low, high);
}

/* Also fetches the next row. */
template <int Type, bool Entropy, bool UnitTemperature>
SB_DEVICE sb_moments staged_moments(const quick_law &law, int count, const row_share &next) {
    sb_moments sums = {0, 0};
    each_chunk(count, next, [&](const uint4 &chunk) {
        SB_UNROLL
        for (int i = 0; i < chunked<Type>::COLUMNS; i++) {
            law.add<Entropy, UnitTemperature>(sums, chunked<Type>::column_of(chunk, i));
        }
    });
    return sums;
}

/* What one thread of a block finds out about a row, for all of them. */
struct opened_row {
    const char *data;
    row_share share;
    bool valid;
    sb_law law;
};

struct shared_state {
    opened_row rows[SB_LARGEST_CLUSTER + 1]; /* one with an empty share follows the last */
    staged_row own;                          /* the row that this block finishes */
    cluster_maximum maximum;
    cluster_total totals;
};

/* At a temperature of 0 or a huge one. The former sets the law's cut. */
template <int Type>
SB_DEVICE sb_moments add_up_slowly(const token_job &job, int rank, cluster_maximum &maximum,
                                   unsigned &round, const char *data, sb_law &law) {
    const int first = rank * THREADS + threadIdx.x, step = job.team * THREADS;
    if (law.count) {
        int column = first;
        while (column < job.columns && chunked<Type>::read(data, column) != law.peak) {
            column += step;
        }
        law.cut = {law.peak, static_cast<int>(~maximum.find(job.team, rank, round, ~column))};
    }
    sb_moments sums = {0, 0};
#pragma unroll 1
    for (int column = first; column < job.columns; column += step) {
        add_class(sums, law, chunked<Type>::read(data, column), column);
    }
    return sums;
}

/* Takes the row that is in the stage, and the thread's loose column of it. */
template <class Op, int Type>
SB_DEVICE void add_up_row(const token_job &job, int rank, shared_state &shared, int index,
                          unsigned &round, float loose) {
    const opened_row &row = shared.rows[index];
    const int count = row.share.count;
    const unsigned own_peak = ~sb_depth_of(staged_peak<Type>(count, loose));
    const float peak = sb_value_at_depth(~shared.maximum.find(job.team, rank, round, own_peak));
    const bool good = row.valid && sb_is_good_peak(peak), keeps = index == rank && threadIdx.x == 0;
    const row_share next = shared.rows[index + 1].share;
    sb_law law = row.law;
    law.peak = peak;
    if (keeps) {
        shared.own.valid = row.valid;
        shared.own.law = law;
    }
    sb_moments sums = {0, 0};
    if (good && quick_law::suits(law)) {
        const quick_law quick(law);
        const bool depths = Op::needs_depths(job);
        if (law.row.coldness == 1) {
            sums = depths ? staged_moments<Type, true, true>(quick, count, next)
                          : staged_moments<Type, false, true>(quick, count, next);
        } else {
            sums = depths ? staged_moments<Type, true, false>(quick, count, next)
                          : staged_moments<Type, false, false>(quick, count, next);
        }
        if (loose > -SB_INFINITY) {
            quick.add<true, false>(sums, loose);
        }
    } else {
        next.fetch_from(threadIdx.x);
        if (good) {
            sums = add_up_slowly<Type>(job, rank, shared.maximum, round, row.data, law);
        }
        if (keeps) {
            shared.own.law.cut = law.cut;
        }
    }
    shared.totals.send(rank, index, sums);
}

#endif

/* A cluster has job.team blocks, two at least, and takes job.cluster_rows rows, at most as many. */
template <class Op, int Type>
__global__ void __launch_bounds__(SB_THREADS, 6)
    staged_kernel(const __grid_constant__ token_job job) {
#if __CUDA_ARCH__ >= 900
    __shared__ shared_state shared;
    if (threadIdx.x >= THREADS) {
        return;
    }
    const int blocks = job.team, rank = __clusterRelativeBlockRank();
    const auto first_step = [&] { return blockIdx.x / blocks * uint64_t(job.cluster_rows); };
    const int rows = min(job.grid.steps - first_step(), uint64_t(job.cluster_rows));
    chunked_row<Type>(places_of(job, first_step()).values.data, job.columns)
        .share(blocks, rank)
        .fetch_from(threadIdx.x);
    if (threadIdx.x < rows) {
        opened_row &row = shared.rows[threadIdx.x];
        row_places places;
        sb_law law;
        row.valid = open_row(job, first_step() + threadIdx.x, places, law);
        row.law = Op::weighed_law(job, law);
        row.data = places.values.data;
        row.share = chunked_row<Type>(row.data, job.columns).share(blocks, rank);
    } else if (threadIdx.x == SB_WARP) {
        shared.rows[rows].share = {};
        shared.maximum.exchanges[0].open();
        shared.maximum.exchanges[1].open();
        shared.totals.exchange.open();
    } else if (threadIdx.x == 2 * SB_WARP && rank < rows) {
        shared.own.token = Op::token(job, first_step() + rank);
    }
    __syncthreads();
    /* A block may write to another only once that has opened its exchanges. */
    __cluster_barrier_arrive_relaxed();
    const bool finishes = rank < rows && threadIdx.x < SB_WARP;
    const float loose =
        finishes
            ? chunked_row<Type>(shared.rows[rank].data, job.columns).loose(threadIdx.x, job.columns)
            : -SB_INFINITY;
    __cluster_barrier_wait();
    unsigned round = 0;
#pragma unroll 1
    for (int index = 0; index < rows; index++) {
        add_up_row<Op, Type>(job, rank, shared, index, round, index == rank ? loose : -SB_INFINITY);
    }
    if (finishes) {
        const sb_moments total = shared.totals.receive(blocks);
        if (threadIdx.x == 0) {
            shared.own.total = total;
            Op::finish(job, first_step() + rank, shared.own);
        }
    }
#endif
}

#endif

struct staged_plan {
    sb_cluster_launch<token_job>
        launch; /* whose kernel is null if the job or the device is unfit */
    int cluster_rows;

    int run(const sb_job *job, token_job &described) const {
        described.team = launch.blocks;
        described.cluster_rows = cluster_rows;
        return launch.run(sb_divide_up(described.grid.steps, cluster_rows), job, described);
    }
};

template <class Op> staged_plan plan_staged(const sb_job *job, const token_job &described) {
#if SB_BITS == 32
    /* Six blocks of the usual size fit in a multiprocessor. */
    constexpr int SHORTEST = 2049, USUAL_BYTES = 34 << 10, MOST_BYTES = 100 << 10;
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
    if (const int at_once = launch.bytes <= MOST_BYTES ? launch.at_once(job) : 0; at_once > 0) {
        /* Four waves at least, so that a thin last one costs little. */
        const int64_t most = job->loop->count / (4 * at_once);
        if (getenv("SB_X_ROWS")) {
            return {launch, min(atoi(getenv("SB_X_ROWS")), blocks)};
        }
        return {launch, static_cast<int>(max(min(most, int64_t{blocks}), int64_t{1}))};
    }
#endif
    return {};
}

} // namespace
