/* The rest of a kernel whose result hangs on one event of probability p. One element in 2^32 needs
 * a retry, to honour p's bits below those.
 *
 * Before including this, a kernel defines SB_OP, PARAMS, INPUTS and prepare() as for the map
 * driver, a setup with an sb_chance named `chance`, and:
 *
 *   sb_real outcome(const setup *, const sb_element *, sb_mask happens); */
#pragma once

enum { NORMALS = 0, WORDS = 1, RETRY_WORDS = 1 };

SB_INLINE sb_mask try_first(const setup *law, const sb_element *element, sb_real *result) {
    sb_mask happens;
    const sb_mask settled = sb_try_chance(law->chance, element->word[0], &happens);
    *result = outcome(law, element, happens);
    return settled;
}

SB_INLINE sb_mask try_again(const setup *law, const sb_element *element, sb_real *result) {
    *result = outcome(law, element, sb_break_tie(law->chance, element->word[0]));
    return sb_splat_mask(true);
}

#include SB_DRIVER(rejection)
