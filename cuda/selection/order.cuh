/* The order driver on CUDA. A block sorts in shared memory: several short orders, or one bucket of
 * a long one. Those are dealt by atomics, whose order the sort then undoes. */
#include "../scan.cuh"
#include "../status.cuh"
#include "keys.cuh"

namespace {

constexpr int QUADS = 3, HELD = 4 * QUADS; /* Philox blocks and entries in a thread */
/* By Chernoff's bound, a bucket outgrows its room with a chance under 2^-160. */
constexpr int BUCKET_ROOM = HELD * SB_THREADS, BUCKET_MEAN = 2304;
/* Atomics on one sector take turns. */
constexpr int COUNTER_SPACING = 8;
constexpr int BUSY_BLOCKS = 512;

struct order_job {
    uint32_t n;
    uint32_t quads;    /* Philox blocks for each key */
    uint32_t buckets;  /* for each key */
    uint32_t together; /* short orders in a block */
    uint32_t *counts;  /* [key][bucket][COUNTER_SPACING]: the count, then the first position */
    uint64_t *entries; /* [key][bucket][BUCKET_ROOM] */
    int type;
    sb_slice slice;
    sb_status status;
    sb_origin origin;
    sb_keyed_grid keys;
};

SB_DEVICE sb_block quad_of(sb_key key, uint32_t quad) {
    return sb_philox(sb_splat_key(key.words, 0), quad);
}

__global__ void __launch_bounds__(SB_THREADS) deal_kernel(const __grid_constant__ order_job job) {
    const uint32_t blocks = (job.quads - 1) / SB_THREADS + 1, key = blockIdx.x / blocks;
    const uint32_t quad = blockIdx.x % blocks * SB_THREADS + threadIdx.x;
    if (quad >= job.quads) {
        return;
    }
    const sb_block words = quad_of(job.keys.key_numbered(key), quad);
    uint64_t buckets[4];
    uint32_t places[4];
    SB_UNROLL
    for (int i = 0; i < 4; i++) {
        buckets[i] = uint64_t{key} * job.buckets + sb_part_of(words.limb[i], job.buckets);
        places[i] = 4 * quad + i < job.n ? atomicAdd(job.counts + buckets[i] * COUNTER_SPACING, 1)
                                         : BUCKET_ROOM;
    }
    SB_UNROLL
    for (int i = 0; i < 4; i++) {
        if (places[i] < BUCKET_ROOM) {
            job.entries[buckets[i] * BUCKET_ROOM + places[i]] =
                sb_entry_of(words.limb[i] * job.buckets, 4 * quad + i);
        }
    }
}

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

/* An entry's place, once the few others of its bin have been compared with it. */
SB_DEVICE uint32_t rank_of(const order_job &job, const sorting_room &room, uint64_t entry,
                           uint32_t bin, uint64_t key) {
    const uint32_t begin = room.starts[bin], end = room.starts[bin + 1];
    uint32_t rank = begin;
#pragma unroll 1
    for (uint32_t at = begin; at < end; at++) {
        const uint64_t other = room.entries[at];
        if (other >> 32 != entry >> 32) {
            rank += other >> 32 < entry >> 32;
        } else if (other != entry) {
            rank += wins_tie(job.keys.key_numbered(key), static_cast<uint32_t>(other),
                             static_cast<uint32_t>(entry));
        }
    }
    return rank;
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

__global__ void __launch_bounds__(SB_THREADS) bucket_kernel(const __grid_constant__ order_job job) {
    __shared__ sorting_room room;
    const uint32_t key = blockIdx.x / job.buckets;
    const uint32_t *counter = job.counts + uint64_t{blockIdx.x} * COUNTER_SPACING;
    const uint32_t count = min(counter[0], BUCKET_ROOM), first = counter[1] - key * job.n;
    held_entries held;
    SB_UNROLL
    for (int i = 0; i < HELD; i++) {
        const uint32_t at = i * SB_THREADS + threadIdx.x;
        held.entry[i] = at < count ? job.entries[uint64_t{blockIdx.x} * BUCKET_ROOM + at] : 0;
        held.bin[i] = at < count ? bin_of(held.entry[i], BUCKET_ROOM) : NO_BIN;
    }
    sort_by_bin(held, room);
    slice_writer writer(job);
    char *target = slice_of_key(job, key);
    for (uint32_t at = threadIdx.x; at < count; at += SB_THREADS) {
        const uint64_t entry = room.entries[at];
        writer.write(key, target,
                     first + rank_of(job, room, entry, bin_of(entry, BUCKET_ROOM), key), entry);
    }
    sb_report(job.status, writer.bad);
}

/* Each order has n bins of its own, so they stay apart. */
__global__ void __launch_bounds__(SB_THREADS)
    short_order_kernel(const __grid_constant__ order_job job) {
    __shared__ sorting_room room;
    const uint64_t first_key = uint64_t{blockIdx.x} * job.together;
    const uint32_t orders = sb_lesser(job.together, job.keys.batch.keys - first_key);
    held_entries held;
    SB_UNROLL
    for (int round = 0; round < QUADS; round++) {
        const uint32_t at = round * SB_THREADS + threadIdx.x, order = at / job.quads,
                       quad = at % job.quads;
        const sb_block words =
            order < orders ? quad_of(job.keys.key_numbered(first_key + order), quad) : sb_block{};
        SB_UNROLL
        for (int i = 0; i < 4; i++) {
            const bool live = order < orders && 4 * quad + i < job.n;
            held.entry[4 * round + i] = sb_entry_of(words.limb[i], 4 * quad + i);
            held.bin[4 * round + i] =
                live ? order * job.n + sb_part_of(words.limb[i], job.n) : NO_BIN;
        }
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

int64_t bucket_count(const sb_job *job) {
    return sb_divide_up(job->full_count, BUCKET_MEAN);
}

size_t sb_order_size(const sb_job *job) {
    constexpr int64_t each = BUCKET_ROOM * sizeof(uint64_t) + COUNTER_SPACING * sizeof(uint32_t);
    return job->full_count <= BUCKET_ROOM
               ? 0
               : sb_size_of(sb_batch_of(job).keys, bucket_count(job) * each) +
                     SB_SCAN_WORKSPACE<uint32_t>;
}

int sort_long_orders(const sb_job *job, order_job &described) {
    const uint64_t keys = described.keys.batch.keys, buckets = keys * bucket_count(job);
    described.buckets = bucket_count(job);
    described.entries = static_cast<uint64_t *>(job->workspace);
    described.counts = reinterpret_cast<uint32_t *>(described.entries + buckets * BUCKET_ROOM);
    uint32_t *after = described.counts + buckets * COUNTER_SPACING;
    int error = sb_fill_bytes(job, described.counts, 0, (after - described.counts) * sizeof *after);
    error = error ? error
                  : sb_launch(deal_kernel, keys * sb_divide_up(described.quads, SB_THREADS), job,
                              described);
    error = error ? error : sb_scan(job, bucket_starts{described.counts}, buckets, after);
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
