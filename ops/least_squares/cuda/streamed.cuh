/* Problems that many blocks share. One cooperative launch takes all the steps, with barriers across
 * the grid between the parts of each. */
#pragma once

#include <cooperative_groups.h>

#include "by_columns.cuh"
#include "row_tiles.cuh"
#include "steps.cuh"

namespace {

constexpr int RADIX = 32; /* lines of sums that a thread adds at once */

struct progress {
    int64_t latest_step;   /* that the problem has reached */
    int64_t steep_step;    /* the latest that found a steep column */
    int64_t overflow_step; /* and one that overflows */
    sb_real first_loss, norm;
};

/* A problem's part of the workspace, at some step. */
struct problem_state {
    progress *so_far;
    iterate now;          /* its totals head a line of sums for each block */
    sb_real *predictions; /* only where x is read twice */

    __device__ __forceinline__ problem_state(const linear_job &job, uint64_t index, int64_t step)
        : so_far(reinterpret_cast<progress *>(job.workspace + index * job.problem_size)) {
        sb_real *thetas = reinterpret_cast<sb_real *>(so_far + 1);
        const int64_t columns = job.plan.columns;
        now = {thetas + (step & 1) * columns, thetas + (~step & 1) * columns, thetas + 2 * columns};
        predictions = now.totals + job.blocks * (columns + SB_SQUARES);
    }

    static int64_t size_for(const linear_job &job) {
        const int64_t reals = 2 * job.plan.columns + job.blocks * (job.plan.columns + SB_SQUARES) +
                              max(job.parts, job.slabs > 1 ? 1 : 0) * job.plan.rows;
        return sizeof(progress) + sb_divide_up(reals, 2) * 2 * sizeof(sb_real);
    }
};

/* Shares `count` tasks of each problem that has reached `step` among the blocks, and calls
 * work(one, state, task). */
template <class Work>
SB_DEVICE void for_each_task(const linear_job &job, int64_t step, uint64_t count, Work work) {
#pragma unroll 1
    for (uint64_t task = blockIdx.x; task < job.grid.steps * count; task += gridDim.x) {
        const uint64_t index = task < count ? 0 : task / count;
        const problem_state state(job, index, step);
        if (step == 0 || job.grid.steps == 1 || state.so_far->latest_step >= step) {
            work(problem(job, index), state, task - index * count);
        }
    }
}

/* The tasks that give a thread to each entry of a line of sums. */
SB_INLINE uint64_t line_tasks(const linear_job &job) {
    return sb_divide_up(job.plan.columns + SB_SQUARES, SB_THREADS);
}

SB_DEVICE void begin_problem(const linear_job &job, const problem &one, const problem_state &state,
                             int64_t column) {
    if (column < job.plan.columns) {
        state.now.theta[column] = one.start_of(job, column);
    }
    if (column == 0) {
        *state.so_far = {0, -1, -1};
        *job.latest_step = 0;
    }
}

/* Every thread of the block must call this. */
template <class Read>
SB_DEVICE void stage_theta(const linear_job &job, sb_real *memory, Read read) {
    __syncthreads();
#pragma unroll 4
    for (int j = threadIdx.x; j < job.split.padded(); j += SB_THREADS) {
        memory[j] = j < job.plan.columns ? read(j) : 0;
    }
    __syncthreads();
}

/* No block can hold rows longer than a slab, so those are read twice. */
SB_DEVICE void predict_long_rows(const linear_job &job, const problem &one,
                                 const problem_state &state, int64_t first) {
    sb_real predictions[ROWS];
    predict_share(job, window_at(job, one, member(job.plan, 0, 0), first), threadIdx.x,
                  state.now.theta, predictions);
    sb_team_sum(SB_MAX_TEAM, predictions);
    SB_UNROLL
    for (int row = 0; row < ROWS; row++) {
        if (threadIdx.x == 0 && first + row < job.plan.rows) {
            state.predictions[first + row] = predictions[row];
        }
    }
}

template <bool LongRows>
SB_DEVICE strand_sums add_strand(const linear_job &job, const problem &one, const member &place,
                                 const sb_real *theta, const sb_real *known_predictions) {
    const sb_linear &plan = job.plan;
    sb_real predictions[ROWS];
    strand_sums sums;
#pragma unroll 1
    for (int link = 0; link < job.depth; link += ROWS) {
        const int64_t first = place.first_row + link * plan.strands;
        row_values<ROWS> rows;
        load_rows(job, one, place, first, rows);
        if (LongRows) {
            SB_UNROLL
            for (int row = 0; row < ROWS; row++) {
                predictions[row] = first + row < plan.rows ? known_predictions[first + row] : 0;
            }
        } else {
            predict(job.split, rows.x, theta, predictions);
        }
        add_rows(job.split, rows, predictions, sums);
    }
    return sums;
}

/* The first pass takes theta from its argument, and so need not wait for begin_problem. */
template <bool LongRows>
SB_DEVICE void add_block(const linear_job &job, const problem &one, const problem_state &state,
                         int64_t step, uint64_t task, sb_real *memory) {
    const sb_linear &plan = job.plan;
    /* The cache still holds the long rows that were predicted last. */
    const int64_t block = LongRows ? job.blocks - 1 - task / job.slabs : task;
    const int64_t slab = LongRows ? task % job.slabs : 0;
    if (!LongRows) {
        stage_theta(job, memory, [&](int64_t j) {
            return step == 0 ? one.start_of(job, j) : state.now.theta[j];
        });
    }
    const member place(plan, block * SB_THREADS + threadIdx.x, slab);
    const strand_sums sums = add_strand<LongRows>(job, one, place, memory, state.predictions);
    const int entries =
        static_cast<int>(min(plan.columns - slab * SLAB, int64_t{SLAB})) + SB_SQUARES;
    sb_real *line = state.now.totals + block * (plan.columns + SB_SQUARES) + slab * SLAB;
    __syncthreads();
    add_strands(job.split, sums, SB_THREADS, entries, memory, [&](int entry, sb_real total) {
        if (slab == 0 || entry >= SB_SQUARES) {
            line[entry] = total;
        }
    });
}

SB_DEVICE void sync_grid() {
    cooperative_groups::this_grid().sync();
}

/* One level of the tree over the blocks' lines, where a node takes the place of its first line. */
struct level {
    uint64_t lines, pitch;

