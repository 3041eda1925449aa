/* The element kernel for the bulk of a large, contiguous, plain job. */
#pragma once

#include "moves.cuh"
#include "retry.cuh"

namespace {

/* It loads the inputs of DENSE_UNROLL steps before it uses any. */
constexpr int DENSE_UNROLL = 32 / sizeof(sb_real) / (INPUTS > 1 ? 2 : 1);

/* Of the ops with bad results, only a map of inputs is cheap enough to gain from this kernel. */
constexpr bool HAS_DENSE = !SHORTCUTS && (!BAD_RESULTS || (INPUTS > 0 && RETRY_WORDS == 0));

/* Type is that of every input, and of the output unless the op is WIDE. */
template <sb_type Type> SB_DEVICE int output_size(const element_job &job) {
    return WIDE ? job.pack_size[SB_SLOT_OUTPUT] / SB_PER_BLOCK : sb_packed_size(Type);
}

/* Returns the rejected elements, or the bad ones of a map. */
template <sb_type Type>
SB_DEVICE unsigned try_dense(const element_job &job, const setup &prepared, stepping_key &key,
                             uint64_t step, sb_element (&elements)[SB_PER_BLOCK]) {
    const int size = output_size<Type>(job);
    char *target = job.operands[SB_SLOT_OUTPUT].data + step * (size * SB_PER_BLOCK);
    sb_real results[SB_PER_BLOCK];
    unsigned rejected = 0;
    draw_block<true>(prepared, key, key.high, elements);
    key.advance();
    SB_UNROLL
    for (int i = 0; i < SB_PER_BLOCK; i++) {
#ifdef SB_OP_COMPUTES_BLOCKS /* a map that gains from making a step's results in one call */
        if (i == 0) {
            compute_block(&prepared, elements, results);
        }
#else
        bool settled;
        rejected |= unsigned{!try_other_way(&prepared, &elements[i], &results[i], &settled)} << i;
#endif
        rejected |= unsigned{BAD_RESULTS && sb_is_bad_result(Type, results[i])} << i;
        results[i] = finished(results[i]);
    }
    /* A retry reads its inputs again, which may lie where the results go. */
    if (INPUTS == 0 || BAD_RESULTS || rejected == 0) {
        WIDE ? store_any_pack(job, target, results) : sb_store_pack(Type, target, results);
        return rejected;
    }
    SB_UNROLL
    for (int i = 0; i < SB_PER_BLOCK; i++) {
        if (!(rejected >> i & 1)) {
            sb_write_result(Type, target + i * size, sb_as_word(results[i]));
        }
    }
    return rejected;
}

/* That of the thread's warp. */
SB_DEVICE uint64_t first_step(int rounds) {
    return (uint64_t{blockIdx.x} * SB_THREADS + threadIdx.x / SB_WARP * SB_WARP) * rounds;
}

/* Takes a thread's steps, from its warp's `first`. Returns try_dense()'s bits for them all. */
template <sb_type Type, int Rounds = PLAIN_ROUNDS>
SB_DEVICE unsigned try_rounds(const element_job &job, const setup &prepared,
                              const expanded_key &expanded, uint64_t first) {
    stepping_key key(job, expanded, static_cast<uint32_t>(first) + threadIdx.x % SB_WARP);
    const int pack_bytes = sb_packed_size(Type) * SB_PER_BLOCK;
    unsigned rejected = 0;
#pragma unroll 1
    for (int round = 0; round < Rounds; round += DENSE_UNROLL) {
        const uint64_t step = first + round * SB_WARP + threadIdx.x % SB_WARP;
        sb_element elements[DENSE_UNROLL][SB_PER_BLOCK] = {};
        SB_UNROLL
        for (int i = 0; i < DENSE_UNROLL * INPUTS; i++) {
            const int ahead = i % DENSE_UNROLL, input = i / DENSE_UNROLL;
            const char *source = job.operands[SB_SLOT_ARGS + input].data + step * pack_bytes;
            take_input(elements[ahead], input, [&](sb_real *values) {
                sb_load_pack(Type, source + ahead * SB_WARP * pack_bytes, values);
            });
        }
        SB_UNROLL
        for (int ahead = 0; ahead < DENSE_UNROLL; ahead++) {
            rejected |= try_dense<Type>(job, prepared, key, step + ahead * SB_WARP, elements[ahead])
                        << (round + ahead) % MAX_ROUNDS * SB_PER_BLOCK;
        }
    }
    return rejected;
}

template <sb_type Type>
__global__ void __launch_bounds__(SB_THREADS, RESIDENT_BLOCKS)
    dense_kernel(const __grid_constant__ element_job job) {
    if (!HAS_DENSE) {
        return; /* never launched, so its body is left out of the binary */
    }
    const uint64_t first = first_step(PLAIN_ROUNDS);
    const expanded_key key(key_at(job, 0));
    const setup prepared = job.prepared;
    unsigned rejected;
    /* The copies are the same, but the compiler drops from each the draws that it spares. */
    if (needs_draw(&prepared, 0)) {
        rejected = try_rounds<Type>(job, prepared, key, first);
    } else {
        rejected = try_rounds<Type>(job, prepared, key, first);
    }
    if constexpr (RETRY_WORDS > 0) {
        const auto place_at = [&](unsigned lane, unsigned bit) {
            const int64_t position =
                static_cast<int64_t>(first + bit / SB_PER_BLOCK * SB_WARP + lane) * SB_PER_BLOCK;
            block_place place{key.key};
            SB_UNROLL
            for (int slot = 0; slot < SLOTS; slot++) {
                place.offsets[slot] = position * sb_packed_size(Type);
            }
            place.offsets[SB_SLOT_INDEX] = position;
            place.offsets[SB_SLOT_OUTPUT] = position * output_size<Type>(job);
            place.offsets[SB_SLOT_LOGICAL] = job.origin + position;
            return place;
        };
        sb_tally bad;
        retry<true>(job, {rejected}, place_at, bad);
        sb_report(job.status, bad);
    } else if constexpr (BAD_RESULTS) {
        sb_tally bad;
        for (; rejected; rejected &= rejected - 1) {
            const int bit = __ffs(static_cast<int>(rejected)) - 1;
            const uint64_t step = first + bit / SB_PER_BLOCK * SB_WARP + threadIdx.x % SB_WARP;
            const uint64_t index = step * SB_PER_BLOCK + bit % SB_PER_BLOCK;
            const char *input = job.operands[SB_SLOT_ARGS].data + index * sb_packed_size(Type);
            bad.add(index, cause_of(job, sb_read_as<sb_real>(Type, input)));
        }
        sb_report(job.status, bad);
    }
}

/* A kernel may define SB_OP_HAS_SURE_CASE for some scalars with which every first try accepts. Its
 * is_sure_case() tells them, and assume_sure_case() writes what they share into a setup as
 * constants. This copy then has no retries, nor any work that those scalars spare. */
#ifdef SB_OP_HAS_SURE_CASE
__global__ void __launch_bounds__(SB_THREADS, RESIDENT_BLOCKS)
    sure_kernel(const __grid_constant__ element_job job) {
    const expanded_key key(key_at(job, 0));
    setup prepared = job.prepared;
    assume_sure_case(&prepared);
    try_rounds<SB_OWN_TYPE, SURE_ROUNDS>(job, prepared, key, first_step(SURE_ROUNDS));
}
#endif

struct dense_launch {
    void (*kernel)(element_job);
    int rounds;
};

dense_launch choose_dense_kernel(const element_job &job) {
#ifdef SB_OP_HAS_SURE_CASE
    if (job.type == SB_OWN_TYPE && is_sure_case(&job.prepared)) {
        return {sure_kernel, SURE_ROUNDS};
    }
#endif
    return {!sb_is_half(job.type)    ? dense_kernel<SB_OWN_TYPE>
            : job.type == SB_FLOAT16 ? dense_kernel<SB_BY_WIDTH(SB_FLOAT16, SB_OWN_TYPE)>
                                     : dense_kernel<SB_BY_WIDTH(SB_BFLOAT16, SB_OWN_TYPE)>,
            PLAIN_ROUNDS};
}

} // namespace
