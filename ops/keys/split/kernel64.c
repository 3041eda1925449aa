#include "kernel/kernel.h"

#include "lanes/derive.h"

#define SB_OP "split"

/* NOLINTNEXTLINE(clang-diagnostic-unused-function): keys have no 32-bit build. */
SB_INLINE sb_block derive(sb_block key, const sb_operand *count, sb_limb_pair position) {
    (void)count;
    return sb_derive_key(key, SB_DOMAIN_SPLIT, position);
}

#include SB_DRIVER(keys)
