/* The sums of logprobs.h, over a thread's classes and over a team's. */
#pragma once

#include "../logprobs.h"
#include "job.cuh"

namespace {

SB_DEVICE void add_class(sb_moments &sums, const sb_law &law, sb_real value, int column) {
    const sb_moments terms = sb_moments_of(&law, value, column);
    sums.weight += terms.weight;
    sums.depth += terms.depth;
}

SB_DEVICE sb_moments team_moments(int team, sb_moments own) {
    return {team_total(team, own.weight), team_total(team, own.depth)};
}

} // namespace
