#include "draws.h"

#include "lanes/shuffle.h"

/* A round is a chain of multiply, shift and XOR, so several must be in flight to fill the ports.
 * AVX2 has registers for no more than these. */
#ifndef CHAINS
#define CHAINS (SB_REGISTER_BITS == 512 ? 4 : 2)
#endif
#ifndef NCH
#define NCH 2
#endif
enum { BLOCK_BYTES = 16, NORMAL_CHAINS = NCH };

SB_INLINE void run_chains(sb_block *blocks, const sb_block *keys, int chains, char *target) {
    SB_UNROLL
    for (int round = 0; round < SB_PHILOX_ROUNDS; round++) {
        SB_UNROLL
        for (int i = 0; i < chains; i++) {
            blocks[i] = sb_philox_round(blocks[i], keys[i].limb[0], keys[i].limb[1], round);
        }
    }
    SB_UNROLL
    for (int i = 0; i < chains; i++) {
        sb_store_blocks(target + (size_t)i * SB_LIMBS * BLOCK_BYTES, blocks[i]);
    }
}

/* With the counter's high limb fixed, two of the twenty multiplies leave the loop. */
static void draw_without_carry(sb_draw_key pairs, uint64_t counter, int count, char *target) {
    const sb_limb_pair zero = {0};
    const sb_block key = sb_key_of_pairs(zero + pairs.seed, zero + pairs.stream);
    const sb_limb high = sb_splat_limb((uint32_t)(counter >> 32));
    sb_limb low = sb_splat_limb((uint32_t)counter) + sb_block_order();
    for (int at = 0; at < count; at += CHAINS * SB_LIMBS) {
        sb_block blocks[CHAINS], keys[CHAINS];
        SB_UNROLL
        for (int i = 0; i < CHAINS; i++) {
            keys[i] = key;
            blocks[i] = sb_philox_start(key, low, high);
            low += SB_LIMBS;
        }
        run_chains(blocks, keys, CHAINS, target + (size_t)at * BLOCK_BYTES);
    }
}

void sb_draw_run(sb_draw_key key, uint64_t counter, int count, void *blocks) {
    const int before_carry = sb_fewer((INT64_C(1) << 32) - (uint32_t)counter, count);
    draw_without_carry(key, counter, before_carry, blocks);
    if (before_carry < count) {
        draw_without_carry(key, counter + (uint64_t)before_carry, count - before_carry,
                           (char *)blocks + (size_t)before_carry * BLOCK_BYTES);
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
         at += 2L * SB_LANES) {
        sb_real words[2], normals[2];
        sb_load_pairs(at, words);
        sb_normal_pair(sb_as_word(words[0]), sb_as_word(words[1]), normals);
        sb_store_pairs(at, normals);
    }
}
