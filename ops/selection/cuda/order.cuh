/* The order driver on CUDA. A block sorts in shared memory: several short orders, or one bucket of
 * a long one. Buckets are dealt by atomics, whose order the sort then undoes. Many buckets are
 * dealt in two passes, through groups, so that a block stores a run of entries for each pile. */
#pragma once

#include "../order.h"
#include "../random_order.h"
#include "cuda/scan.cuh"
#include "cuda/status.cuh"
#include "keys.cuh"

namespace {

constexpr int QUADS = 3, HELD = 4 * QUADS; /* Philox blocks and entries in a thread */
/* By Chernoff's bound, a bucket outgrows its room with a chance under 2^-160. */
constexpr int BUCKET_ROOM = HELD * SB_THREADS, BUCKET_MEAN = 2304;
/* One pass deals up to FEW_WAYS buckets. Else a group has about the root of their number, so 16 at
 * least, and outgrows its room as rarely as a bucket. */
constexpr int FEW_WAYS = 256, MOST_WAYS = 1400, GROUP_ROOM_EACH = BUCKET_MEAN + 192;
static_assert(int64_t{MOST_WAYS} * MOST_WAYS * BUCKET_MEAN > UINT32_MAX);
/* Atomics on one line of the cache take turns. */
constexpr int COUNTER_SPACING = 32;
constexpr int BUSY_BLOCKS = 512;

/* Where a pass deals to: the groups or the buckets. */
struct piles {
    uint32_t ways;     /* piles for each key or group that is dealt */
    uint32_t room;     /* entries in a pile */
    uint32_t *counts;  /* [pile][COUNTER_SPACING]: the count, then a bucket's first position */
    uint64_t *entries; /* [pile][room] */
};

struct order_job {
    uint32_t n;
    uint32_t quads;    /* Philox blocks for each key */
    uint32_t together; /* short orders in a block */
    piles groups, buckets;
    int type;
    sb_slice slice;
    sb_status status;
    sb_origin origin;
    sb_keyed_grid keys;
};

/* Sums run on through all keys, modulo 2^32. */
struct bucket_starts {
    using Value = uint32_t;
    uint32_t *counts;

