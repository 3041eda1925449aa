/* The two sums of a reduced loss: of the losses, and of their shares of the denominator. Blocks
 * leave their own sums in the workspace. Where those are few, the grid's last block waits for them
 * and adds them, so that a small loss takes one launch. Elsewhere a second kernel does. */
#pragma once

#include "kernel/drivers/loss.h"

#include "pairwise.cuh"

enum { SB_LOSSES, SB_SHARES, SB_TOTALS };

struct sb_totals {
    /* A gradient needs the denominator first, so a pass of its own leaves it here. */
    struct header {
        double denominator;
        sb_divisor divisor;
    };

    static constexpr int LANE_SUMS = 8, MOST_AWAITED = 2 * LANE_SUMS * SB_WARP;

    bool wanted[SB_TOTALS];
    uint64_t count; /* of the blocks' sums */
    sb_reduced outputs;
    header known;
    header *workspace;
    bool has_header, nan_if_empty;
    sb_operand saved; /* a backward op's batch_stats */

    static size_t workspace_size(const sb_job *job, bool sums_shares, uint64_t count) {
        const bool needed = job->reduction != SB_REDUCE_NONE &&
                            (count > 1 || (sums_shares && sb_has_gradient(job)));
        const uint64_t seals = min(count, uint64_t{MOST_AWAITED});
        return needed ? sizeof(header) + SB_TOTALS * (count + seals) * sizeof(double) : 0;
    }

    static sb_totals of(const sb_job *job, bool sums_shares) {
        sb_totals totals{{job->reduction != SB_REDUCE_NONE, sums_shares}};
        totals.outputs = sb_reduced_of(job);
        const double plain = sb_plain_denominator(job);
        totals.known = {plain, sb_divisor_of(sb_has_gradient(job) ? plain : 1)};
        totals.workspace = static_cast<header *>(job->workspace);
        if (sb_is_backward(job)) {
            totals.saved = job->operands[sb_stats_slot(job, SB_OF_BATCH)];
        }
        return totals;
    }

    void start_with_denominator() {
        wanted[SB_LOSSES] = false;
    }

    void go_on_with_losses() {
        has_header = wanted[SB_LOSSES] = true;
        wanted[SB_SHARES] = false;
    }

    __host__ __device__ bool are_wanted() const {
        return wanted[SB_LOSSES] || wanted[SB_SHARES];
    }

    __host__ __device__ bool are_awaited() const {
        return are_wanted() && count > 1 && count <= MOST_AWAITED;
    }

    __device__ __forceinline__ sb_divisor divisor() const {
        return has_header   ? workspace->divisor
               : saved.data ? sb_saved_divisor(&saved)
                            : known.divisor;
    }

    /* One thread calls this for each number below `count`. */
    __device__ __forceinline__ void leave(uint64_t number, const double (&sums)[SB_TOTALS]) const {
        if (count == 1) {
            finish(sums[SB_LOSSES], sums[SB_SHARES]);
            return;
        }
        SB_UNROLL
        for (int total = 0; total < SB_TOTALS; total++) {
            if (wanted[total]) {
                const uint64_t bits = __double_as_longlong(sums[total]);
                words_of(total)[number] = bits;
                if (are_awaited()) {
                    words_of(SB_TOTALS + total)[number] = bits ^ SEAL;
                }
            }
        }
    }

    /* The first warp of every block must call this, once its block has left its sums. */
    __device__ __forceinline__ void close() const {
        if (blockIdx.x == gridDim.x - 1 && threadIdx.x < SB_WARP && are_awaited()) {
            await_sums();
        }
    }

    /* For the second kernel's one block. */
    __device__ __forceinline__ void add_sums() const {
        double sums[SB_TOTALS];
        SB_UNROLL
        for (int total = 0; total < SB_TOTALS; total++) {
            const double *left = reinterpret_cast<const double *>(workspace + 1) + total * count;
            sums[total] = wanted[total] ? sb_sum_array(left, count) : 0;
        }
        if (threadIdx.x == 0) {
            finish(sums[SB_LOSSES], sums[SB_SHARES]);
        }
    }

  private:
    /* A sum has arrived once its seal equals its bits XOR this. So the workspace needs no clearing
     * and the stores no fence. Seals are wiped after use, since the memory may serve again. */
    static constexpr uint64_t SEAL = 0xFFF5EA1ED9E3779B;

    __device__ __forceinline__ volatile uint64_t *words_of(int array) const {
        return reinterpret_cast<uint64_t *>(workspace + 1) + array * count;
    }

    __device__ __forceinline__ double await_lane_sums(int total, int first) const {
        volatile uint64_t *words = words_of(total) + first;
        volatile uint64_t *seals = words_of(SB_TOTALS + total) + first;
        const int left = static_cast<int>(count) - first;
        double sums[LANE_SUMS];
        for (uint64_t unsealed = 1; unsealed;) {
            unsealed = 0;
            SB_UNROLL
            for (int i = 0; i < LANE_SUMS; i++) {
                const uint64_t bits = i < left ? words[i] : 0, seal = i < left ? seals[i] : +SEAL;
                unsealed |= bits ^ seal ^ SEAL;
                sums[i] = __longlong_as_double(bits);
            }
        }
        for (int i = 0; i < min(left, LANE_SUMS); i++) {
            seals[i] = 0;
        }
        return sb_add_tree<LANE_SUMS>(sums);
    }

    __device__ __noinline__ void await_sums() const {
        double losses = 0, shares = 0;
#pragma unroll 1
        for (int total = 0; total < SB_TOTALS; total++) {
#pragma unroll 1
            for (int first = 0; wanted[total] && first < count; first += LANE_SUMS * SB_WARP) {
                double sum[] = {await_lane_sums(total, first + threadIdx.x * LANE_SUMS)};
                sb_team_sum(SB_WARP, sum);
                (total == SB_LOSSES ? losses : shares) += sum[0];
            }
        }
        if (threadIdx.x == 0) {
            finish(losses, shares);
        }
    }

    __device__ __noinline__ void finish(double losses, double shares) const {
        if (!wanted[SB_LOSSES]) {
            *workspace = {shares, sb_divisor_of(shares)};
            return;
        }
        if (!wanted[SB_SHARES]) {
            shares = has_header ? workspace->denominator : known.denominator;
        }
        sb_write_reduced(outputs, nan_if_empty && shares == 0 ? NAN : losses, shares);
    }
};

static __global__ void __launch_bounds__(SB_THREADS)
    sb_totals_kernel(const __grid_constant__ sb_totals totals) {
    totals.add_sums();
}

/* Follows a kernel that has left its sums, unless that gave an error. An empty loss needs no other
 * kernel. */
static int sb_launch_totals(int error, const sb_job *job, sb_totals &totals) {
    return error || !totals.are_wanted() || totals.count == 1 || totals.are_awaited()
               ? error
               : sb_launch(sb_totals_kernel, 1, job, totals);
}
