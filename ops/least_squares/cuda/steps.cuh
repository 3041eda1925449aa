/* From the sums of a pass to the next theta, or to the results. */
#pragma once

#include "row_tiles.cuh"

namespace {

/* Adds the first `count` of `Count` values that lie `pitch` apart. */
template <int Count, class Index>
SB_DEVICE sb_real tree_at(const sb_real *at, Index pitch, int count) {
    sb_real values[Count];
    SB_UNROLL
    for (int i = 0; i < Count; i++, at += pitch) {
        values[i] = i < count ? *at : 0;
    }
    return sb_add_tree<Count>(values);
}

/* A block's table, in shared memory, has a line for each team: the squares, then the slab's
 * columns. A thread adds a run of lines, and runs start in different banks. */
constexpr int RUN = 16;

SB_INLINE int line_offset(row_split split, unsigned line) {
    return static_cast<int>(line * split.pitch() + line / RUN);
}

SB_DEVICE void store_sums(row_split split, const strand_sums &sums, sb_real *table) {
    const int team = split.team, rank = threadIdx.x & (team - 1);
    sb_real *line = table + line_offset(split, threadIdx.x >> (__ffs(team) - 1));
    SB_UNROLL
    for (int i = 0; i < SB_SQUARES && rank == 0; i++) {
        line[i] = sums.squares[i];
    }
    for_each_four(split.fours, [&](int first) {
        SB_UNROLL
        for (int own = first; own < first + 4; own++) {
            line[SB_SQUARES + 4 * rank + column_of(team, own)] = sums.columns[own];
        }
    });
}

/* Adds up the strands of each crew, and calls take(entry, total) on one of its threads for each
 * entry of a line. Every thread of the block must call this. */
template <class Take>
SB_DEVICE void add_strands(row_split split, const strand_sums &sums, int crew, int entries,
                           sb_real *table, Take take) {
    store_sums(split, sums, table);
    const int team_bits = __ffs(split.team) - 1, lines = crew >> team_bits;
    const int runs = max(lines / RUN, 1), run_bits = __ffs(runs) - 1;
    const int rank = threadIdx.x & (crew - 1), run = rank & (runs - 1);
    table += line_offset(split, ((threadIdx.x - rank) >> team_bits) + run * RUN);
    __syncthreads();
#pragma unroll 1
    for (int first = 0; first < entries; first += crew >> run_bits) {
        const int entry = first + (rank >> run_bits);
        const sb_real *at = table + min(entry, entries - 1);
        sb_real total = lines >= RUN ? tree_at<RUN>(at, split.pitch(), RUN)
                                     : tree_at<RUN / 2>(at, split.pitch(), lines);
        SB_UNROLL
        for (int distance = 1; distance < SB_THREADS / RUN && distance < runs; distance *= 2) {
            total += __shfl_xor_sync(SB_ALL_LANES, total, distance);
        }
        if (run == 0 && entry < entries) {
            take(entry, total);
        }
    }
}

/* Every thread of the block must call this, and crews may differ only within a warp. */
SB_DEVICE sb_real norm_of(int team, int64_t columns, const setup &rule, const sb_real *theta) {
    sb_real sum[] = {0};
    if (DESCENDS && __any_sync(SB_ALL_LANES, needs_norm(&rule))) {
#pragma unroll 4
        for (int64_t j = threadIdx.x & (team - 1); j < columns; j += team) {
            sum[0] = sb_fma(theta[j], theta[j], sum[0]);
        }
        sb_team_sum(team, sum);
    }
    return needs_norm(&rule) ? sum[0] : 0;
}

/* A problem's vectors, wherever they lie. */
struct iterate {
    sb_real *theta, *next_theta;
    sb_real *totals; /* the mean of r^2, the sum of y^2, then the gradient */

    /* Takes an entry's sum over all rows, and returns whether it is a steep column. The next theta
     * is made at once, whether or not the verdict will want it. */
    template <class Index>
    __device__ __forceinline__ bool finish(const sb_linear &plan, const setup &rule, Index entry,
                                           sb_real sum) const {
        const bool is_column = entry >= SB_SQUARES;
        const sb_real position = is_column ? theta[entry - SB_SQUARES] : 0;
        const sb_real mean = sb_mean_of(&plan, sum), gradient = gradient_of(&rule, mean, position);
        totals[entry] = is_column ? gradient : entry == 0 ? mean : sum;
        if (DESCENDS && is_column) {
            next_theta[entry - SB_SQUARES] = advance(&rule, position, gradient);
        }
        return is_column && is_steep(&rule, gradient);
    }

    __device__ __forceinline__ void find_loss(const setup &rule, sb_real norm,
                                              sb_findings &found) const {
        found.loss = loss_of(&rule, totals[0], norm);
        found.first_loss = found.step == 0 ? found.loss : found.first_loss;
        found.y_squares = totals[1];
    }
};

/* One of the threads that act on a problem's verdict. */
struct actor {
    int64_t rank, count;

    __device__ __forceinline__ void write_history(const linear_job &job, const problem &one,
                                                  const setup &rule, const sb_findings &found,
                                                  sb_verdict verdict) const {
        const sb_operand *history = &job.grid.operands[SB_SLOT_HISTORY];
        const sb_entries entries = sb_history_entries(&rule, verdict, found.step);
#pragma unroll 1
        for (int64_t at = entries.begin + rank; at < entries.end; at += count) {
            sb_write_unless_bad(history,
                                one.offsets[SB_SLOT_HISTORY] + at * job.plan.history_stride,
                                verdict, found.loss);
        }
    }

    /* Returns whether the problem goes on. */
    __device__ __forceinline__ bool conclude(const linear_job &job, const problem &one,
                                             const setup &rule, const sb_findings &found,
                                             const iterate &now, sb_tally &bad) const {
        const sb_linear &plan = job.plan;
        const sb_verdict verdict = sb_verdict_on(&plan, &rule, &found);
        if (DESCENDS && job.grid.operands[SB_SLOT_HISTORY].data) {
            write_history(job, one, rule, found, verdict);
        }
        if (verdict == SB_GOES_ON) {
            return true;
        }
#pragma unroll 1
        for (int64_t j = rank; j < plan.columns; j += count) {
            sb_write_unless_bad(&job.grid.operands[SB_SLOT_OUTPUT],
                                one.offsets[SB_SLOT_OUTPUT] + j * plan.result_stride, verdict,
                                result_of(now.theta[j], now.totals[SB_SQUARES + j]));
        }
        if (verdict == SB_ENDS_BADLY && rank == 0) {
            bad.add(one.offsets[SB_SLOT_INDEX], sb_cause_in(&found));
        }
        return false;
    }
};

} // namespace