    __device__ Value term(uint64_t bucket) const {
        return counts[bucket * COUNTER_SPACING];
    }
    __device__ void emit(uint64_t bucket, Value before, Value) const {
        counts[bucket * COUNTER_SPACING + 1] = before;
    }
};

constexpr uint32_t NO_BIN = UINT32_MAX;

struct held_entries {
    uint64_t entry[HELD];
    uint32_t bin[HELD];
};

struct __align__(16) sorting_room {
    uint32_t starts[BUCKET_ROOM + 4];
    uint64_t entries[BUCKET_ROOM];
};

SB_DEVICE uint32_t bin_of(uint64_t entry, uint32_t bins) {
    return sb_part_of(static_cast<uint32_t>(entry >> 32), bins);
}

/* A counting sort by bins. */
SB_DEVICE void sort_by_bin(const held_entries &held, sorting_room &room) {
    uint4 *own = reinterpret_cast<uint4 *>(room.starts) + threadIdx.x * QUADS;
    SB_UNROLL
    for (int i = 0; i < QUADS; i++) {
        own[i] = uint4{};
    }
    __syncthreads();
    uint32_t places[HELD];
    SB_UNROLL
    for (int i = 0; i < HELD; i++) {
        places[i] = held.bin[i] != NO_BIN ? atomicAdd(&room.starts[held.bin[i]], 1) : 0;
    }
    __syncthreads();
    uint4 counts[QUADS];
    uint32_t sum = 0, total;
    SB_UNROLL
    for (int i = 0; i < QUADS; i++) {
        counts[i] = own[i];
        sum += counts[i].x + counts[i].y + counts[i].z + counts[i].w;
    }
    uint32_t before = sb_block_scan(sum, total);
    SB_UNROLL
    for (int i = 0; i < QUADS; i++) {
        const uint4 four = counts[i];
        own[i] = {before, before + four.x, before + four.x + four.y,
                  before + four.x + four.y + four.z};
        before += four.x + four.y + four.z + four.w;
    }
    if (threadIdx.x == 0) {
        room.starts[BUCKET_ROOM] = total;
    }
    __syncthreads();
    SB_UNROLL
    for (int i = 0; i < HELD; i++) {
        if (held.bin[i] != NO_BIN) {
            room.entries[room.starts[held.bin[i]] + places[i]] = held.entry[i];
        }
    }
    __syncthreads();
}

/* Holds up to BUCKET_ROOM entries of a pile, from `first` on, and returns how many. */
SB_DEVICE uint32_t take_entries(const piles &from, uint64_t pile, uint32_t first, uint32_t bins,
                                held_entries &held) {
    const uint32_t size = min(from.counts[pile * COUNTER_SPACING], from.room);
    const uint32_t count = min(size - min(size, first), BUCKET_ROOM);
    const uint64_t *entries = from.entries + pile * from.room + first;
    SB_UNROLL
    for (int i = 0; i < HELD; i++) {
        const uint32_t at = i * SB_THREADS + threadIdx.x;
        held.entry[i] = at < count ? entries[at] : 0;
        held.bin[i] = at < count ? bin_of(held.entry[i], bins) : NO_BIN;
    }
    return count;
}

/* Holds the entries of one Philox block, with bins from `first_bin` on. */
SB_DEVICE void draw_entries(const order_job &job, uint64_t key, uint32_t quad, uint32_t first_bin,
                            uint32_t bins, int round, held_entries &held) {
    const bool drawn = quad < job.quads;
    const sb_block words =
        drawn ? sb_philox(sb_splat_key(job.keys.key_numbered(key).words, 0), quad) : sb_block{};
    SB_UNROLL
    for (int i = 0; i < 4; i++) {
        held.entry[4 * round + i] = sb_entry_of(words.limb[i], 4 * quad + i);
        held.bin[4 * round + i] =
            drawn && 4 * quad + i < job.n ? first_bin + sb_part_of(words.limb[i], bins) : NO_BIN;
    }
}

/* Appends each bin to its pile. An entry keeps the part of its word that is left to sort by. */
SB_DEVICE void deal(const held_entries &held, const piles &to, uint64_t source) {
    __shared__ sorting_room room;
    __shared__ uint32_t shifts[MOST_WAYS];
    sort_by_bin(held, room);
    uint32_t *counts = to.counts + source * to.ways * COUNTER_SPACING;
    for (uint32_t bin = threadIdx.x; bin < to.ways; bin += SB_THREADS) {
        const uint32_t begin = room.starts[bin];
        shifts[bin] =
            atomicAdd(&counts[bin * COUNTER_SPACING], room.starts[bin + 1] - begin) - begin;
    }
    __syncthreads();
    uint64_t *entries = to.entries + source * to.ways * to.room;
    const uint32_t count = room.starts[BUCKET_ROOM];
    for (uint32_t at = threadIdx.x; at < count; at += SB_THREADS) {
        const uint64_t entry = room.entries[at];
        const uint32_t bin = bin_of(entry, to.ways), place = shifts[bin] + at;
        if (place < to.room) {
            entries[uint64_t{bin} * to.room + place] = sb_entry_of(
                static_cast<uint32_t>(entry >> 32) * to.ways, static_cast<uint32_t>(entry));
        }
    }
}

SB_INLINE uint32_t tiles_in(uint32_t entries) {
    return (entries - 1) / BUCKET_ROOM + 1;
}

__global__ void __launch_bounds__(SB_THREADS, 4)
    deal_keys_kernel(const __grid_constant__ order_job job) {
    const piles &to = job.groups.ways > 1 ? job.groups : job.buckets;
    const uint32_t key = blockIdx.x / tiles_in(job.n), tile = blockIdx.x % tiles_in(job.n);
    held_entries held;
    SB_UNROLL
    for (int round = 0; round < QUADS; round++) {
        draw_entries(job, key, (tile * QUADS + round) * SB_THREADS + threadIdx.x, 0, to.ways, round,
                     held);
    }
    deal(held, to, key);
}

__global__ void __launch_bounds__(SB_THREADS, 4)
    deal_groups_kernel(const __grid_constant__ order_job job) {
    const uint32_t tiles = tiles_in(job.groups.room), group = blockIdx.x / tiles;
    held_entries held;
    if (take_entries(job.groups, group, blockIdx.x % tiles * BUCKET_ROOM, job.buckets.ways, held)) {
        deal(held, job.buckets, group);
    }
}

/* An entry's place, once the few others of its bin have been compared with it. `goes_before` takes
 * another entry with the same word. */
template <class Tie>
SB_DEVICE uint32_t rank_by(const sorting_room &room, uint64_t entry, uint32_t bin,
                           Tie goes_before) {
    const uint32_t begin = room.starts[bin], end = room.starts[bin + 1];
    uint32_t rank = begin;
#pragma unroll 1
    for (uint32_t at = begin; at < end; at++) {
        const uint64_t other = room.entries[at];
        if (other >> 32 != entry >> 32) {
            rank += other >> 32 < entry >> 32;
        } else if (other != entry) {
            rank += goes_before(other);
        }
    }
    return rank;
}

SB_DEVICE uint32_t rank_of(const order_job &job, const sorting_room &room, uint64_t entry,
                           uint32_t bin, uint64_t key) {
    return rank_by(room, entry, bin, [&](uint64_t other) {
        return wins_tie(job.keys.key_numbered(key), static_cast<uint32_t>(other),
                        static_cast<uint32_t>(entry));
    });
}

/* Out of the full tensor, a slice takes the first positions and writes bad values for them. */
struct slice_writer {
    const order_job &job;
    sb_slice slice;
    int64_t origin;
    bool inside;
    sb_tally bad;

