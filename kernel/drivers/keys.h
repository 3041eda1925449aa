/* The key driver: one new key for each old one.
 *
 * Before including this, a kernel defines SB_OP as its name, and:
 *
 *   sb_block derive(sb_block key, const sb_operand *argument, sb_limb_pair number);
 *
 * `argument` is the op's one parameter. `number` is its value for this key or, if it is a count,
 * the key's position below that count. */
#pragma once

#include "register.h"
