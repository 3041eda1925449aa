#include "keys.h"

#include "lanes/derive.h"

static sb_key key_of(sb_block block) {
    return (sb_key){{block.limb[0], block.limb[1], block.limb[2], block.limb[3]}};
}

/* Starts from the length, then absorbs 8 bytes at a time, little-endian and padded with zeros. */
void sb_digest_text(const char *bytes, size_t length, uint64_t digest[2]) {
    sb_block state = sb_derive_key((sb_block){{0}}, SB_DOMAIN_TEXT, length);
    for (size_t start = 0; start < length; start += 8) {
        uint64_t piece = 0;
        for (size_t i = 0; i < 8 && start + i < length; i++) {
            piece |= (uint64_t)(unsigned char)bytes[start + i] << 8 * i;
        }
        state = sb_philox(state, piece);
    }
    digest[0] = sb_join_limbs(state.limb[0], state.limb[1]);
    digest[1] = sb_join_limbs(state.limb[2], state.limb[3]);
}

/* The 64-bit FNV-1a hash of the name. */
uint64_t sb_tag_of(const sb_op *op) {
    if (op->flags & SB_OP_RAW_KEY) {
        return 0;
    }
    uint64_t hash = UINT64_C(0xCBF29CE484222325);
    for (const char *letter = op->draws_as ? op->draws_as : op->name; *letter; letter++) {
        hash = (hash ^ (unsigned char)*letter) * UINT64_C(0x100000001B3);
    }
    return hash;
}

sb_key sb_key_fold_in(sb_key key, uint64_t data) {
    return key_of(sb_derive_key(sb_splat_key(key.words, 0), SB_DOMAIN_INTEGER, data));
}

sb_key sb_key_fold_in_text(sb_key key, const char *bytes, size_t length) {
    uint64_t digest[2];
    sb_digest_text(bytes, length, digest);
    return key_of(sb_derive_text_key(sb_splat_key(key.words, 0), digest));
}

sb_key sb_key_split(sb_key key, uint64_t index) {
    return key_of(sb_derive_key(sb_splat_key(key.words, 0), SB_DOMAIN_SPLIT, index));
}
