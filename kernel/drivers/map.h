/* The map driver: each element is a function of its arguments and its random draws.
 *
 * Before including this, a kernel defines SB_OP as its name, and:
 *
 *   enum { PARAMS = ..., INPUTS = ..., NORMALS = ..., WORDS = ... };
 *       the descriptor's parameters, and how much of an sb_element to fill
 *   typedef struct { ... } setup;
 *   sb_mask prepare(sb_args *args, setup *out);
 *       returns the valid lanes; runs once in all when no parameter is a tensor
 *   sb_real compute(const setup *, const sb_element *);
 *       where INPUTS is 0, a valid lane must not give NaN */
#pragma once

#include "kernel/kernel.h"

enum { RETRY_WORDS = 0 };

SB_INLINE sb_mask try_first(const setup *prepared, const sb_element *element, sb_real *result) {
    *result = compute(prepared, element);
    return sb_splat_mask(true);
}

SB_INLINE sb_mask try_again(const setup *prepared, const sb_element *element, sb_real *result) {
    return try_first(prepared, element, result);
}
