/* Batch norm's three steps on CUDA. A warp takes a piece, with its lanes side by side, and
 * neighbouring warps take neighbouring channels. A thread finishes a channel. */
#pragma once

#include "channels.h"
#include "cuda/floats.cuh"

namespace {

constexpr int SHARE = PIECE / SB_WARP;

/* A lane's values in its warp's piece. */
struct lane_share {
    const channel_job &job;
    int64_t channel, piece, line, along; /* the last two are of its first value */
    int live;

    __device__ __forceinline__ explicit lane_share(const channel_job &of) : job(of) {
        const int lane = threadIdx.x % SB_WARP;
        piece = sb_thread_number() / SB_WARP / job.channels;
        channel = sb_thread_number() / SB_WARP - piece * job.channels;
        line = static_cast<uint64_t>(piece * PIECE + lane) / job.length;
        along = piece * PIECE + lane - line * job.length;
        live = (values_in(&job, piece) - lane + SB_WARP - 1) / SB_WARP;
    }

    /* Each call of the result gives the address of another value. */
    __device__ __forceinline__ auto places(const channel_tensor &tensor) const {
        /* `room` counts what is left of the line, but no further than a piece can reach. */
        const int length = static_cast<int>(min(job.length, int64_t{2 * PIECE}));
        const int64_t wrap = tensor.line_stride - job.length * tensor.stride;
        const int64_t leap = SB_WARP * tensor.stride + SB_WARP / length * wrap;
        char *at = tensor.data + channel * tensor.channel_stride + line * tensor.line_stride +
                   along * tensor.stride;
        return [=, step = SB_WARP % length,
                room = static_cast<int>(min(job.length - along, int64_t{length}))]() mutable {
            char *own = at;
            room -= step;
            at += room > 0 ? leap : leap + wrap;
            room += room > 0 ? 0 : length;
            return own;
        };
    }
};

template <int Step, class Term> SB_DEVICE sb_real fold_share(int k, Term term) {
    if constexpr (Step == SHARE) {
        return term(k);
    } else {
        return fold_share<2 * Step>(k, term) + fold_share<2 * Step>(k + Step, term);
    }
}

template <class Term> SB_DEVICE sb_real fold_piece(Term term) {
    sb_real sum = fold_share<1>(0, term);
    SB_UNROLL
    for (int distance = SB_WARP / 2; distance > 0; distance /= 2) {
        sum += __shfl_xor_sync(SB_ALL_LANES, sum, distance);
    }
    return sum;
}

template <bool Writes>
__global__ void __launch_bounds__(SB_THREADS, SB_BITS == 64 ? 1
                                              : INPUTS == 1 ? 3
                                                            : 2)
    piece_kernel(const __grid_constant__ channel_job job) {
    const lane_share own(job);
    if (own.piece >= job.pieces) {
        return;
    }
    sb_real values[2][SHARE] = {};
    SB_UNROLL
    for (int i = 0; i < INPUTS; i++) {
        sb_load_floats<1>(job.inputs[i].type, own.live, own.places(job.inputs[i]), values[i]);
    }
    if constexpr (Writes) {
        const channel_factors by = job.factors[own.channel];
        SB_UNROLL
        for (int k = 0; k < SHARE; k++) {
            const sb_real both[] = {values[0][k], values[1][k]};
            values[0][k] = emit(&job, &by, both);
        }
        sb_store_floats<1>(job.output.type, own.live, own.places(job.output), values[0]);
    } else {
        piece_sums made;
        made.center = FINDS_CENTER ? fold_piece([&](int k) { return values[0][k]; }) /
                                         values_in(&job, own.piece)
                                   : center_of(&job, own.channel);
        SB_UNROLL
        for (int i = 0; i < 2; i++) {
            made.sums[i] = fold_piece([&](int k) {
                const sb_real both[] = {values[0][k], values[1][k]};
                sb_real terms[2];
                terms_of(both, made.center, terms);
                return k < own.live ? terms[i] : 0;
            });
        }
        if (threadIdx.x % SB_WARP == 0) {
            job.sums[own.piece * job.channels + own.channel] = made;
        }
    }
}

__global__ void __launch_bounds__(SB_THREADS, 1)
    finish_kernel(const __grid_constant__ channel_job job) {
    const int64_t channel = static_cast<int64_t>(sb_thread_number());
    if (channel < job.channels) {
        job.factors[channel] = finish(&job, channel);
    }
}

int launch(const sb_job *job) {
    channel_job work;
    describe(job, INPUTS, &work);
    const uint64_t blocks = sb_divide_up(work.channels * work.pieces, SB_WARPS);
    int error = needs_sums(&work) ? sb_launch(piece_kernel<false>, blocks, job, work) : 0;
    error = error ? error
                  : sb_launch(finish_kernel, sb_divide_up(work.channels, SB_THREADS), job, work);
    return error ? error : sb_launch(piece_kernel<true>, blocks, job, work);
}

} // namespace
