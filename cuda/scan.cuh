/* Running sums of integers, over a block and over the device. Integers add in any order, so the
 * schedule shows in no result. A Value is an integer, or a struct of them with + and -; its size is
 * a multiple of 4 bytes, and Value{} is zero. */
#pragma once

#include "grid.cuh"

template <class Value> SB_DEVICE Value sb_from_lane(Value value, int lane) {
    uint32_t words[sizeof value / 4];
    memcpy(words, &value, sizeof value);
    for (uint32_t &word : words) {
        word = __shfl_sync(SB_ALL_LANES, word, lane);
    }
    memcpy(&value, words, sizeof value);
    return value;
}

/* The sum over the lanes before this one. Every lane of the warp must call this. */
template <class Value> SB_DEVICE Value sb_warp_scan(Value own, Value &total) {
    const int lane = threadIdx.x % SB_WARP;
    Value sum = own;
    SB_UNROLL
    for (int distance = 1; distance < SB_WARP; distance *= 2) {
        const Value earlier = sb_from_lane(sum, lane - distance);
        sum = lane >= distance ? earlier + sum : sum;
    }
    total = sb_from_lane(sum, SB_WARP - 1);
    return sum - own;
}

/* The sum over the warps before this one, of a value that a warp's lanes share. */
template <class Value> SB_DEVICE Value sb_scan_over_warps(Value of_warp, Value &total) {
    __shared__ Value of_warps[SB_WARPS];
    const int own = threadIdx.x / SB_WARP;
    __syncthreads();
    if (threadIdx.x % SB_WARP == 0) {
        of_warps[own] = of_warp;
    }
    __syncthreads();
    Value before{};
    total = Value{};
    SB_UNROLL
    for (int warp = 0; warp < SB_WARPS; warp++) {
        before = warp == own ? total : before;
        total = total + of_warps[warp];
    }
    return before;
}

/* The sum over the threads before this one. Every thread of the block must call this. */
template <class Value> SB_DEVICE Value sb_block_scan(Value own, Value &total) {
    Value of_warp;
    const Value in_warp = sb_warp_scan(own, of_warp);
    return sb_scan_over_warps(of_warp, total) + in_warp;
}

constexpr int SB_SCAN_ROUNDS = 4, SB_SCAN_TILE = SB_SCAN_ROUNDS * SB_THREADS;
constexpr int SB_SCAN_BLOCKS = 1024;

/* One block's share of sb_scan: the items [begin, end), after terms that sum to `before`. */
template <class Scan, class Value>
SB_DEVICE void sb_scan_span(const Scan &scan, uint64_t begin, uint64_t end, Value before) {
    const int lane = threadIdx.x % SB_WARP;
    for (; begin < end; begin += SB_SCAN_TILE) {
        const uint64_t first = begin + (threadIdx.x - lane) * SB_SCAN_ROUNDS + lane;
        Value terms[SB_SCAN_ROUNDS], in_warp[SB_SCAN_ROUNDS], of_warp{}, total;
        SB_UNROLL
        for (int round = 0; round < SB_SCAN_ROUNDS; round++) {
            const uint64_t item = first + round * SB_WARP;
            terms[round] = item < end ? scan.term(item) : Value{};
        }
        SB_UNROLL
        for (int round = 0; round < SB_SCAN_ROUNDS; round++) {
            in_warp[round] = of_warp + sb_warp_scan(terms[round], total);
            of_warp = of_warp + total;
        }
        const Value base = before + sb_scan_over_warps(of_warp, total);
        SB_UNROLL
        for (int round = 0; round < SB_SCAN_ROUNDS; round++) {
            if (first + round * SB_WARP < end) {
                scan.emit(first + round * SB_WARP, base + in_warp[round], terms[round]);
            }
        }
        before = before + total;
    }
}

template <class Scan> struct sb_scan_job {
    Scan scan;
    uint64_t count, span;
    typename Scan::Value *of_spans;
};

template <class Scan>
static __global__ void __launch_bounds__(SB_THREADS)
    sb_sum_spans(const __grid_constant__ sb_scan_job<Scan> job) {
    typename Scan::Value own{}, total;
    for (uint64_t at = threadIdx.x; at < job.span; at += SB_THREADS) {
        own = own + job.scan.term(blockIdx.x * job.span + at);
    }
    sb_block_scan(own, total);
    if (threadIdx.x == 0) {
        job.of_spans[blockIdx.x] = total;
    }
}

template <class Scan>
static __global__ void __launch_bounds__(SB_THREADS)
    sb_scan_spans(const __grid_constant__ sb_scan_job<Scan> job) {
    typename Scan::Value own{}, before;
    for (unsigned span = threadIdx.x; span < blockIdx.x; span += SB_THREADS) {
        own = own + job.of_spans[span];
    }
    sb_block_scan(own, before);
    const uint64_t begin = blockIdx.x * job.span, end = begin + job.span;
    sb_scan_span(job.scan, begin, end < job.count ? end : job.count, before);
}

/* The bytes that sb_scan needs, for any count. They need no clearing. */
template <class Value> constexpr size_t SB_SCAN_WORKSPACE = SB_SCAN_BLOCKS * sizeof(Value);

/* Queues a scan of the items [0, count) on the job's stream, in one or two launches. A Scan is
 * copied to the device, and has:
 *
 *   using Value = ...;
 *   __device__ Value term(uint64_t item) const;
 *       runs once or twice for each item
 *   __device__ void emit(uint64_t item, Value before, Value term) const;
 *       gets the sum of the earlier terms; it may overwrite what its own item's term read */
template <class Scan>
static int sb_scan(const sb_job *job, const Scan &scan, uint64_t count, void *workspace) {
    if (count == 0) {
        return cudaSuccess;
    }
    const uint64_t span = sb_divide_up(count, SB_SCAN_TILE * SB_SCAN_BLOCKS) * SB_SCAN_TILE;
    const uint64_t blocks = sb_divide_up(count, span);
    sb_scan_job<Scan> described = {scan, count, span,
                                   static_cast<typename Scan::Value *>(workspace)};
    const int error = sb_launch(sb_sum_spans<Scan>, blocks - 1, job, described);
    return error ? error : sb_launch(sb_scan_spans<Scan>, blocks, job, described);
}
