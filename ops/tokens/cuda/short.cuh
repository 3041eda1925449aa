/* Short rows: a team of threads reads one into registers, once. */
#pragma once

namespace {

constexpr int SHORT_ROW = HELD * SB_THREADS;

/* A draw adds in index order, so a thread has adjacent columns. Shares are better stored by
 * adjacent threads. */
struct short_row {
    strip values;
    int member_step, slot_step;

    __device__ __forceinline__ int column(int member, int slot) const {
        return SB_DRAWS ? member * member_step + slot : member + slot * slot_step;
    }

    __device__ __forceinline__ sb_place place(int member, int slot) const {
        return {values[column(member, slot)], column(member, slot)};
    }
};

using short_hand = hand<HELD, short_row>;

SB_DEVICE sb_place cut_short_row(short_hand &own, const sb_law &law, bool good) {
    const bool counts = good && law.count > 0, weighs = good && sb_weighs(&law);
    sb_place cut = law.cut;
    if (any_nearby(own.team, counts)) {
        const unsigned open = own.bracket<false>(law, law.count);
        cut = own.pick<false>(counts ? open : 0, law.count, cut);
    }
    if (any_nearby(own.team, weighs)) {
        own.weigh(law);
        const unsigned kept = weighs ? own.within(cut) : 0;
        const uint64_t need = sb_share_goal(&law, own.team_weight(kept)).need;
        cut = own.pick<true>(kept & own.bracket<true>(law, need), need, cut);
    }
    return cut;
}

/* Returns the weight that the law keeps in this thread, and leaves its running sums. */
SB_DEVICE uint64_t keep_weights(short_hand &own, const sb_law &law) {
    uint64_t sum = 0;
    each_slot<HELD>(own.slots, [&](int i) {
        sum += kept_weight(law, own.values[i], own.source.column(own.member, i));
        own.weights[i] = sum;
    });
    return sum;
}

#if SB_DRAWS
/* The sum over the members before this one. */
SB_DEVICE uint64_t team_scan(int team, int member, uint64_t own, uint64_t &total) {
    const uint64_t before = team > SB_WARP ? sb_block_scan(own, total)
                            : team > 1     ? sb_warp_scan(own, total)
                                           : 0;
    uint64_t sums[] = {own, member == 0 ? before : 0};
    sb_team_sum(team, sums);
    total = sums[0];
    return before - sums[1];
}

SB_DEVICE void draw_short_row(const select_job &job, const row_places &places, short_hand &own,
                              sb_law law, bool good, bool reports) {
    const uint64_t sum = keep_weights(own, law);
    uint64_t total;
    const uint64_t before = team_scan(own.team, own.member, sum, total);
    const uint64_t target = target_of(job, places, total) - before;
    int column = own.source.column(own.member, 0);
    each_slot<HELD>(own.slots, [&](int i) { column += own.weights[i] <= target; });
    if (rescores(job, law)) {
        total = team_total(own.team, keep_weights(own, law));
    }
    if (good ? target < sum : reports) {
        write_draw(job, places, law, good ? column : -1, total);
    }
}
#endif

__global__ void __launch_bounds__(SB_THREADS, 3)
    short_kernel(const __grid_constant__ select_job job) {
    const int team = job.team, team_bits = __ffs(team) - 1, member = threadIdx.x & (team - 1);
    const uint64_t row = (uint64_t{blockIdx.x} * SB_THREADS + threadIdx.x) >> team_bits;
    const bool present = row < job.grid.steps;
    row_places places;
    sb_law law;
    bool good = open_row(job, present ? row : 0, places, law);

    const int slots = ((job.columns - 1) >> team_bits) + 1, step = SB_DRAWS ? 1 : team;
    short_hand own = {{places.values, slots, team}, team, member, slots};
    const int first = own.source.column(member, 0), left = present ? job.columns - first : 0;
    const int count = SB_DRAWS ? min(left, slots) : (left + team - 1) >> team_bits;
    const strip columns = places.values.from(first, step);
    if (!load_spaced<1>(columns, slots, count, own.values)) {
        load_held(columns, slots, count, own.values);
    }
    law.peak = team_largest(team, peak_of(own.values, slots));
    good &= sb_is_good_peak(law.peak);
    if (any_nearby(team, good && sb_has_quota(&law))) {
        law.cut = cut_short_row(own, law, good);
    }
    const bool reports = present && member == 0 && !good;
#if SB_DRAWS
    draw_short_row(job, places, own, law, good, reports);
#else
    const uint64_t total = team_total(team, keep_weights(own, law));
    write_shares(places.output, law, good ? total : 0, first, step, count, own.values);
#endif
    report_if(reports, job, places);
}

int launch_short(const sb_job *job, select_job &described) {
    described.team = 1;
    /* Narrow teams would store shares in parts of sectors. */
    while (described.team * (SB_DRAWS || described.team >= 8 ? HELD : 4) < described.columns) {
        described.team *= 2;
    }
    const uint64_t blocks = sb_divide_up(described.grid.steps, SB_THREADS / described.team);
    return sb_launch(short_kernel, blocks, job, described);
}

} // namespace
