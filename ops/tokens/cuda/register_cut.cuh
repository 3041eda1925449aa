/* Finds a cut among columns that a team holds in registers. */
#pragma once

#include <type_traits>

#include "job.cuh"

namespace {

/* Whether any thread that takes part in this team's reductions says so. */
SB_DEVICE bool any_nearby(int team, bool own) {
    return team > SB_WARP ? __syncthreads_or(own) : __any_sync(SB_ALL_LANES, own);
}

/* One thread's columns. A Source has column(member, slot) and place(member, slot). */
template <int Count, class Source> struct register_columns {
    Source source;
    int team, member, slots;
    sb_real values[Count];
    uint64_t weights[Count];

    __device__ __forceinline__ void weigh(const sb_law &law) {
        each_slot<Count>(
            slots, [&](int i) { weights[i] = sb_weight_of(&law, sb_odds_at(&law, values[i])); });
    }

    /* A bit for each slot. */
    __device__ __forceinline__ unsigned within(sb_place cut) const {
        unsigned chosen = 0;
        each_slot<Count>(slots, [&](int i) {
            chosen |= sb_is_within(cut, values[i], source.column(member, i)) ? 1U << i : 0;
        });
        return chosen;
    }

    __device__ __forceinline__ uint64_t team_weight(unsigned chosen) const {
        uint64_t own = 0;
        each_slot<Count>(slots, [&](int i) {
            if (chosen >> i & 1) {
                own += weights[i];
            }
        });
        return team_total(team, own);
    }

    /* The slots that may hold the cut, after halving the law's reach a few times. A round costs a
     * third of one in pick(), and only ties or an odd spread of values leave that much to do. */
    template <bool Weighted>
    __device__ __forceinline__ unsigned bracket(const sb_law &law, uint64_t need) const {
        sb_real high = SB_INFINITY, low = -SB_INFINITY;
        sb_real depth = 0, step = sb_min(law.reach, SB_LARGEST / 2);
#pragma unroll 1
        for (int parts = 32 * team; parts > 0; parts /= 2) {
            step /= 2;
            const sb_real level = law.peak - (depth + step);
            std::conditional_t<Weighted, uint64_t, unsigned> above = 0;
            each_slot<Count>(slots, [&](int i) {
                if (values[i] > level) {
                    above += Weighted ? weights[i] : 1;
                }
            });
            const bool reached = team_total(team, above) >= need;
            low = reached ? level : low;
            high = reached ? high : level;
            depth += reached ? 0 : step;
        }
        unsigned open = 0;
        each_slot<Count>(
            slots, [&](int i) { open |= values[i] > low && values[i] <= high ? 1U << i : 0; });
        return open;
    }

    /* Hoare's selection, with nothing moved: each round, a scattered pivot rules out the `open`
     * slots on one side of it. Returns `cut` if no open slot reaches the goal. */
    template <bool Weighted>
    __device__ __forceinline__ sb_place pick(unsigned open, uint64_t need, sb_place cut) const {
        constexpr unsigned SEATS = Count * SB_THREADS;
        for (unsigned salt = member + 1; any_nearby(team, open != 0); salt += SB_THREADS) {
            unsigned scatter = salt * 0x9E3779B9;
            scatter = (scatter ^ scatter >> 15) * 0x2C9277B5;
            const unsigned turn = scatter / SEATS % Count;
            const unsigned slot = (__ffs((open | open << Count) >> turn) - 1 + turn) % Count;
            const unsigned bid = (scatter | SEATS) / SEATS * SEATS + member * Count + slot;
            const unsigned best = team_largest(team, open ? bid : 0U);
            const sb_place pivot = source.place(best % SEATS / Count, best % Count);
            const unsigned ahead = within(pivot);
            const uint64_t reached =
                Weighted ? team_weight(ahead) : team_total(team, unsigned(__popc(ahead)));
            cut = best && reached >= need ? pivot : cut;
            open &= reached > need || (Weighted && reached == need) ? ahead
                    : reached < need                                ? ~ahead
                                                                    : 0;
            open &= best == bid ? ~(1U << slot) : ~0U;
        }
        return cut;
    }
};

} // namespace
