#include "kernel/kernel.h"

#include "lanes/derive.h"

#define SB_OP "fold_in"

/* NOLINTNEXTLINE(clang-diagnostic-unused-function): keys have no 32-bit build. */
SB_INLINE sb_block derive(sb_block key, const sb_operand *data, sb_limb_pair number) {
    return data->kind == SB_TEXT ? sb_derive_text_key(key, data->scalar.words)
                                 : sb_derive_key(key, SB_DOMAIN_INTEGER, number);
}

#include SB_DRIVER(keys)
