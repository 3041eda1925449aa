/* Wraps a chain kernel in the loop of an sb_chain_entry. */
#pragma once

#include "kernel/drivers/chain.h"

#include "entry.h"
#include "plugins/cpu/walk.h"

static void draw_rows(const sb_job *job, int64_t begin, int64_t end, sb_tally *bad) {
    int64_t origin = job->origin;
    const bool placed = !job->shift || sb_apply_shift(job->shift, &origin);
    sb_walk walk;
    sb_walk_start(&walk, job, 1, begin);
    for (; begin < end; begin += SB_LANES) {
        if (job->columns > 128 && sb_is_interrupted(job)) {
            return; /* the driver gives long rows less than their cost */
        }
        sb_chain chain;
        chain.job = job;
        sb_chain_start(&chain, job->operands, job->type, job->columns,
                       end - begin < SB_LANES ? (int)(end - begin) : SB_LANES);
        for (int lane = 0; lane < SB_LANES; lane++) {
            const sb_key key =
                sb_key_at(&job->operands[SB_SLOT_KEYS], walk.offset[SB_SLOT_KEYS], job->key);
            sb_chain_place(&chain, lane, walk.offset, PARAMS, key, job->tag, origin);
            if (begin + lane + 1 < end) {
                sb_walk_next(&walk);
            }
        }
        if (placed) {
            draw_row(&chain);
        }
        const uint32_t valid = placed ? sb_mask_bits(chain.args.valid) : 0;
        for (int lane = 0; lane < SB_LANES && lane < chain.rows; lane++) {
            if (!(valid >> lane & 1)) {
                sb_chain_write_bad_row(&chain, lane);
                sb_tally_add(bad, 1, begin + lane);
            }
        }
    }
}

static const sb_chain_entry loops = {draw_rows};
SB_DRIVEN_ENTRY(sb_run_chains, loops);

SB_REGISTER_FLAGGED_KERNEL(SB_FORM_ELEMENTS, SB_OP_FLAGS | SB_OP_CHAINED, entry);
