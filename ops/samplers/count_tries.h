/* The rest of a kernel that draws a count by a hat, or for a small mean by inversion. Before
 * including this, it names its law's type as drawn_law, and its three tries as TRY_COUNT,
 * FORESEE_HAT and INVERT_COUNT. It also defines:
 *
 *   drawn_law law_from(sb_args *args);
 *   sb_real mean_of(const drawn_law *);                 of what the hat or the inversion draws
 *   sb_word count_from(const drawn_law *, sb_word);     the op's count, from such a draw */
#pragma once

#define SB_OP_SHORTCUTS
enum { INPUTS = 0, NORMALS = 0, WORDS = 1, RETRY_WORDS = 2 };

typedef struct {
    drawn_law law;
    sb_word largest;
} setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *out) {
    out->law = law_from(args);
    out->largest = sb_splat_word(sb_largest_integer(args->type));
    return args->valid;
}

SB_INLINE sb_real result_of(const setup *prepared, sb_word count) {
    return count_result(count, count <= prepared->largest);
}

SB_INLINE sb_mask try_again(const setup *prepared, const sb_element *element, sb_real *result) {
    sb_word count;
    const sb_mask accepted = TRY_COUNT(&prepared->law, element->word, &count);
    *result = result_of(prepared, count);
    return accepted;
}

SB_INLINE sb_mask takes_main_way(const setup *prepared) {
    return mean_of(&prepared->law) >= SMALLEST_HAT_MEAN;
}

SB_INLINE sb_mask try_main_way(const setup *prepared, const sb_element *element, sb_real *result,
                               sb_mask *settled) {
    sb_word count;
    const sb_mask accepted = FORESEE_HAT(&prepared->law, element->word[0], &count, settled);
    *settled &= takes_main_way(prepared);
    *result = result_of(prepared, count_from(&prepared->law, count));
    return accepted;
}

SB_INLINE sb_mask try_other_way(const setup *prepared, const sb_element *element, sb_real *result,
                                sb_mask *settled) {
    sb_word count;
    *settled = mean_of(&prepared->law) < SMALLEST_HAT_MEAN;
    const sb_mask accepted = INVERT_COUNT(&prepared->law, *settled, element->word[0], &count);
    *result = result_of(prepared, count_from(&prepared->law, count));
    return accepted;
}

#include SB_DRIVER(rejection)
