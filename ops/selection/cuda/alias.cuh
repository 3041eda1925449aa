/* The alias driver on CUDA. Each total takes a launch, and the running sums a scan; but one block
 * does all of that for a few weights. */
#pragma once

#include "../alias.h"
#include "../alias_job.h"
#include "cuda/scan.cuh"
#include "cuda/status.cuh"
#include "cuda/teams.cuh"
#include "keys.cuh"

SB_DEVICE sb_balance operator+(sb_balance a, sb_balance b) {
    return {a.deficit + b.deficit, a.excess + b.excess};
}

SB_DEVICE sb_balance operator-(sb_balance a, sb_balance b) {
    return {a.deficit - b.deficit, a.excess - b.excess};
}

namespace {

constexpr size_t SUMS_SCRATCH = SB_SCAN_WORKSPACE<sb_balance>;
constexpr int FEW_WEIGHTS = 2048, TOTAL_BLOCKS = 1024;
enum { LARGEST, ROUGH, MASS, TOTALS };

struct balances {
    using Value = sb_balance;
    sb_weights weights;
    sb_weight_sums sums;

    __device__ Value term(uint64_t i) const {
        const capacities columns = capacities_of(sums.totals, sums.n);
        const scale by = scale_of(fine_power(sums.totals, sums.n));
        return balance_of(mass_of(sb_weight_at(&weights, i), by), capacity_of(&columns, i));
    }
    __device__ void emit(uint64_t i, Value before, Value own) const {
        sums.running[i] = before + own;
    }
};

struct total_job {
    balances of;
    int total;
};

/* Adds this block's share. */
SB_DEVICE void add_to_total(const balances &of, int total) {
    sb_weight_totals *totals = of.sums.totals;
    const int64_t n = of.sums.n;
    const scale by = scale_of(total == LARGEST ? 0
                              : total == ROUGH ? rough_power(totals, n)
                                               : fine_power(totals, n));
    const auto combine = [=](unsigned long long a, unsigned long long b) {
        return total == LARGEST ? max(a, b) : a + b;
    };
    unsigned long long own[] = {0};
    for (int64_t i = sb_thread_number(); i < n; i += gridDim.x * SB_THREADS) {
        const double weight = sb_weight_at(&of.weights, i);
        own[0] = combine(own[0], total == LARGEST ? size_of_weight(weight) : mass_of(weight, by));
    }
    sb_team_reduce(SB_THREADS, own, combine);
    if (threadIdx.x == 0 && total == LARGEST) {
        atomicMax(reinterpret_cast<unsigned long long *>(&totals->largest), own[0]);
    } else if (threadIdx.x == 0) {
        atomicAdd(
            reinterpret_cast<unsigned long long *>(total == ROUGH ? &totals->rough : &totals->mass),
            own[0]);
    }
}

__global__ void __launch_bounds__(SB_THREADS) total_kernel(const __grid_constant__ total_job job) {
    add_to_total(job.of, job.total);
}

__global__ void __launch_bounds__(SB_THREADS)
    few_weights_kernel(const __grid_constant__ balances of) {
    if (threadIdx.x == 0) {
        *of.sums.totals = {};
    }
#pragma unroll 1
    for (int total = LARGEST; total < TOTALS; total++) {
        add_to_total(of, total);
        __threadfence();
        __syncthreads();
    }
    sb_scan_span(of, 0, of.sums.n, sb_balance{});
}

int sb_sum_weights(const sb_job *job, const sb_weights *weights, const sb_weight_sums *sums,
                   sb_runner) {
    total_job described = {{*weights, *sums}, LARGEST};
    if (sums->n <= FEW_WEIGHTS) {
        return sb_launch(few_weights_kernel, 1, job, described.of);
    }
    const uint64_t blocks = sb_lesser(sb_divide_up(sums->n, 4 * SB_THREADS), TOTAL_BLOCKS);
    int error = sb_fill_bytes(job, sums->totals, 0, sizeof *sums->totals);
    for (; !error && described.total < TOTALS; described.total++) {
        error = sb_launch(total_kernel, blocks, job, described);
    }
    return error ? error : sb_scan(job, described.of, sums->n, sums->running + sums->n);
}

struct column_job {
    sb_table_job table;
    sb_status status;
};

__global__ void __launch_bounds__(SB_THREADS)
    column_kernel(const __grid_constant__ column_job job) {
    const sb_table_job &table = job.table;
    const int64_t i = sb_thread_number();
    if (i >= table.sums.n) {
        return;
    }
    const bool valid = can_draw_from(table.sums.totals);
    const capacities columns = capacities_of(table.sums.totals, table.sums.n);
    searches found = new_searches();
    sb_write_word(table.columns, i, valid ? column_of(&table.sums, &columns, i, &found) : BAD_WORD);
    if (table.copy.data) {
        sb_write_word(table.copy, i,
                      valid ? size_of_weight(sb_weight_at(&table.weights, i)) : BAD_WORD);
        if (!valid && i == 0) {
            sb_tally bad;
            bad.add(0);
            sb_report_alone(job.status, bad);
        }
    }
}

int sb_write_table(const sb_job *job, const sb_table_job *table, sb_runner) {
    column_job described = {*table, sb_status::of(job)};
    return sb_launch(column_kernel, sb_divide_up(table->sums.n, SB_THREADS), job, described);
}

} // namespace
