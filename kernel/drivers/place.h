/* What the drivers of all backends read before they draw: a key, and the region's shift. */
#pragma once

#include "lanes/storage.h"
#include <samebits/job.h>

/* The key at `offset` in the keys tensor, or else the one that came by value. */
SB_INLINE sb_key sb_key_at(const sb_operand *keys, int64_t offset, sb_key key) {
    if (keys->data) {
        SB_UNROLL
        for (int word = 0; word < 4; word++) {
            key.words[word] = *(const uint32_t *)(keys->data + offset + word * keys->last_stride);
        }
    }
    return key;
}

/* The same, with the op's tag in its seed. */
SB_INLINE sb_key sb_tagged_key(const sb_operand *keys, int64_t offset, sb_key key, uint64_t tag) {
    key = sb_key_at(keys, offset, key);
    key.words[0] ^= (uint32_t)tag;
    key.words[1] ^= (uint32_t)(tag >> 32);
    return key;
}

SB_INLINE bool sb_counts_keys(const sb_job *job) {
    return job->op->params[0]->role == SB_ROLE_COUNT;
}

/* The `number` of drivers/keys.h, from a key's offset in each slot. */
SB_INLINE uint64_t sb_key_number(const sb_operand *argument, bool counts, const int64_t *offsets) {
    if (argument->data) {
        return (uint64_t)sb_read_integer((sb_type)argument->type,
                                         argument->data + offsets[SB_SLOT_ARGS]);
    }
    return counts ? (uint64_t)offsets[SB_SLOT_LOGICAL] : argument->scalar.words[0];
}

/* Moves `origin`, or returns false where the part would leave the full tensor. */
SB_INLINE bool sb_apply_shift(const sb_shift *shift, int64_t *origin) {
    int64_t moved = *origin;
    for (int axis = 0; axis < shift->rank; axis++) {
        const int64_t by =
            sb_read_integer((sb_type)shift->type, shift->data + axis * shift->stride);
        if (by < shift->axes[axis].low || by > shift->axes[axis].high) {
            return false;
        }
        moved += by * shift->axes[axis].logical_stride;
    }
    *origin = moved;
    return true;
}
