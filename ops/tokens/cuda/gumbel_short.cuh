/* Gumbel-max on short rows, where few groups could be ruled out. */
#pragma once

#include "gumbel_teams.cuh"
#include "short.cuh"

namespace {

/* A thread's columns lie in one group, and it scores them all. */
__global__ void __launch_bounds__(SB_THREADS, 3)
    short_kernel(const __grid_constant__ token_job job) {
    short_part<true> part(job, min(job.columns, PER_THREAD));
    auto &own = part.own;
    const sb_law &law = part.law;
    uint64_t total = 0;
    if (job.logprob) {
        const sb_law weighed = job.logprob == SB_RAW_LOGPROB ? sb_raw_law(&law) : law;
        total = team_total(own.team, keep_weights(own, weighed));
    }
    if (job.varying || sb_has_quota(&law) || sb_has_min_p(&law)) {
        each_slot<PER_THREAD>(own.slots, [&](int i) {
            own.values[i] =
                is_kept(law, own.values[i], part.first + i) ? own.values[i] : -SB_INFINITY;
        });
    }
    const sb_draw draw = draw_at(job, part.places, law);
    const int first = part.first & -PER_THREAD, index = first / SB_GROUP;
    const sb_group group =
        sb_group_of(draw.key, index, sb_word_at(draw.key, SB_GROUP_WORDS, index));
    sb_real scores[PER_THREAD], top = -SB_INFINITY;
    unsigned near = 0;
    sb_key words;
    each_slot<PER_THREAD>(own.slots, [&](int i) {
        if (i % PACK == 0) {
            words = sb_block_at(draw.key, SB_CLASS_WORDS, (first + i) / PACK);
        }
        const int32_t word = words.words[i % PACK];
        const sb_real noise = sb_rough_noise(group, first + i, sb_rough_exponential(word));
        scores[i] = sb_rough_score(&draw, law.peak, own.values[i], noise);
        /* Its exact score will decide. */
        if (sb_is_extreme(word) && own.values[i] > -SB_INFINITY) {
            scores[i] = -SB_INFINITY;
            near |= 1U << i;
        }
        top = max(top, scores[i]);
    });
    const sb_real floor = max(team_largest(own.team, top) - draw.slack, sb_const(SB_LEAST_NOISE));
    each_slot<PER_THREAD>(own.slots, [&](int i) { near |= scores[i] >= floor ? 1U << i : 0; });
    const int token = find_winner(own.team, draw, part.good ? near : 0,
                                  [&](int slot) { return own.source.place(own.member, slot); });
    if (token >= 0 || part.reports) {
        write_token(job, part.places, law, token, total);
    }
    report_if(part.reports, job, part.places);
}

} // namespace
