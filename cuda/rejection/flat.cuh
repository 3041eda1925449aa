/* The element kernel for a job whose logical indices follow each other, in at most two axes. Its
 * steps run on across the ends of rows.
 *
 * Where all tensors are dense, a thread moves its own step in packs. Elsewhere a warp spreads its
 * draws, so that element i of a lane is 32 i after its first, and each load or store takes
 * neighbouring elements. */
#pragma once

#include "step.cuh"

namespace {

/* The other ops spend too long on an element to gain from this kernel. A map says so itself. */
#ifdef SB_OP_IS_COSTLY
constexpr bool HAS_FLAT = false;
#else
constexpr bool HAS_FLAT = SB_BITS == 32 && RETRY_WORDS <= 1 && !SHORTCUTS;
#endif
constexpr int FLAT_ROUNDS = RETRY_WORDS > 0 ? MAX_ROUNDS : 16;
constexpr uint32_t WARP_ELEMENTS = SB_WARP * SB_PER_BLOCK; /* in a round */

struct flat_job : element_job {
    uint32_t count; /* under 2^31 */
    uint32_t rounds;
    bool plain, dense;
    bool own_type; /* every tensor has SB_OWN_TYPE, and no scalar's type matters */
    /* The row of an element is the high half of twice its position times this, shifted. */
    uint32_t reciprocal, shift;
    /* An offset is an int32 number of units. A row's stride is that of its elements, and a gap. */
    struct {
        uint32_t stride, gap;
        int unit_bits;
    } slots[SLOTS];
};

struct spread_place {
    uint32_t position; /* of the first element */
    unsigned live;
};

SB_DEVICE int64_t offset_of(const flat_job &job, const spread_place &place, int slot, int i) {
    const uint32_t position = place.position + i * SB_WARP;
    const uint32_t row = __umulhi(2 * position, job.reciprocal) >> job.shift;
    const uint32_t units = position * job.slots[slot].stride + row * job.slots[slot].gap;
    return static_cast<int32_t>(units) * (int64_t{1} << job.slots[slot].unit_bits);
}

/* There are no packs, so only a slot that stands still is read here. */
SB_DEVICE int64_t offset_of_pack(const flat_job &, const spread_place &, int) {
    return 0;
}

SB_DEVICE bool stands_still(const flat_job &job, int slot) {
    return (job.slots[slot].stride | job.slots[slot].gap) == 0;
}

/* A copy whose constants let the compiler drop tests. Every parameter has bounds, if only infinite
 * ones, so it takes any NaN for a bad value. */
template <bool OwnType> SB_DEVICE element_job with_constants(element_job job) {
    job.type = OwnType ? SB_OWN_TYPE : job.type;
    SB_UNROLL
    for (int slot = 0; slot < SLOTS; slot++) {
        job.operands[slot].has_domain = true;
        if (OwnType) {
            job.operands[slot].type = SB_OWN_TYPE;
            job.pack_size[slot] = sizeof(uint4);
        }
    }
    return job;
}

/* Takes whole rounds from the warp's element `start`, up to the first with a rejected or bad
 * element. Returns where it stopped. */
template <bool Plain>
SB_DEVICE uint32_t take_packs(const element_job &job, const expanded_key &expanded, uint32_t start,
                              uint32_t end) {
    constexpr int READ = Plain ? INPUTS : PARAMS;
    const sb_operand *arguments = job.operands + SB_SLOT_ARGS;
    const uint8_t *sizes = job.pack_size + SB_SLOT_ARGS;
    const uint32_t step = start / SB_PER_BLOCK + threadIdx.x % SB_WARP;
    stepping_key key(job, expanded, step);
    char *target =
        job.operands[SB_SLOT_OUTPUT].data + uint64_t{step} * job.pack_size[SB_SLOT_OUTPUT];
    const char *sources[PARAMS + 1];
    sb_real packs[PARAMS + 1][SB_PER_BLOCK];
    SB_UNROLL
    for (int param = 0; param < READ; param++) {
        sources[param] = arguments[param].data + uint64_t{step} * sizes[param];
        for (sb_real &value : packs[param]) {
            value = arguments[param].real32;
        }
    }
#pragma unroll 1
    for (; start + WARP_ELEMENTS <= end; start += WARP_ELEMENTS, key.advance()) {
        SB_UNROLL
        for (int param = 0; param < READ; param++) {
            if (param < INPUTS || arguments[param].data) {
                sb_load_pack(arguments[param].type, sources[param], packs[param]);
                sb_prefetch(sources[param] + SB_WARP * sizes[param]);
            }
            sources[param] += SB_WARP * sizes[param];
        }
        sb_element elements[SB_PER_BLOCK] = {};
        draw_block<Plain>(job.prepared, key, key.high, elements);
        sb_real results[SB_PER_BLOCK];
        bool done = true;
        SB_UNROLL
        for (int i = 0; i < SB_PER_BLOCK; i++) {
            sb_real reals[PARAMS + 1];
            double wides[PARAMS + 1];
            uint64_t integers[PARAMS + 1];
            SB_UNROLL
            for (int param = 0; param < READ; param++) {
                const sb_operand &operand = arguments[param];
                (param < INPUTS ? elements[i].input : reals)[param] = packs[param][i];
                wides[param] = operand.data ? packs[param][i] : operand.scalar.real;
                integers[param] = operand.scalar.words[0];
            }
            setup own;
            bool settled;
            done &= prepare_one<Plain>(job, {nullptr, reals, wides, integers}, own);
            done &= try_other_way(&own, &elements[i], &results[i], &settled);
            done &= !says_bad(job, results[i]);
            results[i] = finished(results[i]);
        }
        if (!__all_sync(SB_ALL_LANES, done)) {
            break;
        }
        store_any_pack(job, target, results);
        target += SB_WARP * job.pack_size[SB_SLOT_OUTPUT];
    }
    return start;
}

SB_DEVICE void spread_draws(sb_element (&elements)[SB_PER_BLOCK]) {
    __shared__ uint4 blocks[SB_THREADS];
    const sb_word *own = reinterpret_cast<const sb_word *>(blocks) +
                         threadIdx.x / SB_WARP * WARP_ELEMENTS + threadIdx.x % SB_WARP;
    SB_UNROLL
    for (int draw = 0; draw < NORMALS + WORDS; draw++) {
        sb_word words[SB_PER_BLOCK];
        SB_UNROLL
        for (int i = 0; i < SB_PER_BLOCK; i++) {
            words[i] = draw < NORMALS ? sb_as_word(elements[i].normal[draw])
                                      : elements[i].word[draw - NORMALS];
        }
        uint4 block;
        memcpy(&block, words, sizeof block);
        __syncwarp();
        blocks[threadIdx.x] = block;
        __syncwarp();
        SB_UNROLL
        for (int i = 0; i < SB_PER_BLOCK; i++) {
            if (draw < NORMALS) {
                elements[i].normal[draw] = sb_as_real(own[i * SB_WARP]);
            } else {
                elements[i].word[draw - NORMALS] = own[i * SB_WARP];
            }
        }
    }
}

/* Takes the rounds from the warp's element `first`. Returns the thread's rejected elements. */
template <bool Plain>
SB_DEVICE unsigned try_spread(const flat_job &job, const expanded_key &expanded, uint32_t first,
                              uint32_t end, sb_tally &bad) {
    const unsigned lane = threadIdx.x % SB_WARP;
    stepping_key key(job, expanded, first / SB_PER_BLOCK + lane);
    unsigned rejected = 0;
#pragma unroll 1
    for (uint32_t start = first; start < end; start += WARP_ELEMENTS, key.advance()) {
        const uint32_t live = min((end - start + SB_WARP - 1 - lane) / SB_WARP, SB_PER_BLOCK);
        const spread_place place = {start + lane, (1U << live) - 1};
        const auto draw = [&](auto &elements) {
            draw_block<Plain>(job.prepared, key, key.high, elements);
            spread_draws(elements);
        };
        const auto write = [&](unsigned wanted, const auto &results) {
            write_each(job, place, wanted, results);
        };
        rejected |= try_step<Plain>(job, place, 0, true, bad, draw, write).rejected
                    << (start - first) / SB_WARP;
    }
    return rejected;
}

__global__ void __launch_bounds__(SB_THREADS, RESIDENT_BLOCKS)
    flat_kernel(const __grid_constant__ flat_job job) {
    if (!HAS_FLAT) {
        return; /* never launched, so its body is left out of the binary */
    }
    uint32_t first = (blockIdx.x * SB_WARPS + threadIdx.x / SB_WARP) * job.rounds * WARP_ELEMENTS;
    const uint32_t end = min(first + job.rounds * WARP_ELEMENTS, job.count);
    const expanded_key key(key_at(job, 0));
    if (job.dense) {
        first = job.plain      ? take_packs<true>(job, key, first, end)
                : job.own_type ? take_packs<false>(with_constants<true>(job), key, first, end)
                               : take_packs<false>(with_constants<false>(job), key, first, end);
    }
    if (first >= end) {
        return;
    }
    sb_tally bad;
    const unsigned rejected = job.plain ? try_spread<true>(job, key, first, end, bad)
                                        : try_spread<false>(job, key, first, end, bad);
    if constexpr (RETRY_WORDS > 0) {
        /* A step in which this one element has the right offsets. */
        const auto place_at = [&](unsigned lane, unsigned bit) {
            const spread_place own = {first + bit / SB_PER_BLOCK * WARP_ELEMENTS + lane};
            const int i = bit % SB_PER_BLOCK;
            block_place place{key.key};
            SB_UNROLL
            for (int slot = 0; slot < SLOTS; slot++) {
                place.offsets[slot] = offset_of(job, own, slot, i) - i * job.run_stride[slot];
            }
            place.offsets[SB_SLOT_LOGICAL] += job.origin;
            return place;
        };
        retry<false>(job, {rejected}, place_at, bad);
    }
    sb_report(job.status, bad);
}

} // namespace