    __device__ __forceinline__ explicit slice_writer(const order_job &of)
        : job(of), slice(of.slice) {
        inside = job.origin.read(origin);
        origin = inside ? origin : 0;
        slice.step = inside ? slice.step : 1;
    }

    __device__ __forceinline__ void write(uint64_t key, char *target, int64_t position,
                                          uint64_t entry) {
        const int64_t place = sb_place_in_slice(slice, origin, position);
        if (place >= 0) {
            sb_write_integer(sb_type(job.type), target + place * slice.stride,
                             inside ? entry & UINT32_MAX : UINT64_MAX);
            if (!inside) {
                bad.add(key * slice.length + place);
            }
        }
    }
};

SB_DEVICE char *slice_of_key(const order_job &job, uint64_t key) {
    return job.keys.output() + job.keys.offset_of_key(key, SB_SLOT_OUTPUT);
}

/* One entry in 16 has a tie at 2^28, and breaking it takes two Philox blocks. So those are listed
 * and ranked last, by full warps. */
__global__ void __launch_bounds__(SB_THREADS, 4)
    bucket_kernel(const __grid_constant__ order_job job) {
    __shared__ sorting_room room;
    __shared__ uint16_t ties[BUCKET_ROOM];
    __shared__ uint32_t tie_count;
    if (threadIdx.x == 0) {
        tie_count = 0;
    }
    const uint32_t key = blockIdx.x / (job.groups.ways * job.buckets.ways);
    const uint32_t first =
        job.buckets.counts[uint64_t{blockIdx.x} * COUNTER_SPACING + 1] - key * job.n;
    held_entries held;
    const uint32_t count = take_entries(job.buckets, blockIdx.x, 0, BUCKET_ROOM, held);
    sort_by_bin(held, room);
    slice_writer writer(job);
    char *target = slice_of_key(job, key);
    for (uint32_t at = threadIdx.x; at < count; at += SB_THREADS) {
        const uint64_t entry = room.entries[at];
        bool tied = false;
        const uint32_t rank =
            rank_by(room, entry, bin_of(entry, BUCKET_ROOM), [&](uint64_t) { return tied = true; });
        if (tied) {
            ties[atomicAdd(&tie_count, 1)] = static_cast<uint16_t>(at);
        } else {
            writer.write(key, target, first + rank, entry);
        }
    }
    __syncthreads();
    for (uint32_t at = threadIdx.x; at < tie_count; at += SB_THREADS) {
        const uint64_t entry = room.entries[ties[at]];
        writer.write(key, target,
                     first + rank_of(job, room, entry, bin_of(entry, BUCKET_ROOM), key), entry);
    }
    sb_report(job.status, writer.bad);
}

/* Each order has n bins of its own, so they stay apart. */
__global__ void __launch_bounds__(SB_THREADS, 4)
    short_order_kernel(const __grid_constant__ order_job job) {
    __shared__ sorting_room room;
    const uint64_t first_key = uint64_t{blockIdx.x} * job.together;
    const uint32_t orders = sb_lesser(job.together, job.keys.batch.keys - first_key);
    held_entries held;
    SB_UNROLL
    for (int round = 0; round < QUADS; round++) {
        const uint32_t at = round * SB_THREADS + threadIdx.x, order = at / job.quads;
        draw_entries(job, first_key + order, order < orders ? at % job.quads : job.quads,
                     order * job.n, job.n, round, held);
    }
    sort_by_bin(held, room);
    slice_writer writer(job);
    for (uint32_t at = threadIdx.x; at < orders * job.n; at += SB_THREADS) {
        const uint32_t order = at / job.n, first = order * job.n;
        const uint64_t entry = room.entries[at], key = first_key + order;
        writer.write(key, slice_of_key(job, key),
                     rank_of(job, room, entry, first + bin_of(entry, job.n), key) - first, entry);
    }
    sb_report(job.status, writer.bad);
}

/* How a long order is dealt. One group stands for none, and has no room. */
struct deal_plan {
    piles groups, buckets;

