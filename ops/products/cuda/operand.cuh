/* Moves a tile's rows of a, or its columns of b, to shared memory, a stage of Depth terms at a
 * time.
 *
 * A thread reads one term of several lines, an element at a time. So one loop serves every layout
 * and alignment: only which thread takes which term depends on the strides. The elements wait in
 * registers while the stage before is multiplied, and are then stored 16 bytes at a time. */
#pragma once

#include <type_traits>

#include "../product.h"
#include "cuda/grid.cuh"

namespace {

/* How many of Count elements move at once: 16 bytes at most. */
template <int Count> constexpr int PACK_OF = Count < 128 / SB_BITS ? Count : 128 / SB_BITS;

template <int Count> struct alignas(Count * sizeof(sb_scalar)) pack { sb_scalar at[Count]; };

/* at + count * size. Written out, it would be widened ahead of the loop, into twice the registers.
 */
SB_DEVICE const char *advance(const char *at, int32_t count, int size) {
    asm volatile("mad.wide.s32 %0, %1, %2, %0;" : "+l"(at) : "r"(count), "r"(size));
    return at;
}

SB_DEVICE const char *advance(const char *at, int64_t count, int size) {
    return at + count * size;
}

/* The hint fetches the line's later terms into L2 along with this one. */
SB_DEVICE sb_scalar read_computed(const char *at) {
    sb_scalar value;
#if SB_BITS == 32
    asm volatile("ld.global.nc.L2::128B.f32 %0, [%1];" : "=f"(value) : "l"(at));
#else
    asm volatile("ld.global.nc.L2::128B.f64 %0, [%1];" : "=d"(value) : "l"(at));
#endif
    return value;
}

/* The tensors that a kernel can read. Each takes those before it too, and costs a little more. */
enum reach {
    PLAIN,    /* of the type that we compute in */
    ANY_TYPE, /* whose lines in a tile lie within 2^31 bytes */
    ANY_TENSOR
};

template <int Side, int Lines, int Depth, int Threads, reach Reach> struct operand {
    static constexpr int LANES = Threads / Depth; /* the threads that share a term */
#ifdef ASYNC
    static constexpr int OWN = Lines / LANES, WIDTH = 1;
#else
    static constexpr int OWN = Lines / LANES, WIDTH = PACK_OF<OWN>;
#endif
    static constexpr int PITCH = Lines + 128 / SB_BITS; /* which spreads terms over the banks */

    /* Lines are stored by place. A thread's lines are LANES apart, and have neighbouring
     * places. So threads that multiply neighbouring packs also write neighbouring results. */
    struct alignas(16) shared {
        sb_scalar stages[2][Depth * PITCH];
        sb_scalar bias[Lines];
        int64_t source[Lines], target[Lines];
        const char *terms[SB_CHAIN + 2 * Depth]; /* of the first line; see tile::find_terms */
    };

    SB_DEVICE int line_at(int place) {
        return place / (WIDTH * LANES) * (WIDTH * LANES) + place % WIDTH * LANES +
               place / WIDTH % LANES;
    }

    /* Lines past the last are copies of it, so that no read needs a bound. */
    SB_DEVICE void find_lines(const sb_product &product, const sb_steps &problem, int64_t first,
                              shared &tile) {
#pragma unroll 1
        for (int place = threadIdx.x; place < Lines; place += Threads) {
            const int64_t line = sb_smaller(first + line_at(place), product.side[Side].count - 1);
            const sb_steps at = sb_spot_of(&product, product.side[Side], line).at;
            tile.source[place] = problem.of[Side] + at.of[Side];
            tile.target[place] = at.of[SB_RESULT];
            tile.bias[place] = sb_bias_of(&product, Side, problem.of[SB_BIAS] + at.of[SB_BIAS]);
        }
    }

    std::conditional_t<Reach == ANY_TENSOR, int64_t, int32_t> offsets[OWN]; /* from the first */
    sb_scalar held[OWN];
    int term, slot; /* in a stage */
    sb_type type;

    __device__ __forceinline__ operand(const sb_product &product, bool by_terms, const shared &tile)
        : type(Reach == PLAIN ? SB_COMPUTED_TYPE : product.type[Side]) {
        const int lane = by_terms ? threadIdx.x / Depth : threadIdx.x % LANES;
        term = by_terms ? threadIdx.x % Depth : threadIdx.x / LANES;
        slot = term * PITCH + lane * WIDTH;
        SB_UNROLL
        for (int i = 0; i < OWN; i++) {
            const int place = (i / WIDTH * LANES + lane) * WIDTH + i % WIDTH;
            offsets[i] = (tile.source[place] - tile.source[0]) >> (Reach == PLAIN ? 2 : 0);
        }
    }

    __device__ __forceinline__ const char *element(const char *first, int i) const {
        return advance(first, offsets[i], Reach == PLAIN ? 4 : 1);
    }

    /* Elements of 16 bits stay bits until they are stashed, so that nothing waits for them here. */
    __device__ __forceinline__ void fetch(const shared &tile, int first_term, int stage) {
#ifdef NOLOAD
        if (first_term > Depth)
            return;
#endif
        const char *const first = tile.terms[first_term + term];
#ifdef ASYNC
        SB_UNROLL
        for (int i = 0; i < OWN; i++) {
            asm volatile(
                "cp.async.ca.shared.global.L2::128B [%0], [%1], 4;" ::"r"(
                    (unsigned)__cvta_generic_to_shared(tile.stages[stage] + slot + i * LANES)),
                "l"(element(first, i)));
        }
        return;
#endif
        if (type == SB_COMPUTED_TYPE) {
            SB_UNROLL
            for (int i = 0; i < OWN; i++) {
                held[i] = read_computed(element(first, i));
            }
        } else if (type <= SB_BFLOAT16) {
            SB_UNROLL
            for (int i = 0; i < OWN; i++) {
                held[i] = sb_as_real(__ldg(reinterpret_cast<const uint16_t *>(element(first, i))));
            }
        } else {
            SB_UNROLL
            for (int i = 0; i < OWN; i++) {
                held[i] = static_cast<sb_scalar>(
                    sb_read_double(SB_BY_WIDTH(SB_FLOAT64, SB_FLOAT32), element(first, i)));
            }
        }
    }

    __device__ __forceinline__ void stash(shared &tile, int stage) {
#ifdef ASYNC
        asm volatile("cp.async.wait_all;" ::: "memory");
        return;
#endif
        if (type <= SB_BFLOAT16) {
            SB_UNROLL
            for (sb_scalar &value : held) {
                const uint16_t half = static_cast<uint16_t>(sb_as_word(value));
                value = type == SB_FLOAT16 ? sb_from_float16(half) : sb_from_bfloat16(half);
            }
        }
        SB_UNROLL
        for (int i = 0; i < OWN; i += WIDTH) {
            pack<WIDTH> values;
            memcpy(values.at, held + i, sizeof values);
            *reinterpret_cast<pack<WIDTH> *>(tile.stages[stage] + slot + i * LANES) = values;
        }
    }
};

} // namespace
