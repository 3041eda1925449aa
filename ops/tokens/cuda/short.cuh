/* Short rows: a team of threads reads one into registers, once. */
#pragma once

#include "register_cut.cuh"

namespace {

constexpr int SHORT_ROW = PER_THREAD * SB_THREADS;

/* For a draw, a thread has adjacent columns. Probabilities are better stored by adjacent threads.
 */
template <bool Adjacent> struct short_row {
    strip values;
    int step; /* between members if their columns are adjacent, and else between slots */

    __device__ __forceinline__ int column(int member, int slot) const {
        return Adjacent ? member * step + slot : member + slot * step;
    }

    __device__ __forceinline__ sb_place place(int member, int slot) const {
        return {values[column(member, slot)], column(member, slot)};
    }
};

template <bool Adjacent> using short_columns = register_columns<PER_THREAD, short_row<Adjacent>>;

template <class Columns>
SB_DEVICE sb_place cut_short_row(Columns &own, const sb_law &law, bool good) {
    const bool counts = good && law.count > 0, weighs = good && sb_weighs(&law);
    sb_place cut = law.cut;
    if (any_nearby(own.team, counts)) {
        const unsigned open = own.template bracket<false>(law, law.count);
        cut = own.template pick<false>(counts ? open : 0, law.count, cut);
    }
    if (any_nearby(own.team, weighs)) {
        own.weigh(law);
        const unsigned kept = weighs ? own.within(cut) : 0;
        const uint64_t need = sb_share_goal(&law, own.team_weight(kept)).need;
        cut = own.template pick<true>(kept & own.template bracket<true>(law, need), need, cut);
    }
    return cut;
}

/* Returns the weight that the law keeps in this thread, and leaves its running sums. */
template <class Columns> SB_DEVICE uint64_t keep_weights(Columns &own, const sb_law &law) {
    uint64_t sum = 0;
    each_slot<PER_THREAD>(own.slots, [&](int i) {
        sum += kept_weight(law, own.values[i], own.source.column(own.member, i));
        own.weights[i] = sum;
    });
    return sum;
}

/* A thread's part of a short row, with the row's whole law. */
template <bool Adjacent> struct short_part {
    row_places places;
    sb_law law;
    short_columns<Adjacent> own;
    int first, count; /* of the thread's columns */
    bool valid, good; /* the arguments; those and the logits */
    bool reports;     /* one thread of a bad row does */

    /* Every thread has `slots` columns. */
    __device__ __forceinline__ short_part(const token_job &job, int slots) {
        const int team = job.team, team_bits = __ffs(team) - 1, member = threadIdx.x & (team - 1);
        const uint64_t row = sb_thread_number() >> team_bits;
        const bool present = row < job.grid.steps;
        valid = open_row(job, present ? row : 0, places, law);
        own = {{places.values, Adjacent ? slots : team}, team, member, slots};
        first = own.source.column(member, 0);
        const int left = present ? job.columns - first : 0;
        count = Adjacent ? min(left, slots) : (left + team - 1) >> team_bits;
        const strip columns = places.values.from(first, Adjacent ? 1 : team);
        if (!load_spaced<1>(columns, slots, count, own.values)) {
            load_values(columns, slots, count, own.values);
        }
        law.peak = team_largest(team, peak_of(own.values, slots));
        good = valid && sb_is_good_peak(law.peak);
        if (any_nearby(team, good && sb_has_quota(&law))) {
            law.cut = cut_short_row(own, law, good);
        }
        reports = present && member == 0 && !good;
    }
};

/* The columns of each thread, if a team shares them evenly. */
SB_DEVICE int even_slots(const token_job &job) {
    return ((job.columns - 1) >> (__ffs(job.team) - 1)) + 1;
}

/* A whole block finds a cut sooner by counting than by pivots. */
bool is_short(const token_job &job) {
    const bool cuts = job.varying || sb_has_quota(&job.law);
    return job.columns <= SHORT_ROW >> cuts;
}

/* A team of fewer than 8 threads takes `narrow` columns in each. */
int launch_short(void (*kernel)(token_job), const sb_job *job, token_job &described,
                 int narrow = PER_THREAD) {
    described.team = 1;
    while (described.team * (described.team >= 8 ? PER_THREAD : narrow) < described.columns) {
        described.team *= 2;
    }
    const uint64_t blocks = sb_divide_up(described.grid.steps, SB_THREADS / described.team);
    return sb_launch(kernel, blocks, job, described);
}

} // namespace