    __device__ __forceinline__ uint64_t nodes() const {
        return sb_divide_up(lines, RADIX);
    }

    __device__ __forceinline__ sb_real add(const sb_real *at, uint64_t node) const {
        return tree_at<RADIX>(at, pitch,
                              static_cast<int>(min(lines - node * RADIX, uint64_t{RADIX})));
    }
};

/* Returns the first level that has one node. */
SB_DEVICE level add_lines(const linear_job &job, int64_t step) {
    const uint64_t entries = job.plan.columns + SB_SQUARES;
    level below = {static_cast<uint64_t>(job.blocks), entries};
    for (; below.nodes() > 1; below = {below.nodes(), below.pitch * RADIX}) {
        const auto add_node = [&](const problem &, const problem_state &state, uint64_t task) {
            const uint64_t thread = task * SB_THREADS + threadIdx.x, node = thread / entries;
            sb_real *at = state.now.totals + node * RADIX * below.pitch + thread % entries;
            if (node < below.nodes()) {
                *at = below.add(at, node);
            }
        };
        for_each_task(job, step, sb_divide_up(below.nodes() * entries, SB_THREADS), add_node);
        sync_grid();
    }
    return below;
}

SB_DEVICE void review_entry(const linear_job &job, const problem &one, const problem_state &state,
                            level last, int64_t step, int64_t entry) {
    setup rule;
    one.prepare_rule(job, rule);
    if (entry < job.plan.columns + SB_SQUARES &&
        state.now.finish(job.plan, rule, entry, last.add(state.now.totals + entry, 0))) {
        state.so_far->steep_step = step;
    }
    if (entry < job.plan.columns && sb_overflows(&job.plan, state.now.theta[entry])) {
        state.so_far->overflow_step = step;
    }
    const sb_real norm =
        entry < SB_THREADS ? norm_of(job.plan.team, job.plan.columns, rule, state.now.theta) : 0;
    if (entry == 0) {
        state.so_far->norm = norm;
    }
}

SB_DEVICE void take_step(const linear_job &job, const problem &one, const problem_state &state,
                         int64_t step, actor self, sb_tally &bad) {
    const progress so_far = *state.so_far;
    setup rule;
    sb_findings found = {step, one.prepare_rule(job, rule), so_far.steep_step == step,
                         so_far.first_loss};
    state.now.find_loss(rule, so_far.norm, found);
    found.overflows = so_far.overflow_step == step;
    if (self.conclude(job, one, rule, found, state.now, bad) && self.rank == 0) {
        state.so_far->first_loss = found.first_loss;
        state.so_far->latest_step = *job.latest_step = step + 1;
    }
}

SB_DEVICE void take_pass_by_columns(const linear_job &job, int64_t step) {
    __shared__ turned_rows of_warps[SB_WARPS];
    const int warp = threadIdx.x / SB_WARP;
    sync_grid();
    for_each_task(job, step, sb_divide_up(job.plan.rows, DOWN_ROWS) * job.parts,
                  [&](const problem &one, const problem_state &state, uint64_t task) {
                      predict_down(job, one, state.now.theta, task,
                                   reinterpret_cast<sb_real *>(of_warps), state.predictions);
                  });
    sync_grid();
    const auto add_tiles = [&](const problem &one, const problem_state &state, uint64_t task) {
        const uint64_t own = task * SB_WARPS + warp;
        const int64_t block = own % job.blocks, tile = own / job.blocks;
        if (tile < turned_tiles(job)) {
            add_turned(job, one, state.predictions, block, tile, of_warps[warp],
                       state.now.totals + block * (job.plan.columns + SB_SQUARES));
        }
    };
    for_each_task(job, step, sb_divide_up(job.blocks * turned_tiles(job), SB_WARPS), add_tiles);
    sync_grid();
}

template <bool LongRows> SB_DEVICE void take_pass(const linear_job &job, int64_t step) {
    __shared__ __align__(16) sb_real memory[MAX_SUMS];
    if (LongRows) {
        sync_grid();
        for_each_task(job, step, sb_divide_up(job.plan.rows, ROWS),
                      [&](const problem &one, const problem_state &state, uint64_t task) {
                          predict_long_rows(job, one, state, task * ROWS);
                      });
        sync_grid();
    }
    for_each_task(job, step, job.blocks * job.slabs,
                  [&](const problem &one, const problem_state &state, uint64_t task) {
                      add_block<LongRows>(job, one, state, step, task, memory);
                  });
    sync_grid();
}

template <void TakePass(const linear_job &, int64_t)>
__global__ void __launch_bounds__(SB_THREADS, SB_BY_WIDTH(2, 1))
    streamed_kernel(const __grid_constant__ linear_job job) {
    const int64_t tasks = line_tasks(job);
    const auto for_each_entry = [&](int64_t step, auto work) {
        for_each_task(job, step, tasks,
                      [&](const problem &one, const problem_state &state, int64_t task) {
                          work(one, state, task * SB_THREADS + threadIdx.x);
                      });
    };
    for_each_entry(0, [&](const problem &one, const problem_state &state, int64_t entry) {
        begin_problem(job, one, state, entry);
    });
    for (int64_t step = 0; step == 0 || (DESCENDS && *job.latest_step == step); step++) {
        TakePass(job, step);
        const level last = add_lines(job, step);
        for_each_entry(step, [&](const problem &one, const problem_state &state, int64_t entry) {
            review_entry(job, one, state, last, step, entry);
        });
        tasks > 1 ? sync_grid() : __syncthreads(); /* a lone task stays with its block */
        sb_tally bad;
        for_each_entry(step, [&](const problem &one, const problem_state &state, int64_t entry) {
            take_step(job, one, state, step, {entry, tasks * SB_THREADS}, bad);
        });
        sb_report(job.status, bad);
        if (DESCENDS) {
            sync_grid();
        }
    }
}

int launch_streamed(const sb_job *job, linear_job &described) {
    const auto kernel = described.parts       ? streamed_kernel<take_pass_by_columns>
                        : described.slabs > 1 ? streamed_kernel<take_pass<true>>
                                              : streamed_kernel<take_pass<false>>;
    int processors = 0, resident = 0;
    cudaError_t error =
        cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, job->device_id);
    error = error ? error
                  : cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, kernel, SB_THREADS, 0);
    if (error || resident == 0) {
        return error ? error : cudaErrorLaunchOutOfResources;
    }
    /* As few blocks as take the tasks in the same number of turns. */
    const uint64_t tasks = described.grid.steps * described.blocks *
                           (described.parts ? turned_tiles(described) : described.slabs);
    const uint64_t blocks = sb_divide_up(tasks, sb_divide_up(tasks, processors * resident));
    described.latest_step = static_cast<int64_t *>(job->workspace);
    described.workspace = reinterpret_cast<char *>(described.latest_step + 1);
    void *arguments[] = {&described};
    return cudaLaunchCooperativeKernel(reinterpret_cast<void *>(kernel),
                                       dim3(static_cast<unsigned>(blocks)), dim3(SB_THREADS),
                                       arguments, 0, static_cast<cudaStream_t>(job->stream));
}

} // namespace
