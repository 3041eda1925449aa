/* A pass of a sum on CUDA, where an output's terms are many and lie near each other. A warp reads a
 * span of them with its lanes side by side, and up to a block's warps add up a group. */
#pragma once

#include "../sum_pass.h"
#include "cuda/floats.cuh"
#include "cuda/trees.cuh"

namespace {

constexpr int LANE_TERMS = 32, SPAN = SB_WARP * LANE_TERMS;
/* float64 is rare, so it is spared the build of a kernel for packs. */
constexpr int PACK = SB_BY_WIDTH(4, 1);

struct line_job {
    sb_sum_pass pass;
    int warp_bits; /* a group takes 2^warp_bits warps */
    /* From a lane's pack to its next are `leap` bytes and `along` terms of a line. Past the line's
     * `length`, `wrap` more bytes lead into the next line. */
    int along, length;
    int64_t leap, wrap;
};

template <int Lanes> SB_DEVICE sb_real add_first_lanes(sb_real sum) {
    SB_UNROLL
    for (int distance = 1; distance < Lanes; distance *= 2) {
        sum += __shfl_xor_sync(SB_ALL_LANES, sum, distance);
    }
    return sum;
}

/* Of the `count` terms from `first` on, a span at most. */
template <int Pack>
SB_DEVICE sb_real add_span(const line_job &job, const char *from, int64_t first, int count) {
    constexpr int PACKS = LANE_TERMS / Pack, STEP = SB_WARP * Pack;
    const int own = threadIdx.x % SB_WARP * Pack;
    int64_t left = 0;
    const char *at = from + sb_locate(&job.pass.terms, first + own, &left).from;
    int room = job.pass.terms.rank > 1 ? static_cast<int>(left) : 1;
    const auto next = [&] {
        const char *pack = at;
        room -= job.along;
        at += room > 0 ? job.leap : job.leap + job.wrap;
        room += room > 0 ? 0 : job.length;
        return pack;
    };
    sb_real terms[LANE_TERMS], sums[PACKS];
    sb_load_floats<Pack>(job.pass.from_type, (count - own + STEP - 1) / STEP, next, terms);
    SB_UNROLL
    for (int i = 0; i < PACKS; i++) {
        sums[i] = sb_add_tree<Pack>(terms + i * Pack);
    }
    return add_first_lanes<PACKS>(sb_add_across_lanes<PACKS>(sums, threadIdx.x));
}

template <int Pack>
__global__ void __launch_bounds__(SB_THREADS, SB_BY_WIDTH(4, 2))
    line_kernel(const __grid_constant__ line_job job) {
    __shared__ sb_real of_warps[SB_WARPS];
    const sb_sum_pass &pass = job.pass;
    const int warp = threadIdx.x / SB_WARP, lane = threadIdx.x % SB_WARP,
              warps = 1 << job.warp_bits;
    /* Where an output has several groups, each is a block. */
    const uint32_t groups = static_cast<uint32_t>(pass.groups),
                   group = groups > 1 ? blockIdx.x % groups : 0;
    const int64_t output =
        groups > 1 ? blockIdx.x / groups : sb_thread_number() / SB_WARP >> job.warp_bits;
    const int64_t first = group * pass.group + (warp & (warps - 1)) * SPAN;
    const bool exists = output < pass.outputs.count;
    const sb_offsets at = sb_offsets_of(&pass.outputs, exists ? output : 0);
    sb_real sum = add_span<Pack>(job, pass.from + at.from, first,
                                 static_cast<int>(min(pass.terms.count - first, int64_t{SPAN})));
    if (warps > 1) {
        if (lane == 0) {
            of_warps[warp] = sum;
        }
        __syncthreads();
        sum = add_first_lanes<SB_WARPS>(lane < warps ? of_warps[(warp & -warps) + lane] : 0);
    }
    if (exists && lane == 0 && (warp & (warps - 1)) == 0) {
        sb_write_sum(pass.to_type, pass.to + at.to + group * pass.group_stride, sum + 0);
    }
}

bool takes_lines(const sb_sum_pass *pass) {
    const sb_space &terms = pass->terms;
    return !sb_sums_across(pass) && terms.count > SPAN / 4 &&
           (terms.rank == 1 || (terms.rank == 2 && terms.extents[1] <= INT32_MAX));
}

int64_t line_group_size(const sb_sum_pass *pass) {
    int warps = 1;
    while (warps < SB_WARPS && warps * SPAN < pass->terms.count) {
        warps *= 2;
    }
    return warps * SPAN;
}

/* Whether the source is made of whole, aligned packs along the last axis of one of its spaces. */
bool lies_in_packs(const sb_sum_pass *pass, const sb_space &packed, const sb_space &other) {
    uint64_t starts = reinterpret_cast<uintptr_t>(pass->from);
    for (int axis = 0; axis < packed.rank - 1; axis++) {
        starts |= packed.strides[axis].from;
    }
    for (int axis = 0; axis < other.rank; axis++) {
        starts |= other.strides[axis].from;
    }
    return packed.extents[packed.rank - 1] % PACK == 0 &&
           sb_lies_in_packs(pass->from_type, sb_last_strides(&packed).from, starts, PACK);
}

int run_line_pass(const sb_job *job, const sb_sum_pass *pass) {
    const sb_space &terms = pass->terms;
    const bool packed = lies_in_packs(pass, terms, pass->outputs);
    const int step = SB_WARP * (packed ? PACK : 1), warps = static_cast<int>(pass->group / SPAN);
    const int64_t stride = sb_last_strides(&terms).from;
    line_job described = {*pass, __builtin_ctz(warps), 0, 0, step * stride, 0};
    if (terms.rank > 1) {
        described.length = static_cast<int>(terms.extents[1]);
        described.along = step % described.length;
        described.wrap = terms.strides[0].from - described.length * stride;
        described.leap += step / described.length * described.wrap;
    }
    return sb_launch(packed ? line_kernel<PACK> : line_kernel<1>,
                     sb_divide_up(pass->outputs.count * pass->groups, SB_WARPS / warps), job,
                     described);
}

} // namespace
