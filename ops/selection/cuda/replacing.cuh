/* Draws with replacement, on CUDA. */
#pragma once

#include "../choice_job.h"
#include "region.cuh"

namespace {

constexpr int LINE_ROUNDS = 4, LINE_TILE = 2 * LINE_ROUNDS * SB_THREADS, SHORTEST_LINE = 1 << 18;

/* The common case needs no grid: one key, and a dense run of 32- or 64-bit picks. */
template <class Method>
__global__ void __launch_bounds__(SB_THREADS)
    line_kernel(const __grid_constant__ region_job<Method> job) {
    const sb_key key = job.keys.key_at(0);
    const uint64_t first = uint64_t{blockIdx.x} * LINE_TILE + 2 * threadIdx.x;
    sb_tally bad;
#pragma unroll 2
    for (int round = 0; round < LINE_ROUNDS; round++) {
        const uint64_t step = first + round * 2 * SB_THREADS;
        const int64_t logical = job.origin.unshifted + step;
        const sb_word_pair block = sb_one_block(key, static_cast<uint64_t>(logical) / 2);
        const int64_t even = job.method.pick({step, logical, key, block.word[0]});
        const int64_t odd = job.method.pick({step + 1, logical + 1, key, block.word[1]});
        if (job.wide) {
            reinterpret_cast<longlong2 *>(job.keys.output())[step / 2] = {even, odd};
        } else {
            reinterpret_cast<int2 *>(job.keys.output())[step / 2] = {static_cast<int>(even),
                                                                     static_cast<int>(odd)};
        }
        if ((even | odd) < 0) {
            count_bad(step, even, odd, bad);
        }
    }
    sb_report(job.status, bad);
}

bool is_line(const sb_job *job) {
    const int64_t *stride = job->loop->axes[0].stride, size = sb_type_size(sb_type(job->type));
    return job->loop->rank == 1 && job->loop->count >= SHORTEST_LINE && !job->shift &&
           job->origin % 2 == 0 && stride[SB_SLOT_LOGICAL] == 1 && stride[SB_SLOT_OUTPUT] == size &&
           size >= 4 &&
           reinterpret_cast<uintptr_t>(job->operands[SB_SLOT_OUTPUT].data) % (2 * size) == 0;
}

template <class Method> int draw_region(const sb_job *job, const Method &method) {
    const uint64_t tiles = is_line(job) ? job->loop->count / LINE_TILE : 0;
    region_job<Method> described =
        describe_region(job, method, tiles * LINE_TILE, job->loop->count - tiles * LINE_TILE);
    const int error = sb_launch(line_kernel<Method>, tiles, job, described);
    return error ? error : launch_region(job, described);
}

struct even_draws {
    static constexpr bool DRAWS = true;
    int64_t n;

    __device__ __forceinline__ int64_t pick(const region_element &element) const {
        /* With a narrow n, two multiplies give the top of the product. Unless its middle word is 0,
         * the draw is settled. */
        const uint32_t narrow = n, low = element.word, high = element.word >> 32;
        const uint64_t top = uint64_t{high} * narrow + __umulhi(low, narrow);
        return n == narrow && static_cast<uint32_t>(top) != 0
                   ? top >> 32
                   : bounded(element.key, element.logical, element.word, n);
    }
};

int sb_draw_evenly(const sb_job *job, int64_t n, sb_runner) {
    return draw_region(job, even_draws{n});
}

__device__ __noinline__ uint64_t rare_column(const sb_table_job *table, uint64_t word) {
    return sb_column_at(table, word);
}

struct alias_draws {
    static constexpr bool DRAWS = true;
    sb_table_job table;

    __device__ __forceinline__ int64_t pick(const region_element &element) const {
        const int64_t n = static_cast<uint32_t>(table.weights.n);
        const uint64_t column = table.columns.packed
                                    ? sb_read_word(table.columns, column_for(element.word, n))
                                    : rare_column(&table, element.word);
        return item_for(element.word, n, column);
    }
};

int sb_draw_by_alias(const sb_job *job, const sb_table_job *table, sb_runner) {
    return draw_region(job, alias_draws{*table});
}

} // namespace
