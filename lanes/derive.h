/* Deriving keys from keys.
 *
 * A first Philox call, at a counter that no sampler uses, turns the key into one for the domain.
 * Each further call absorbs 64 bits as its counter. Philox permutes its counter, so under one key
 * and domain no two integers give the same result. */
#pragma once

#include "philox.h"

typedef enum { SB_DOMAIN_SPLIT, SB_DOMAIN_INTEGER, SB_DOMAIN_TEXT } sb_key_domain;

SB_INLINE sb_block sb_derive_key(sb_block key, sb_key_domain domain, sb_limb_pair data) {
    const sb_limb_pair zero = {0};
    return sb_philox(sb_philox(key, zero + sb_counter(0, (int)domain, SB_KEY_SUB_DRAW)), data);
}

/* A text is first digested without the key, so that a device needs 128 bits of it and no more. */
SB_INLINE sb_block sb_derive_text_key(sb_block key, const uint64_t digest[2]) {
    const sb_limb_pair zero = {0};
    return sb_philox(sb_derive_key(key, SB_DOMAIN_TEXT, zero + digest[0]), zero + digest[1]);
}
