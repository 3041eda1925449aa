/* The usual interval, two deviations to each side, is drawn by inversion. For any other the first
 * try is a plain normal, kept if it lands inside. Retries use whichever proposal suits the
 * interval, after Robert (1995), "Simulation of truncated normal variables": a uniform for a narrow
 * one, an exponential for a tail, else two more normals. Each accepts over 45% of the time.
 *
 * Retries look from the bound that is nearer the mean towards the other, and measure from that
 * bound, so an interval far out loses no digits. */
#include "kernel/kernel.h"
#include "params.h"

#define SB_OP "truncated_normal"
enum { INPUTS = 0, NORMALS = 1, WORDS = 1, RETRY_WORDS = 2 };

typedef struct {
    sb_real mean, std, low, high;
    sb_real z_low, z_high;
    sb_range range;
    sb_mask usual;
    sb_mask in_range; /* the interval is the usual one, and no draw needs the clamp */
} setup;

/* (to - from) / std, even where the difference overflows. */
SB_INLINE sb_real in_deviations(sb_real from, sb_real to, sb_real std) {
    const sb_mask fits = sb_is_finite(to - from);
    const sb_real gap = sb_select(fits, to - from, to * sb_const(0.5) - from * sb_const(0.5));
    return gap / std * sb_select(fits, sb_const(1), sb_const(2));
}

SB_INLINE sb_mask prepare(sb_args *args, setup *law) {
    const sb_real mean = sb_arg(args, MEAN), std = sb_arg(args, STD);
    law->mean = mean;
    law->std = std;
    law->low = sb_given(args, LOW) ? sb_arg(args, LOW) : sb_fma(sb_const(-2), std, mean);
    law->high = sb_given(args, HIGH) ? sb_arg(args, HIGH) : sb_fma(sb_const(2), std, mean);
    law->z_low = sb_given(args, LOW) ? in_deviations(mean, law->low, std) : sb_const(-2);
    law->z_high = sb_given(args, HIGH) ? in_deviations(mean, law->high, std) : sb_const(2);
    law->usual = (law->z_low == -2) & (law->z_high == 2);
    law->range = sb_closed_range(args->type, law->low, law->high);
    /* The float32 quantile never reaches 2. At a bound of zero, the clamp sets a zero's sign. */
    law->in_range = law->usual & sb_splat_mask(SB_BITS == 32) & (law->range.low != 0) &
                    (law->range.high != 0) & (sb_fma(sb_const(-2), std, mean) >= law->range.low) &
                    (sb_fma(sb_const(2), std, mean) <= law->range.high);
    /* A bound that meets the other's default was surely meant to leave that side open. */
    const sb_mask both_or_none = sb_splat_mask(sb_given(args, LOW) == sb_given(args, HIGH));
    return sb_holds_a_value(law->range) & (both_or_none | (law->z_low < law->z_high));
}

SB_INLINE sb_mask is_inside(const setup *law, sb_real z) {
    return (z >= law->z_low) & (z <= law->z_high);
}

#define SB_OP_SPARES_DRAWS
SB_INLINE bool needs_draw(const setup *law, int draw) {
    return sb_any(draw < NORMALS ? sb_not(law->usual) : law->usual);
}

#define SB_OP_HAS_SURE_CASE
SB_INLINE bool is_sure_case(const setup *law) {
    return !sb_any(sb_not(law->in_range));
}

/* NOLINTNEXTLINE(clang-diagnostic-unused-function): only a GPU has a kernel for that case. */
SB_INLINE void assume_sure_case(setup *law) {
    law->usual = law->in_range = sb_splat_mask(true);
}

SB_INLINE sb_mask try_first(const setup *law, const sb_element *element, sb_real *result) {
    sb_real z = element->normal[0];
    if (sb_any(law->usual)) {
        z = sb_select(law->usual, sb_two_sigma_quantile(sb_signed_uniform(element->word[0])), z);
    }
    const sb_real x = sb_fma(z, law->std, law->mean);
    *result = element->fast_path && is_sure_case(law) ? x : sb_clamp(x, law->range);
    return sb_any(sb_not(law->usual)) ? law->usual | is_inside(law, z) : sb_splat_mask(true);
}

SB_INLINE sb_mask try_normals(const setup *law, const sb_element *element, sb_real *x) {
    sb_real z[2];
    sb_normal_pair(element->word[0], element->word[1], z);
    const sb_real chosen = sb_select(is_inside(law, z[0]), z[0], z[1]);
    *x = sb_fma(chosen, law->std, law->mean);
    return is_inside(law, chosen);
}

/* `near` is the nearer bound in deviations, negative where the interval holds the mean. */
SB_INLINE sb_mask try_from_bound(const setup *law, const sb_element *element, sb_mask downwards,
                                 sb_real near, sb_real *x) {
    /* A default bound may have overflowed, though it is only two deviations away. */
    const sb_real between = in_deviations(law->low, law->high, law->std);
    const sb_real z_width = law->z_high - law->z_low;
    const sb_real width =
        sb_select(sb_is_finite(between) | sb_not(sb_is_finite(z_width)), between, z_width);
    /* The best rate r solves r - near = 1 / r. Past 2^30 that is `near`, whose square
     * may overflow. */
    const sb_real root = sb_sqrt(sb_fma(near, near, sb_const(4)));
    const sb_real rate = sb_select(near > sb_const(0x1p30), near, (near + root) * sb_const(0.5));
    const sb_mask flat = (near < 0) | (width * rate < sb_const(1.25));

    const sb_real exponential = sb_exponential(element->word[0]);
    const sb_real t = sb_select(flat, sb_uniform(element->word[0]) * width, exponential / rate);
    /* Twice the logarithm of the proposal's excess over the density. */
    const sb_real from_mode = sb_select(flat, near + t, (exponential - 1) / rate);
    const sb_real excess =
        sb_select(flat & (near > 0), sb_fma(t, near, t * from_mode), from_mode * from_mode);

    /* Where the width in deviations has underflowed, so has t, and the bounds give the scale. */
    const sb_mask narrow = flat & (width < SB_SMALLEST_NORMAL);
    const sb_real unit = sb_select(narrow, law->high - law->low, law->std);
    *x = sb_fma(sb_select(narrow, sb_uniform(element->word[0]), t),
                sb_select(downwards, -unit, unit), sb_select(downwards, law->high, law->low));
    return (t <= width) & (excess <= sb_exponential(element->word[1]) * 2);
}

SB_INLINE sb_mask try_again(const setup *law, const sb_element *element, sb_real *result) {
    const sb_mask downwards = -law->z_low > law->z_high;
    const sb_real near = sb_select(downwards, -law->z_high, law->z_low);
    const sb_mask central = (near < 0) & (law->z_high - law->z_low > sb_const(2.5));
    sb_real central_x = law->mean, other_x = law->mean;
    sb_mask accepted = sb_splat_mask(false);
    if (sb_any(central)) {
        accepted |= central & try_normals(law, element, &central_x);
    }
    if (sb_any(sb_not(central))) {
        accepted |= sb_not(central) & try_from_bound(law, element, downwards, near, &other_x);
    }
    *result = sb_clamp(sb_select(central, central_x, other_x), law->range);
    return accepted;
}

#include SB_DRIVER(rejection)
