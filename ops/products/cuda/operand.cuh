/* Moves a tile's rows of a, or its columns of b, to shared memory, a stage of Depth terms at a
 * time. The elements wait in registers while the stage before is multiplied. Tables in shared
 * memory say where lines and terms lie, so one loop serves any strides. */
#pragma once

#include <type_traits>

#include "packs.cuh"

namespace {

/* How a factor is read. From PLAIN on, each way also serves the tensors of those before it. */
enum reading {
    LINE_PACKS, /* 16 aligned bytes of neighbouring lines */
    TERM_PACKS, /* or of neighbouring terms */
    PLAIN,      /* single elements of the type that we compute in */
    ANY_TYPE,   /* where a tile's lines lie within 2^31 bytes, as they must for all the above */
    ANY_TENSOR
};

/* The hint fetches a line's later terms into L2 along with these. */
SB_DEVICE void read_floats(const char *at, float *values, std::false_type) {
    asm volatile("ld.global.nc.L2::128B.f32 %0, [%1];" : "=f"(values[0]) : "l"(at));
}

SB_DEVICE void read_floats(const char *at, float *values, std::true_type) {
    asm volatile("ld.global.nc.L2::128B.v4.f32 {%0, %1, %2, %3}, [%4];"
                 : "=f"(values[0]), "=f"(values[1]), "=f"(values[2]), "=f"(values[3])
                 : "l"(at));
}

SB_DEVICE void read_floats(const char *at, double *values, std::false_type) {
    asm volatile("ld.global.nc.L2::128B.f64 %0, [%1];" : "=d"(values[0]) : "l"(at));
}

template <int Side, int Lines, int Depth, int Threads, reading Way> struct operand {
    static constexpr int LANES = Threads / Depth; /* the threads that share a term */
    static constexpr int OWN = Lines / LANES, WIDTH = PACK_OF<OWN>;
    static constexpr int AT_ONCE = Way < PLAIN ? PACK : 1, READS = OWN / AT_ONCE;
    static constexpr int PITCH = Lines + PACK; /* which spreads terms over the banks */

    /* Lines are stored by place. */
    struct alignas(16) shared {
        sb_scalar stages[2][Depth * PITCH];
        sb_scalar bias[Lines];
        int64_t source[Lines], target[Lines];
        const char *terms[SB_CHAIN + 2 * Depth]; /* of the first line; see tile::find_terms */
    };

    /* Neighbouring places hold lines that are LANES apart. So a thread stores its single elements
     * as packs, and threads that multiply neighbouring packs write neighbouring results. */
    SB_DEVICE int line_at(int place) {
        return Way == LINE_PACKS ? place
                                 : place / (WIDTH * LANES) * (WIDTH * LANES) +
                                       place % WIDTH * LANES + place / WIDTH % LANES;
    }

    /* Lines past the last are copies of the last ones, so that no read needs a bound. */
    SB_DEVICE void find_lines(const sb_product &product, const sb_steps &problem, int64_t first,
                              shared &tile) {
#pragma unroll 1
        for (int place = threadIdx.x; place < Lines; place += Threads) {
            const int back = Way == LINE_PACKS ? PACK - place % PACK : 1;
            const int64_t line =
                sb_smaller(first + line_at(place), product.side[Side].count - back);
            const sb_steps at = sb_spot_of(&product, product.side[Side], line).at;
            tile.source[place] = problem.of[Side] + at.of[Side];
            tile.target[place] = at.of[SB_RESULT];
            tile.bias[place] = sb_bias_of(&product, Side, problem.of[SB_BIAS] + at.of[SB_BIAS]);
        }
    }

    SB_DEVICE void set_term(const sb_product &product, const sb_steps &at, int term, shared &tile) {
        const int64_t offset = at.of[Side] & (Way == TERM_PACKS ? -16 : -1);
        tile.terms[term] = product.data[Side] + tile.source[0] + offset;
    }

    /* `by_terms` is whether neighbouring threads read neighbouring terms, or else lines. */
    __device__ __forceinline__ operand(const sb_product &product, bool by_terms, const shared &tile)
        : type(Way <= PLAIN ? SB_COMPUTED_TYPE : product.type[Side]) {
        constexpr int SHARERS = Way == TERM_PACKS ? Depth / PACK : Depth; /* of a line */
        by_terms = Way < PLAIN ? Way == TERM_PACKS : by_terms;
        const int lane = by_terms ? threadIdx.x / SHARERS : threadIdx.x % LANES;
        const int place = lane * (Way == TERM_PACKS ? 1 : WIDTH);
        term = by_terms ? threadIdx.x % SHARERS * (Depth / SHARERS) : threadIdx.x / LANES;
        slot = term * PITCH + place;
        SB_UNROLL
        for (int i = 0; i < READS; i++) {
            offsets[i] = (tile.source[place + places_to(i * AT_ONCE)] - tile.source[0]) / UNIT;
        }
    }

    /* Elements of 16 bits stay bits until they are stashed, so that nothing waits for them here. */
    __device__ __forceinline__ void fetch(const shared &tile, int first_term) {
        const char *const first = tile.terms[first_term + term];
        if (type == SB_COMPUTED_TYPE) {
            SB_UNROLL
            for (int i = 0; i < READS; i++) {
                read_floats(element(first, i), held + i * AT_ONCE,
                            std::bool_constant<(Way < PLAIN)>());
            }
        } else if (type <= SB_BFLOAT16) {
            SB_UNROLL
            for (int i = 0; i < READS; i++) {
                held[i] = sb_as_real(__ldg(reinterpret_cast<const uint16_t *>(element(first, i))));
            }
        } else {
            SB_UNROLL
            for (int i = 0; i < READS; i++) {
                held[i] = static_cast<sb_scalar>(
                    sb_read_double(SB_BY_WIDTH(SB_FLOAT64, SB_FLOAT32), element(first, i)));
            }
        }
    }

    __device__ __forceinline__ void stash(shared &tile, int stage) {
        if (type <= SB_BFLOAT16) {
            SB_UNROLL
            for (sb_scalar &value : held) {
                const uint16_t half = static_cast<uint16_t>(sb_as_word(value));
                value = type == SB_FLOAT16 ? sb_from_float16(half) : sb_from_bfloat16(half);
            }
        }
        SB_UNROLL
        for (int i = 0; i < OWN; i += WIDTH) {
            sb_scalar *const to = tile.stages[stage] + slot + places_to(i);
            if (Way == TERM_PACKS) {
                SB_UNROLL
                for (int j = 0; j < WIDTH; j++) {
                    to[j * PITCH] = held[i + j];
                }
            } else {
                store_pack<WIDTH>(to, held + i);
            }
        }
    }

  private:
    static constexpr int UNIT = Way <= PLAIN ? sizeof(sb_scalar) : 1; /* of `offsets`, in bytes */

    std::conditional_t<Way == ANY_TENSOR, int64_t, int32_t> offsets[READS]; /* from line 0 */
    sb_scalar held[OWN];
    int term, slot; /* in a stage */
    sb_type type;

    /* From the place of held[0] to that of held[i]. */
    SB_DEVICE int places_to(int i) {
        return i / WIDTH * WIDTH * LANES + i % WIDTH;
    }

    /* In C++, the offsets would be widened ahead of the loop, into twice the registers. */
    __device__ __forceinline__ const char *element(const char *at, int i) const {
        if constexpr (Way == ANY_TENSOR) {
            at += offsets[i];
        } else {
            asm volatile("mad.wide.s32 %0, %1, %2, %0;" : "+l"(at) : "r"(offsets[i]), "n"(UNIT));
        }
        return at;
    }
};

} // namespace
