/* Weighted draws without replacement, on CUDA: a merge sort that drops all but the earliest from
 * each run. A key's items, and those that it keeps, are padded to powers of two. A block does as
 * many levels as fit in shared memory; longer runs take a launch for each. */
#pragma once

#include "../choice/race.h"
#include "region.cuh"

namespace {

constexpr int RACE_TILE_BITS = 10, RACE_TILE = 1 << RACE_TILE_BITS;
/* Keys take turns in groups, so that memory does not grow as keys times items. */
constexpr int64_t GROUP_ARRIVALS = 1 << 22;

/* Sorted runs, end to end. Each field is a base 2 logarithm. */
struct run_shape {
    int length, per_key, kept;

    __host__ __device__ __forceinline__ run_shape merged() const {
        return {length < kept ? length + 1 : length, per_key - 1, kept};
    }

    /* How many of a number of arrivals outlast the next merge. */
    __host__ __device__ __forceinline__ uint64_t survivors(uint64_t count) const {
        return length < kept ? count : count / 2;
    }
};

/* An arrival's new place is its old one, plus those in the other run that are earlier. */
template <class Index>
SB_DEVICE void merge_one(const arrival *from, arrival *to, run_shape runs, Index at) {
    const Index length = Index{1} << runs.length, run = at >> runs.length;
    const arrival own = from[at], *others = from + ((run ^ 1) << runs.length);
    const auto beats = [&](Index i) {
        return run % 2 ? others[i].time <= own.time : others[i].time < own.time;
    };
    Index earlier = 0;
    for (Index half = length / 2; half > 0; half /= 2) {
        earlier += beats(earlier + half - 1) ? half : 0;
    }
    const Index place = (at & (length - 1)) + earlier + beats(earlier);
    const int merged = runs.merged().length;
    if (place >> merged == 0) {
        to[(run / 2 << merged) + place] = own;
    }
}

struct race_job {
    const arrival *from; /* null: time the items */
    arrival *to;
    uint64_t count; /* in `from` */
    run_shape runs;
    int levels;
    uint64_t first_key;
    sb_weights weights;
    sb_keyed_grid keys;
};

SB_DEVICE arrival time_item(const race_job &job, uint64_t at) {
    const int64_t item = at & ((uint64_t{1} << job.runs.per_key) - 1);
    if (item >= job.weights.n) {
        return {NEVER, item};
    }
    const sb_key key = job.keys.key_numbered(job.first_key + (at >> job.runs.per_key));
    return {arrival_time(sb_weight_at(&job.weights, item), sb_one_word(key, item)), item};
}

__global__ void __launch_bounds__(SB_THREADS)
    race_tile_kernel(const __grid_constant__ race_job job) {
    __shared__ arrival tiles[2][RACE_TILE];
    const uint64_t first = uint64_t{blockIdx.x} * RACE_TILE;
    uint32_t count = sb_lesser(RACE_TILE, job.count - first), whole = RACE_TILE;
#pragma unroll 1
    for (uint32_t at = threadIdx.x; at < count; at += SB_THREADS) {
        tiles[0][at] = job.from ? job.from[first + at] : time_item(job, first + at);
    }
    __syncthreads();
    run_shape runs = job.runs;
    for (int level = 0; level < job.levels; level++, runs = runs.merged()) {
        for (uint32_t at = threadIdx.x; at < count; at += SB_THREADS) {
            merge_one(tiles[level % 2], tiles[1 - level % 2], runs, at);
        }
        count = runs.survivors(count);
        whole = runs.survivors(whole);
        __syncthreads();
    }
    for (uint32_t at = threadIdx.x; at < count; at += SB_THREADS) {
        job.to[uint64_t{blockIdx.x} * whole + at] = tiles[job.levels % 2][at];
    }
}

__global__ void __launch_bounds__(SB_THREADS)
    race_merge_kernel(const __grid_constant__ race_job job) {
    if (sb_thread_number() < job.count) {
        merge_one(job.from, job.to, job.runs, sb_thread_number());
    }
}

struct race_draws {
    static constexpr bool DRAWS = false;
    const arrival *orders;
    int kept;
    uint64_t each;

    __device__ __forceinline__ int64_t pick(const region_element &element) const {
        return item_in_place(orders + (element.step / each << kept), element.logical);
    }
};

run_shape single_items(const sb_job *job, int64_t n) {
    return {0, sb_bit_length(n - 1), sb_bit_length(job->full_count - 1)};
}

/* How many arrivals a key has after the first launch. */
int64_t most_arrivals(run_shape items) {
    const int levels = sb_lesser(items.per_key, RACE_TILE_BITS);
    return int64_t{1} << (items.per_key - levels + sb_lesser(levels, items.kept));
}

int64_t keys_in_group(const sb_job *job, run_shape items) {
    const int64_t by_memory = sb_divide_up(GROUP_ARRIVALS, most_arrivals(items));
    return sb_lesser(sb_batch_of(job).keys, by_memory);
}

size_t sb_race_size(const sb_job *job, int64_t n) {
    const run_shape items = single_items(job, n);
    return n == 0 ? 0 : 2 * keys_in_group(job, items) * most_arrivals(items) * sizeof(arrival);
}

/* Leaves each key's order in `race.from`. */
int sort_group(const sb_job *job, race_job &race, arrival *spare) {
    int error = cudaSuccess;
    while (!error && (!race.from || race.runs.per_key > 0)) {
        const bool in_tiles = race.runs.length < RACE_TILE_BITS;
        race.levels =
            in_tiles ? sb_lesser(race.runs.per_key, RACE_TILE_BITS - race.runs.length) : 1;
        error = sb_launch(in_tiles ? race_tile_kernel : race_merge_kernel,
                          sb_divide_up(race.count, in_tiles ? RACE_TILE : SB_THREADS), job, race);
        for (int level = 0; level < race.levels; level++, race.runs = race.runs.merged()) {
            race.count = race.runs.survivors(race.count);
        }
        arrival *written = race.to;
        race.from = written;
        race.to = spare;
        spare = written;
    }
    return error;
}

int sb_draw_by_race(const sb_job *job, const sb_weights *weights, sb_runner) {
    const run_shape items = single_items(job, weights->n);
    const sb_batch batch = sb_batch_of(job);
    const int64_t group = keys_in_group(job, items);
    arrival *room = static_cast<arrival *>(job->workspace);
    int error = cudaSuccess;
    for (int64_t first = 0; !error && first < batch.keys; first += group) {
        const uint64_t keys = sb_lesser(group, batch.keys - first);
        race_job race = {
            nullptr, room, keys << items.per_key, items, 0, static_cast<uint64_t>(first), *weights};
        race.keys.set(job);
        error = sort_group(job, race, room + group * most_arrivals(items));
        const race_draws draws = {race.from, items.kept, static_cast<uint64_t>(batch.each)};
        error = error ? error
                      : launch_region(job, describe_region(job, draws, first * batch.each,
                                                           keys * batch.each));
    }
    return error;
}

} // namespace
