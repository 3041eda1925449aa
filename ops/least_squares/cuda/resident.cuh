/* Problems that a block can hold: each has a crew of threads, which takes all its steps. */
#pragma once

#include "held_steps.cuh"
#include "row_tiles.cuh"
#include "steps.cuh"

namespace {

constexpr int HELD = 4; /* rows of a strand in registers; a longer one passes through them */

SB_INLINE int threads_for(int crew) {
    return crew > SB_WARP ? crew : SB_WARP;
}

/* A block's shared memory has each crew's iterate, the table of sums, then the rows that
 * are kept. */
SB_INLINE int iterate_size(const linear_job &job) {
    return 3 * job.split.padded() + 4;
}

SB_INLINE int table_start(const linear_job &job) {
    return threads_for(job.crew) / job.crew * iterate_size(job);
}

SB_INLINE int kept_start(const linear_job &job) {
    return table_start(job) + line_offset(job.split, threads_for(job.crew) / job.plan.team);
}

/* What one thread keeps; odd, for the banks. */
SB_INLINE int kept_size(const linear_job &job) {
    return (job.depth + HELD - 1) / HELD * HELD * (4 * job.split.fours + 1) + 1;
}

/* Calls move(value, place) for what a thread keeps of some rows. */
template <class Move>
SB_DEVICE void move_kept(int fours, sb_real *kept, row_values<HELD> &rows, Move move) {
    SB_UNROLL
    for (int row = 0; row < HELD; row++) {
        move(rows.y[row], kept[row]);
    }
    for_each_four(fours, [&](int first) {
        SB_UNROLL
        for (int i = 0; i < HELD * 4; i++) {
            move(rows.x[i / 4][first + i % 4], kept[HELD * (1 + first) + i]);
        }
    });
}

SB_DEVICE void add_held_rows(row_split split, const row_values<HELD> &rows, const sb_real *theta,
                             strand_sums &sums) {
    sb_real predictions[HELD];
    predict(split, rows.x, theta, predictions);
    add_rows(split, rows, predictions, sums);
}

SB_DEVICE void add_resident_strand(const linear_job &job, const problem &one, const member &place,
                                   bool first_pass, const sb_real *theta, sb_real *kept,
                                   row_values<HELD> &rows, strand_sums &sums) {
    const bool keeps = DESCENDS && job.keeps_rows;
#pragma unroll 1
    for (int link = 0; link < job.depth; link += HELD, kept += HELD * (4 * job.split.fours + 1)) {
        if (keeps && !first_pass) {
            move_kept(job.split.fours, kept, rows, [](sb_real &value, sb_real &at) { value = at; });
        } else if (first_pass || job.depth > HELD) {
            load_rows(job, one, place, place.first_row + link * job.plan.strands, rows);
            if (keeps) {
                move_kept(job.split.fours, kept, rows,
                          [](sb_real &value, sb_real &at) { at = value; });
            }
        }
        add_held_rows(job.split, rows, theta, sums);
    }
}

/* A crew is the whole block, or lies within its only warp. This is a barrier for both. */
SB_DEVICE bool any_in_crew(int crew, bool value) {
    if (crew > SB_WARP) {
        return __syncthreads_or(value);
    }
    __syncwarp();
    const unsigned votes = __ballot_sync(SB_ALL_LANES, value) >> (threadIdx.x & -crew);
    return votes << (SB_WARP - crew) != 0;
}

/* A crew that has ended, or has no problem, goes through the motions with the rest of its warp.
 * A step is all latency, much of it in branches. So where each thread holds whole rows throughout,
 * a kernel knows their Fours, and loses most of those branches. For any other problem it is 0. */
template <int Fours>
__global__ void __launch_bounds__(SB_THREADS)
    resident_kernel(const __grid_constant__ linear_job job) {
    extern __shared__ __align__(16) sb_real memory[];
    const row_split split = Fours ? row_split{1, Fours} : job.split;
    const int crew = job.crew, rank = threadIdx.x % crew, crew_number = threadIdx.x / crew;
    const int columns = static_cast<int>(job.plan.columns);
    sb_real *own = memory + crew_number * iterate_size(job), *table = memory + table_start(job);
    sb_real *kept = memory + kept_start(job) + threadIdx.x * kept_size(job);
    iterate now = {own, own + job.split.padded(), own + 2 * job.split.padded()};

    const uint64_t index = uint64_t{blockIdx.x} * (blockDim.x / crew) + crew_number;
    bool running = index < job.grid.steps;
    const problem one(job, running ? index : 0);
    const member place(job.plan, rank, 0);
    setup rule;
    sb_findings found = {0, one.prepare_rule(job, rule)};
#pragma unroll 1
    for (int j = rank; j < 2 * job.split.padded(); j += crew) {
        own[j] = j < columns ? one.start_of(job, j) : 0;
    }
    __syncthreads();

    row_values<HELD> rows = {};
    if (Fours) {
        load_rows(job, one, place, place.first_row, rows);
    }
    sb_tally bad;
    const bool is_silent = !job.grid.operands[SB_SLOT_HISTORY].data;
    do {
        strand_sums sums;
        bool steep = false;
        if (Fours) {
            add_held_rows(split, rows, now.theta, sums);
        } else {
            add_resident_strand(job, one, place, found.step == 0, now.theta, kept, rows, sums);
        }
        add_strands(split, sums, crew, columns + SB_SQUARES, table, [&](int entry, sb_real total) {
            steep |= now.finish(job.plan, rule, entry, total);
        });
        const sb_real norm = norm_of(split.team, columns, rule, now.theta);
        found.steep = any_in_crew(crew, steep);
        now.find_loss(rule, norm, found);
        /* Most steps pass a single branch here. */
        if (running && !(is_silent && sb_goes_on(&rule, &found))) {
            const bool ends = !sb_goes_on(&rule, &found);
#pragma unroll 1
            for (int j = 0; DESCENDS && job.plan.narrow && ends && j < columns; j++) {
                found.overflows |= sb_overflows(&job.plan, now.theta[j]);
            }
            running = actor{rank, crew}.conclude(job, one, rule, found, now, bad);
        }
        now = {now.next_theta, now.theta, now.totals};
        found.step++;
        if constexpr (Fours > 0) {
            if (crew >= SB_WARP && __any_sync(SB_ALL_LANES, running)) {
                __syncthreads();
                if (columns > 4 * Fours - 2) {
                    take_held_steps<4 * Fours>(job, one, rule, rows, now.theta, table, found);
                } else {
                    take_held_steps<4 * Fours - 2>(job, one, rule, rows, now.theta, table, found);
                }
            }
        }
    } while (DESCENDS && __any_sync(SB_ALL_LANES, running));
    sb_report(job.status, bad);
}

auto resident_kernel_for(const linear_job &job) {
    /* Without a descent, these are all the general one. */
    const decltype(&resident_kernel<0>) kernels[] = {
        resident_kernel<0>, resident_kernel < DESCENDS ? 1 : 0 >,
        resident_kernel < DESCENDS ? 2 : 0 >, resident_kernel < DESCENDS ? 3 : 0 >,
        resident_kernel < DESCENDS ? 4 : 0 > };
    static_assert(SB_COUNT(kernels) == 1 + OWN / 4);
    return kernels[job.split.team == 1 && job.depth <= HELD ? job.split.fours : 0];
}

int launch_resident(const sb_job *job, linear_job &described) {
    constexpr int STATIC_SIZE = 1024; /* more than sb_team_sum takes */
    const int threads = threads_for(described.crew);
    const auto kernel = resident_kernel_for(described);
    int limit = 0;
    cudaError_t error =
        cudaDeviceGetAttribute(&limit, cudaDevAttrMaxSharedMemoryPerBlockOptin, job->device_id);
    limit -= STATIC_SIZE;
    error = error
                ? error
                : cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, limit);
    const size_t least = kept_start(described) * sizeof(sb_real);
    const size_t most = least + threads * kept_size(described) * sizeof(sb_real);
    described.keeps_rows = DESCENDS && described.depth > HELD && most <= static_cast<size_t>(limit);
    const uint64_t blocks = sb_divide_up(described.grid.steps, threads / described.crew);
    if (error || blocks > INT32_MAX) {
        return error ? error : cudaErrorInvalidConfiguration;
    }
    void *arguments[] = {&described};
    return cudaLaunchKernel(reinterpret_cast<void *>(kernel), dim3(static_cast<unsigned>(blocks)),
                            dim3(threads), arguments, described.keeps_rows ? most : least,
                            static_cast<cudaStream_t>(job->stream));
}

} // namespace
