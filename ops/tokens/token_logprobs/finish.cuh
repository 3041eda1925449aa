/* What the CUDA kernels of token_logprobs share: the last steps of a row. */
#pragma once

#include "scores.h"

#include "../cuda/job.cuh"

namespace {

SB_DEVICE void add_class(sb_moments &sums, const sb_law &law, sb_real value, int column) {
    const sb_moments terms = sb_moments_of(&law, value, column);
    sums.weight += terms.weight;
    sums.depth += terms.depth;
}

SB_DEVICE sb_moments team_moments(int team, sb_moments own) {
    return {team_total(team, own.weight), team_total(team, own.depth)};
}

/* A token that is no class has the column -1. */
SB_DEVICE sb_place token_of(const token_job &job, uint64_t step) {
    row_places places;
    int64_t offsets[SLOTS];
    find_places(job, step, places, offsets);
    const int32_t token = sb_given_token(job.grid.operands, offsets, job.columns);
    return {places.values[max(token, 0)], token};
}

/* One thread does this for each step. `valid` says that the filters are. */
SB_DEVICE void finish_step(const token_job &job, uint64_t step, const sb_law &law, bool valid,
                           sb_place token, sb_moments total) {
    int64_t offsets[SLOTS];
    job.grid.locate(step, offsets);
    valid &= token.column >= 0;
    const bool good = valid && sb_is_good_peak(law.peak);
    total.depth = job.logprob ? total.depth : 0;
    const sb_token_score score =
        good ? sb_score_token(&law, token.column, token.value, total) : sb_bad_score();
    sb_write_score(job.grid.operands, offsets, &score);
    if (!good) {
        sb_tally bad;
        bad.add(offsets[SB_SLOT_INDEX], valid ? SB_CAUSE_PREDICTION : SB_CAUSE_ARGUMENT);
        sb_report_alone(job.status, bad);
    }
}

} // namespace
