/* The element kernel for any layout. The grid gives each thread its first step. It then walks along
 * one axis in equal leaps, which keep its key, its place within a Philox block and the alignment of
 * its addresses. */
#pragma once

#include <type_traits>

#include "step.cuh"

namespace {

struct strided_job : element_job {
    uint64_t first_thread;
    int rounds;
    bool ragged; /* lines may start inside a Philox block */
    int64_t run_extent;
    uint64_t whole_steps_end; /* a step that starts before this element is all live */
    int64_t walk_extent;
    int64_t leap[SLOTS];
    sb_shift shift; /* of rank 0 where there is none */
    sb_grid_axes<SLOTS> grid;
};

/* A thread's first step, but for `live`. */
SB_DEVICE block_place first_place(const strided_job &job, uint64_t thread, int64_t origin) {
    block_place place;
    job.grid.locate(thread, place.offsets);
    place.offsets[SB_SLOT_LOGICAL] += origin;
    if (job.ragged) {
        const int lead = place.offsets[SB_SLOT_LOGICAL] & (SB_PER_BLOCK - 1);
        SB_UNROLL
        for (int slot = 0; slot < SLOTS; slot++) {
            place.offsets[slot] -= lead * job.run_stride[slot];
        }
    }
    place.key = key_at(job, place.offsets[SB_SLOT_KEYS]);
    return place;
}

SB_DEVICE void leap(const strided_job &job, block_place &place, int rounds) {
    SB_UNROLL
    for (int slot = 0; slot < SLOTS; slot++) {
        place.offsets[slot] += rounds * job.leap[slot];
    }
}

SB_DEVICE unsigned live_in(const strided_job &job, const block_place &place) {
    const int64_t position = place.offsets[SLOT_RUN];
    if (static_cast<uint64_t>(position) < job.whole_steps_end) {
        return ALL_LIVE;
    }
    const int before = position < 0 ? -static_cast<int>(position) : 0;
    const int within = static_cast<int>(min(job.run_extent - position, int64_t{SB_PER_BLOCK}));
    return ((1U << max(within, 0)) - 1) >> before << before;
}

/* A bit for each slot whose elements form an aligned pack, in each whole step of a thread. */
SB_DEVICE unsigned packs_at(const strided_job &job, const block_place &place) {
    unsigned packs = 0;
    SB_UNROLL
    for (int slot = SB_SLOT_OUTPUT; slot < SLOTS; slot++) {
        if (slot == SB_SLOT_OUTPUT || slot >= SB_SLOT_ARGS) {
            const auto at =
                reinterpret_cast<uintptr_t>(job.operands[slot].data + place.offsets[slot]);
            const unsigned size = job.pack_size[slot];
            packs |= unsigned{size > 0 && (at & (size - 1)) == 0} << slot;
        }
    }
    return packs;
}

/* Starts the loads of the next step. Where an input has no packs, neighbouring lanes often read the
 * same sectors, so each asks for one of its elements. */
SB_DEVICE void prefetch_next(const strided_job &job, const block_place &place, unsigned packs,
                             int arguments) {
    SB_UNROLL
    for (int slot = SB_SLOT_ARGS; slot < SB_SLOT_ARGS + arguments; slot++) {
        const char *next = job.operands[slot].data + job.leap[slot];
        if (packs >> slot & 1) {
            sb_prefetch(next + place.offsets[slot]);
        } else if (slot < SB_SLOT_ARGS + INPUTS) {
            sb_prefetch(next + offset_of(job, place, slot, threadIdx.x % SB_PER_BLOCK));
        }
    }
}

/* The stores that a step's results take, where they are adjacent and of full width. Bit i is
 * element i alone, and bit PAIRS + i is that and the next. Each costs the cache a sector, so wider
 * is better. */
enum { PAIRS = SB_PER_BLOCK, WHOLE_PACK = 1 << 7, EVERY_LANES_PACK = 1 << 8 };

/* Those of a thread's whole steps; 0 for other results. */
SB_DEVICE unsigned stores_at(const strided_job &job, const block_place &place) {
    const auto at = reinterpret_cast<uintptr_t>(job.operands[SB_SLOT_OUTPUT].data +
                                                place.offsets[SB_SLOT_OUTPUT]);
    if (job.pack_size[SB_SLOT_OUTPUT] != sizeof(uint4)) {
        return 0;
    }
    if (at % sizeof(uint4) == 0) {
        return job.ragged ? WHOLE_PACK : EVERY_LANES_PACK;
    }
    return SB_BITS == 64         ? ALL_LIVE
           : at % sizeof(float2) ? 0b1001 | 0b010 << PAIRS
                                 : 0b101 << PAIRS;
}

/* Without a branch, since the lanes of a warp differ. */
SB_DEVICE void store_adjacent(char *target, unsigned stores,
                              const sb_real (&results)[SB_PER_BLOCK]) {
    if (stores & WHOLE_PACK) {
        sb_store_pack(SB_OWN_TYPE, target, results);
    }
    SB_UNROLL
    for (int i = 0; i < SB_PER_BLOCK; i++) {
        sb_real *own = reinterpret_cast<sb_real *>(target) + i;
        if (stores >> i & 1) {
            *own = results[i];
        }
        if (SB_BITS == 32 && i + 1 < SB_PER_BLOCK && stores >> (PAIRS + i) & 1) {
            *reinterpret_cast<float2 *>(own) = {float(results[i]), float(results[i + 1])};
        }
    }
}

SB_DEVICE void write_results(const strided_job &job, const block_place &place, unsigned packs,
                             unsigned stores, unsigned wanted,
                             const sb_real (&results)[SB_PER_BLOCK]) {
    char *target = job.operands[SB_SLOT_OUTPUT].data + place.offsets[SB_SLOT_OUTPUT];
    if (wanted == ALL_LIVE && stores == EVERY_LANES_PACK) {
        sb_store_pack(SB_OWN_TYPE, target, results);
    } else if (stores) {
        store_adjacent(target, wanted == ALL_LIVE ? stores : wanted, results);
    } else if (wanted == ALL_LIVE && packs >> SB_SLOT_OUTPUT & 1) {
        store_any_pack(job, target, results);
    } else {
        write_each(job, place, wanted, results);
    }
}

/* A lane's place `back` rounds ago. The whole warp must call this. */
SB_DEVICE block_place earlier_place(const strided_job &job, block_place place, unsigned lane,
                                    int back) {
    SB_UNROLL
    for (int slot = 0; slot < SLOTS; slot++) {
        place.offsets[slot] = __shfl_sync(SB_ALL_LANES, place.offsets[slot], lane);
    }
    SB_UNROLL
    for (sb_limb &limb : place.key.limb) {
        limb = __shfl_sync(SB_ALL_LANES, limb, lane);
    }
    leap(job, place, -back);
    return place;
}

template <bool Plain>
__global__ void __launch_bounds__(SB_THREADS,
                                  Plain && !SHORTCUTS ? RESIDENT_BLOCKS : VARYING_BLOCKS)
    strided_kernel(const __grid_constant__ strided_job job) {
    const uint64_t thread = job.first_thread + uint64_t{blockIdx.x} * SB_THREADS + threadIdx.x;
    int64_t origin = job.origin;
    const bool placed = sb_apply_shift(&job.shift, &origin), idle = thread >= job.grid.steps;
    block_place place = first_place(job, idle ? 0 : thread, origin);
    /* Other kernels have no registers to spare for the round keys. */
    const std::conditional_t<Plain && RETRY_WORDS == 0, expanded_key, sb_block> key(place.key);
    const unsigned aligned = packs_at(job, place);
    const int64_t room = idle ? 0 : job.walk_extent - place.offsets[SLOT_WALK];
    const int rounds = room >= job.rounds * job.leap[SLOT_WALK] ? job.rounds
                       : room > 0 ? static_cast<int>(sb_divide_up(room, job.leap[SLOT_WALK]))
                                  : 0;
    const unsigned stores = stores_at(job, place);
    place.live = live_in(job, place);
    unsettled left;
    sb_tally bad;
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        if (job.leap[SLOT_RUN] != 0) {
            place.live = live_in(job, place);
        }
        const unsigned packs = place.live == ALL_LIVE ? aligned : 0;
        prefetch_next(job, place, packs, Plain ? INPUTS : PARAMS);
        const unsettled own = try_step<Plain>(
            job, place, packs, placed, bad,
            [&](auto &elements) {
                draw_block<Plain>(job.prepared, key, block_of(place), elements);
            },
            [&](unsigned wanted, const auto &results) {
                write_results(job, place, packs, stores, wanted, results);
            });
        left.rejected |= own.rejected << round % MAX_ROUNDS * SB_PER_BLOCK;
        left.put_off |= own.put_off << round % MAX_ROUNDS * SB_PER_BLOCK;
        leap(job, place, 1);
    }
    if constexpr (RETRY_WORDS > 0) {
        leap(job, place, job.rounds - rounds);
        const auto place_at = [&](unsigned lane, unsigned bit) {
            return earlier_place(job, place, lane,
                                 job.rounds - static_cast<int>(bit / SB_PER_BLOCK));
        };
        retry<Plain>(job, left, place_at, bad);
    }
    sb_report(job.status, bad);
}

} // namespace
