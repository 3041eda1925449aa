/* The first try of a step's elements, in the strided and the flat kernel. */
#pragma once

#include "moves.cuh"
#include "retry.cuh"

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

/* `draw` fills in the elements' draws, and `write` stores those results that its mask names. */
template <bool Plain, class Job, class Place, class Draw, class Write>
SB_DEVICE unsettled try_step(const Job &job, const Place &place, unsigned packs, bool placed,
                             sb_tally &bad, Draw draw, Write write) {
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
    draw(elements);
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
    write(place.live & ~(job.in_place ? rejected : 0), results);
    return {rejected & ~put_off, rejected & put_off};
}

} // namespace
