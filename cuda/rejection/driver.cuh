/* The map and rejection driver. The dense kernel takes the bulk of a large, contiguous, plain job.
 * The strided kernel takes everything else, in one form for plain jobs and one for the rest. */
#pragma once

#include "kernel/drivers/rejection.h"

#include <type_traits>

/* clang-format off */
#include "job.cuh"
#include "retry.cuh"
#include "moves.cuh"
#include "dense.cuh"
#include "plan.cuh"
/* clang-format on */

namespace {

/* Which lanes happen to run together changes only the speed. */
SB_DEVICE bool try_quickest(const setup &own, const sb_element &element, sb_real &result,
                            bool &settled) {
    const unsigned together = SHORTCUTS ? __activemask() : 0;
    const bool main_way =
        SHORTCUTS && 2 * __popc(__ballot_sync(together, takes_main_way(&own))) >= __popc(together);
    const bool accepted = main_way ? try_main_way(&own, &element, &result, &settled)
                                   : try_other_way(&own, &element, &result, &settled);
    return accepted && settled;
}

template <bool Plain, class Key>
SB_DEVICE unsettled try_strided(const element_job &job, const Key &key, const block_place &place,
                                unsigned packs, unsigned stores, bool placed, sb_tally &bad) {
    sb_element elements[SB_PER_BLOCK] = {};
    sb_real results[SB_PER_BLOCK];
    unsigned rejected = 0, put_off = 0, invalid = placed ? 0 : ALL_LIVE;
    sb_real reals[SB_PER_BLOCK][PARAMS + 1];
    double wides[SB_PER_BLOCK][PARAMS + 1];
    uint64_t integers[SB_PER_BLOCK][PARAMS + 1];
    read_inputs(job, place, packs, elements);
    if (!Plain) {
        using operand = const sb_operand &;
        read_parameters(
            job, place, packs, [](operand o) { return SB_BY_WIDTH(o.real32, o.scalar.real); },
            reals);
        read_parameters(
            job, place, packs, [](operand o) { return o.scalar.real; }, wides);
        read_parameters(
            job, place, packs, [](operand o) { return o.scalar.words[0]; }, integers);
    }
    draw_block<Plain>(job.prepared, key, block_of(place), elements);
    SB_UNROLL
    for (int i = 0; i < SB_PER_BLOCK; i++) {
        setup own;
        invalid |=
            unsigned{!prepare_one<Plain>(job, {nullptr, reals[i], wides[i], integers[i]}, own)}
            << i;
        bool settled;
        rejected |= unsigned{!try_quickest(own, elements[i], results[i], settled)} << i;
        put_off |= unsigned{!settled} << i;
        invalid |= unsigned{says_bad(job, results[i])} << i & ~rejected;
        results[i] = finished(results[i]);
    }
    if (invalid) {
        SB_UNROLL
        for (int i = 0; i < SB_PER_BLOCK; i++) {
            /* Where only a shift can be at fault, all are bad. That spares the loop a slot. */
            const int64_t index =
                Plain && !BAD_RESULTS ? 0 : offset_of(job, place, SB_SLOT_INDEX, i);
            results[i] = (invalid & place.live) >> i & 1
                             ? flag_bad(job, index, bad, cause_of(job, elements[i].input[0]))
                             : results[i];
        }
    }
    rejected &= place.live & ~invalid;
    write_results(job, place, packs, stores, place.live & ~(job.in_place ? rejected : 0), results);
    return {rejected & ~put_off, rejected & put_off};
}

/* A lane's place `back` rounds ago. The whole warp must call this. */
SB_DEVICE block_place earlier_place(const element_job &job, block_place place, unsigned lane,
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
    strided_kernel(const __grid_constant__ element_job job) {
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
        prefetch_packs(job, place, packs, Plain ? INPUTS : PARAMS);
        const unsettled own = try_strided<Plain>(job, key, place, packs, stores, placed, bad);
        left.rejected |= own.rejected << round % MAX_ROUNDS * SB_PER_BLOCK;
        left.put_off |= own.put_off << round % MAX_ROUNDS * SB_PER_BLOCK;
        leap(job, place, 1);
    }
    if constexpr (RETRY_WORDS > 0) {
        leap(job, place, job.rounds - rounds);
        const auto place_at = [&](unsigned lane, int round) {
            return earlier_place(job, place, lane, job.rounds - round);
        };
        retry<Plain>(job, left, place_at, bad);
    }
    sb_report(job.status, bad);
}

int launch_elements(const sb_job *job) {
    constexpr uint64_t DENSE_STEPS = SB_THREADS * PLAIN_ROUNDS; /* in a block */
    element_job described;
    sb_args args = sb_args_from(job->operands, job->type, 0, {nullptr});
    if (!job->varying && !prepare(&args, &described.prepared)) {
        return SB_CUDA_REFUSED;
    }
    if (job->loop->count == 0) {
        return cudaSuccess;
    }
    describe(job, described);
    const bool plain = !job->varying && args.fast_path;
    const int64_t before_carry =
        (INT64_C(1) << 32) - static_cast<uint32_t>(job->origin / SB_PER_BLOCK);
    const uint64_t dense_blocks = min(job->loop->count / SB_PER_BLOCK, before_carry) / DENSE_STEPS;
    const bool dense = plain && dense_blocks >= ENOUGH_BLOCKS / 2 && is_dense(job, described);
    if (const int error =
            dense ? sb_launch(dense_kernel_for(job->type), dense_blocks, job, described) : 0) {
        return error;
    }
    describe_walk(described, job->loop->run_axis, dense ? dense_blocks * DENSE_STEPS : 0,
                  plain ? PLAIN_ROUNDS : MAX_ROUNDS);
    return sb_launch(plain ? strided_kernel<true> : strided_kernel<false>,
                     sb_divide_up(described.grid.steps - described.first_thread, SB_THREADS), job,
                     described);
}

const sb_cuda_entry entry = {sizeof entry, nullptr, launch_elements};

} // namespace

SB_REGISTER_FLAGGED_KERNEL(SB_FORM_ELEMENTS, SB_OP_FLAGS, entry);
