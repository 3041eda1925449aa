/* Wraps a key kernel in the loop of an sb_key_entry. */
#pragma once

#include "kernel/drivers/keys.h"

#include "entry.h"

static void derive_keys(const sb_job *job, int count, const uint64_t *numbers, uint64_t *seeds,
                        uint64_t *streams) {
    for (int at = 0; at < count; at += SB_LIMBS) {
        sb_limb_pair number, seed, stream;
        memcpy(&number, numbers + at, sizeof number);
        memcpy(&seed, seeds + at, sizeof seed);
        memcpy(&stream, streams + at, sizeof stream);
        const sb_block key =
            derive(sb_key_of_pairs(seed, stream), &job->operands[SB_SLOT_ARGS], number);
        seed = sb_join_limbs(key.limb[0], key.limb[1]);
        stream = sb_join_limbs(key.limb[2], key.limb[3]);
        memcpy(seeds + at, &seed, sizeof seed);
        memcpy(streams + at, &stream, sizeof stream);
    }
}

static const sb_key_entry loops = {derive_keys};
SB_DRIVEN_ENTRY(sb_run_keys, loops);

SB_REGISTER_KERNEL(SB_FORM_KEYS, entry);