    explicit deal_plan(int64_t n) {
        const uint32_t wanted = sb_divide_up(n, BUCKET_MEAN);
        uint32_t ways = wanted <= FEW_WAYS ? wanted : 1;
        while (ways * ways < wanted) {
            ways++;
        }
        groups = {static_cast<uint32_t>(sb_divide_up(wanted, ways)),
                  ways < wanted ? ways * GROUP_ROOM_EACH : 0};
        buckets = {ways, BUCKET_ROOM};
    }
};

size_t sb_order_size(const sb_job *job) {
    if (job->full_count <= BUCKET_ROOM) {
        return 0;
    }
    const auto size_of = [](const piles &kind) {
        return kind.room * sizeof *kind.entries + COUNTER_SPACING * sizeof *kind.counts;
    };
    const deal_plan plan(job->full_count);
    const int64_t group = size_of(plan.groups) + plan.buckets.ways * size_of(plan.buckets);
    return sb_size_of(sb_batch_of(job).keys, plan.groups.ways * group) +
           SB_SCAN_WORKSPACE<uint32_t>;
}

int sort_long_orders(const sb_job *job, order_job &described) {
    deal_plan plan(job->full_count);
    const uint64_t keys = described.keys.batch.keys, groups = keys * plan.groups.ways;
    const uint64_t buckets = groups * plan.buckets.ways;
    plan.groups.entries = static_cast<uint64_t *>(job->workspace);
    plan.buckets.entries = plan.groups.entries + groups * plan.groups.room;
    plan.groups.counts = reinterpret_cast<uint32_t *>(plan.buckets.entries + buckets * BUCKET_ROOM);
    plan.buckets.counts = plan.groups.counts + groups * COUNTER_SPACING;
    uint32_t *after = plan.buckets.counts + buckets * COUNTER_SPACING;
    described.groups = plan.groups;
    described.buckets = plan.buckets;
    const uint64_t group_tiles = plan.groups.room ? groups * tiles_in(plan.groups.room) : 0;
    int error =
        sb_fill_bytes(job, plan.groups.counts, 0, (after - plan.groups.counts) * sizeof *after);
    error =
        error ? error : sb_launch(deal_keys_kernel, keys * tiles_in(described.n), job, described);
    error = error ? error : sb_launch(deal_groups_kernel, group_tiles, job, described);
    error = error ? error : sb_scan(job, bucket_starts{plan.buckets.counts}, buckets, after);
    return error ? error : sb_launch(bucket_kernel, buckets, job, described);
}

int sb_run_order(const sb_job *job, sb_runner) {
    order_job described = {static_cast<uint32_t>(job->full_count),
                           static_cast<uint32_t>(sb_divide_up(job->full_count, 4))};
    described.type = job->type;
    described.slice = sb_slice_of(job);
    described.status = sb_status::of(job);
    described.origin.set(job);
    described.keys.set(job);
    if (job->full_count > BUCKET_ROOM) {
        return sort_long_orders(job, described);
    }
    const uint64_t keys = described.keys.batch.keys;
    described.together =
        sb_lesser(QUADS * SB_THREADS / described.quads, sb_divide_up(keys, BUSY_BLOCKS));
    return sb_launch(short_order_kernel, sb_divide_up(keys, described.together), job, described);
}

} // namespace
