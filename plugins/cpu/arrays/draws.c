#include "draws.h"

#include "lanes/shuffle.h"

/* A round is a chain of multiply, shift and XOR, and a normal one long chain too, so several must
 * be in flight to fill the ports. */
enum { CHAINS = SB_RUN_CHAINS, NORMAL_CHAINS = 2, BLOCK_BYTES = 16 };

#ifdef SB_ISA_AVX512
/* The last round and sb_store_blocks, in six instructions where they would take ten. Each product's
 * high half is mixed where it lies, since the round before has already swapped its own halves. */
SB_INLINE void finish_blocks(sb_block x, sb_block key, char *target) {
    enum { HIGH_HALVES = 0xAAAA, XOR_OF_THREE = 0x96 };
    const sb_block next = sb_philox_round(x, key.limb[0], key.limb[1], SB_PHILOX_ROUNDS - 1);
    __m512 pairs[2];
    SB_UNROLL
    for (int half = 0; half < 2; half++) {
        const sb_limb round_key = sb_round_key(key.limb[half], half, SB_PHILOX_ROUNDS - 1);
        pairs[half] =
            (__m512)_mm512_mask_ternarylogic_epi32((__m512i)next.limb[2 * half + 1], HIGH_HALVES,
                                                   (__m512i)sb_high_limb(x.limb[2 * half + 1]),
                                                   (__m512i)sb_high_limb(round_key), XOR_OF_THREE);
    }
    _mm512_storeu_ps(target, _mm512_shuffle_ps(pairs[0], pairs[1], _MM_SHUFFLE(0, 1, 0, 1)));
    _mm512_storeu_ps(target + sizeof *pairs,
                     _mm512_shuffle_ps(pairs[0], pairs[1], _MM_SHUFFLE(2, 3, 2, 3)));
}
#else
SB_INLINE void finish_blocks(sb_block x, sb_block key, char *target) {
    sb_store_blocks(target, sb_philox_round(x, key.limb[0], key.limb[1], SB_PHILOX_ROUNDS - 1));
}
#endif

SB_INLINE void run_chains(sb_block *blocks, const sb_block *keys, int chains, char *target) {
    SB_UNROLL
    for (int round = 0; round < SB_PHILOX_ROUNDS - 1; round++) {
        SB_UNROLL
        for (int i = 0; i < chains; i++) {
            blocks[i] = sb_philox_round(blocks[i], keys[i].limb[0], keys[i].limb[1], round);
        }
    }
    SB_UNROLL
    for (int i = 0; i < chains; i++) {
        finish_blocks(blocks[i], keys[i], target + (size_t)i * SB_LIMBS * BLOCK_BYTES);
    }
}

/* With the counter's high limb fixed, two of the twenty multiplies leave the loop. */
static void draw_without_carry(sb_draw_key pairs, uint64_t counter, uint32_t step, int count,
                               char *target, const char *upcoming) {
    const sb_limb_pair zero = {0};
    const sb_block key = sb_key_of_pairs(zero + pairs.seed, zero + pairs.stream);
    const sb_limb high = sb_splat_limb((uint32_t)(counter >> 32));
    sb_limb low =
        sb_splat_limb((uint32_t)counter) + sb_low_limb(sb_multiply_wide(sb_block_order(), step));
    int at = 0;
    for (; at + SB_LIMBS < count; at += CHAINS * SB_LIMBS) {
        sb_block blocks[CHAINS], keys[CHAINS];
        SB_UNROLL
        for (int i = 0; i < CHAINS; i++) {
            keys[i] = key;
            blocks[i] = sb_philox_start(key, low, high);
            low += sb_splat_limb(SB_LIMBS * step);
        }
        SB_UNROLL
        for (int line = 0; line < CHAINS * SB_LIMBS * BLOCK_BYTES; line += SB_CACHE_LINE) {
            __builtin_prefetch(upcoming + (size_t)at * BLOCK_BYTES + line);
        }
        run_chains(blocks, keys, CHAINS, target + (size_t)at * BLOCK_BYTES);
    }
    /* A segment that starts inside a block has one block more than a round number. */
    if (at < count) {
        sb_block last = sb_philox_start(key, low, high);
        run_chains(&last, &key, 1, target + (size_t)at * BLOCK_BYTES);
    }
}

void sb_draw_run(sb_draw_key key, uint64_t counter, uint64_t step, int count, void *blocks,
                 const void *upcoming) {
    for (char *target = blocks; count > 0;) {
        const uint64_t room = UINT32_MAX - (uint32_t)counter; /* before the low limb carries */
        const int length =
            room >= (uint64_t)count * step ? count : sb_fewer((int64_t)(room / step) + 1, count);
        draw_without_carry(key, counter, (uint32_t)step, length, target, upcoming);
        counter += (uint64_t)length * step;
        target += (size_t)length * BLOCK_BYTES;
        count -= length;
    }
}

void sb_draw_scattered(const uint64_t *seeds, const uint64_t *streams, const uint64_t *counters,
                       uint64_t common, int count, void *blocks) {
    enum { SCATTERED_CHAINS = SB_SCATTERED_STEP / SB_LIMBS };
    for (int at = 0; at < count; at += SB_SCATTERED_STEP) {
        sb_block starts[SCATTERED_CHAINS], keys[SCATTERED_CHAINS];
        SB_UNROLL
        for (int i = 0; i < SCATTERED_CHAINS; i++) {
            const int own = at + i * SB_LIMBS;
            const sb_limb_pair counter = sb_load_in_block_order(counters + own) | common;
            keys[i] = sb_key_of_pairs(sb_load_in_block_order(seeds + own),
                                      sb_load_in_block_order(streams + own));
            starts[i] = sb_philox_start(keys[i], sb_low_limb(counter), sb_high_limb(counter));
        }
        run_chains(starts, keys, SCATTERED_CHAINS, (char *)blocks + (size_t)at * BLOCK_BYTES);
    }
}

void sb_make_normals(void *blocks, int count) {
    sb_scalar *at = blocks;
    for (const sb_scalar *end = at + (size_t)count * BLOCK_BYTES / sizeof *at; at < end;
         at += 2L * SB_LANES * NORMAL_CHAINS) {
        sb_real words[NORMAL_CHAINS][2], normals[NORMAL_CHAINS][2];
        SB_UNROLL
        for (ptrdiff_t i = 0; i < NORMAL_CHAINS; i++) {
            sb_load_pairs(at + 2 * i * SB_LANES, words[i]);
            sb_normal_pair(sb_as_word(words[i][0]), sb_as_word(words[i][1]), normals[i]);
        }
        SB_UNROLL
        for (ptrdiff_t i = 0; i < NORMAL_CHAINS; i++) {
            sb_store_pairs(at + 2 * i * SB_LANES, normals[i]);
        }
    }
}
