/* A pass of a sum on CUDA. A thread adds up a run of neighbouring terms, and a team of a block's
 * threads adds up a group. Dense rows and columns have kernels of their own. */
#pragma once

#include "../sum_pass.h"
#include "column_sums.cuh"
#include "cuda/packs.cuh"
#include "cuda/teams.cuh"
#include "line_sums.cuh"

typedef void *sb_runner;

namespace {

constexpr int MOST_RUNS = 4;

struct sum_job {
    sb_sum_pass pass;
    int runs;       /* of a thread: 1 or MOST_RUNS */
    int team_bits;  /* a team has 2^team_bits threads */
    bool across;    /* neighbouring threads read for neighbouring outputs */
    bool has_packs; /* neighbouring terms are adjacent, in a type that has packs */
    uint32_t tiles; /* the blocks that share a group's outputs */
};

/* `Type` is a constant, so that all loads of a run are in flight together. */
template <sb_type Type>
SB_DEVICE sb_real add_run(const sum_job &job, const char *from, int64_t first) {
    const sb_space &space = job.pass.terms;
    const int count = static_cast<int>(min(space.count - first, int64_t{RUN}));
    const int64_t stride = sb_last_strides(&space).from;
    const auto read = [](const char *at) { return static_cast<sb_real>(sb_read_double(Type, at)); };
    int64_t left = 0;
    const char *at = from + sb_locate(&space, first, &left).from;
    sb_real terms[RUN];
    if (job.has_packs && left >= RUN &&
        reinterpret_cast<uintptr_t>(at) % (SB_PER_BLOCK * sb_packed_size(Type)) == 0) {
        SB_UNROLL
        for (int i = 0; i < RUN; i += SB_PER_BLOCK) {
            sb_load_pack(Type, at + i * sb_packed_size(Type), terms + i);
        }
    } else if (left >= count) {
        SB_UNROLL
        for (int i = 0; i < RUN; i++) {
            terms[i] = i < count ? read(at + i * stride) : 0;
        }
    } else {
        /* The run leaves the last axis. Shifting keeps the terms in registers. */
#pragma unroll 1
        for (int i = 0; i < RUN; i++, left--, at += stride) {
            at = left == 0 && i < count ? from + sb_locate(&space, first + i, &left).from : at;
            SB_UNROLL
            for (int earlier = 0; earlier < RUN - 1; earlier++) {
                terms[earlier] = terms[earlier + 1];
            }
            terms[RUN - 1] = i < count ? read(at) : 0;
        }
    }
    return sb_add_tree<RUN>(terms);
}

template <sb_type Type>
__global__ void __launch_bounds__(SB_THREADS) sum_kernel(const __grid_constant__ sum_job job) {
    __shared__ sb_real of_runs[SB_THREADS + SB_THREADS / SB_WARP];
    const sb_sum_pass &pass = job.pass;
    const int thread = threadIdx.x, team = 1 << job.team_bits, teams = SB_THREADS >> job.team_bits;
    const uint32_t groups = static_cast<uint32_t>(pass.groups);
    const int64_t group = job.across ? blockIdx.x / job.tiles : blockIdx.x % groups;
    const int64_t tile = job.across ? blockIdx.x % job.tiles : blockIdx.x / groups;
    const int own_team = job.across ? thread & (teams - 1) : thread >> job.team_bits;
    const int member = job.across ? thread / teams : thread & (team - 1);
    const int64_t read = tile * teams + own_team,
                  end = read < pass.outputs.count ? pass.terms.count : 0;
    const char *from = pass.from + sb_offsets_of(&pass.outputs, read).from;
    int64_t first = group * pass.group + member * job.runs * RUN;
    sb_real runs[MOST_RUNS] = {};
#pragma unroll 1
    for (int run = 0; run < job.runs; run++, first += RUN) {
        SB_UNROLL
        for (int i = 0; i < MOST_RUNS - 1; i++) {
            runs[i] = runs[i + 1];
        }
        runs[MOST_RUNS - 1] = first < end ? add_run<Type>(job, from, first) : 0;
    }
    sb_real sum[] = {sb_add_tree<MOST_RUNS>(runs)};
    if (job.across) { /* so that a team's members become neighbours */
        const int place = own_team * team + member;
        of_runs[place + place / SB_WARP] = sum[0];
        __syncthreads();
        sum[0] = of_runs[thread + thread / SB_WARP];
    }
    sb_team_sum(team, sum);
    const int64_t written = tile * teams + (thread >> job.team_bits);
    if ((thread & (team - 1)) == 0 && written < pass.outputs.count) {
        char *to = pass.to + sb_offsets_of(&pass.outputs, written).to + group * pass.group_stride;
        sb_write_sum(pass.to_type, to, sum[0] + 0);
    }
}

/* In a long sum of columns that are too few or too odd for packs, a thread takes several runs, to
 * spread the cost of its start. */
int runs_for(const sb_sum_pass *pass) {
    const int64_t columns = pass->outputs.count;
    const bool lacks_packs = sb_sums_across(pass) && (columns < COLUMN_TILE || columns % PACK);
    return lacks_packs && pass->terms.count >= max((1 << 23) / columns, int64_t{1024}) ? MOST_RUNS
                                                                                       : 1;
}

int64_t group_size(const sb_sum_pass *pass) {
    if (takes_lines(pass)) {
        return line_group_size(pass);
    }
    int teams = 1, team = 1;
    while (sb_sums_across(pass) && teams < SB_WARP && teams < pass->outputs.count) {
        teams *= 2;
    }
    while (team * teams < SB_THREADS && team * RUN < pass->terms.count) {
        team *= 2;
    }
    return team * runs_for(pass) * RUN;
}

int run_pass(const sb_job *job, const sb_sum_pass *pass, sb_runner) {
    if (takes_lines(pass)) {
        return run_line_pass(job, pass);
    }
    if (takes_columns(pass)) {
        return run_column_pass(job, *pass);
    }
    const sb_type type = pass->from_type;
    const int runs = runs_for(pass), team = static_cast<int>(pass->group / RUN) / runs;
    const uint64_t tiles = sb_divide_up(pass->outputs.count, SB_THREADS / team);
    const bool has_packs = (type == SB_OWN_TYPE || sb_is_half(type)) &&
                           sb_last_strides(&pass->terms).from == sb_packed_size(type);
    sum_job described = {*pass,
                         runs,
                         __builtin_ctz(team),
                         sb_sums_across(pass),
                         has_packs,
                         static_cast<uint32_t>(tiles)};
    const auto kernel = type == SB_FLOAT16    ? sum_kernel<SB_FLOAT16>
                        : type == SB_BFLOAT16 ? sum_kernel<SB_BFLOAT16>
                        : type == SB_FLOAT32  ? sum_kernel<SB_FLOAT32>
                                              : sum_kernel<SB_FLOAT64>;
    return sb_launch(kernel, tiles * pass->groups, job, described);
}

} // namespace
