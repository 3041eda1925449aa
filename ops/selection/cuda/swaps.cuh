/* Even draws without replacement, on CUDA: a thread puts each swap on its list. */
#pragma once

#include "../choice/swaps.h"
#include "region.cuh"

namespace {

struct swap_draws {
    static constexpr bool DRAWS = false;
    swap_lists all; /* those of key 0; each other key's follow */
    uint64_t each;

    __device__ __forceinline__ swap_lists lists_of_key(uint64_t key) const {
        return {all.k, all.targets + key * all.k, all.heads + key * all.k, all.next + key * all.k,
                all.unshared};
    }

    __device__ __forceinline__ int64_t pick(const region_element &element) const {
        const swap_lists lists = lists_of_key(element.step / each);
        return item_of_swap(&lists, element.logical);
    }
};

struct swap_job {
    swap_draws draws;
    int64_t n;
    uint64_t swaps; /* of all keys */
    sb_keyed_grid keys;
};

__global__ void __launch_bounds__(SB_THREADS) swap_kernel(const __grid_constant__ swap_job job) {
    if (sb_thread_number() >= job.swaps) {
        return;
    }
    const uint64_t number = sb_thread_number() / job.draws.all.k,
                   j = sb_thread_number() - number * job.draws.all.k;
    const sb_key key = job.keys.key_numbered(number);
    const swap_lists lists = job.draws.lists_of_key(number);
    lists.targets[j] = target_of_swap(key, j, sb_one_word(key, j), job.n);
    lists.next[j] = atomicExch(head_for(&lists, lists.targets[j]), static_cast<uint32_t>(j));
}

size_t sb_swaps_size(const sb_job *job) {
    return sb_size_of(sb_batch_of(job).keys,
                      job->full_count * (sizeof(int64_t) + 2 * sizeof(uint32_t)));
}

int sb_draw_by_swaps(const sb_job *job, int64_t n, sb_runner) {
    const sb_batch batch = sb_batch_of(job);
    const uint64_t swaps = batch.keys * job->full_count;
    int64_t *targets = static_cast<int64_t *>(job->workspace);
    uint32_t *heads = reinterpret_cast<uint32_t *>(targets + swaps);
    swap_job described = {{{job->full_count, targets, heads, heads + swaps, n == job->full_count},
                           static_cast<uint64_t>(batch.each)},
                          n,
                          swaps};
    described.keys.set(job);
    int error = sb_fill_bytes(job, heads, 0xFF, swaps * sizeof *heads);
    error = error ? error : sb_launch(swap_kernel, sb_divide_up(swaps, SB_THREADS), job, described);
    return error ? error
                 : launch_region(job, describe_region(job, described.draws, 0, job->loop->count));
}

} // namespace
