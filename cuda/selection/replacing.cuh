/* Draws with replacement, on CUDA. */
#include "region.cuh"

namespace {

struct even_draws {
    static constexpr bool DRAWS = true;
    int64_t n;

    __device__ __forceinline__ int64_t pick(const region_element &element) const {
        return bounded(element.key, element.logical, element.word, n);
    }
};

int sb_draw_evenly(const sb_job *job, int64_t n, sb_runner) {
    return fill_region(job, even_draws{n}, 0, job->loop->count);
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
    return fill_region(job, alias_draws{*table}, 0, job->loop->count);
}

} // namespace
