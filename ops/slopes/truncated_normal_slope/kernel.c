/* In deviations from the mean, a draw z in [a, b] keeps its share of the interval's mass M, so
 *
 *     dz/da = (M(z, b) / M(a, b)) phi(a) / phi(z),
 *
 * and dz/db is its mirror image. The mean and std move z and the bounds that were given. */
#include "kernel/kernel.h"
#include "params.h"

#define SB_OP "truncated_normal_slope"
#define SB_OP_IS_COSTLY
enum { INPUTS = 1, NORMALS = 0, WORDS = 0 };

/* Farther than this many deviations counts as this far, which keeps squares finite. */
#define FAR 0x1p500

typedef struct {
    sb_real64 mean, std, a, b;
    sb_real64 per_a, per_b, constant, per_z; /* the result is linear in dz/da, dz/db and z */
} setup;

SB_INLINE sb_real64 within(sb_real64 z, sb_real64 low, sb_real64 high) {
    return sb_min64(sb_max64(z, low + 0.0), -(0.0 - high)) + 0.0;
}

SB_INLINE sb_real64 in_deviations(const setup *law, sb_real x) {
    return within((sb_widen(x) - law->mean) / law->std, sb_splat64(-FAR), sb_splat64(FAR));
}

/* ln(phi(z) / phi(from)) */
SB_INLINE sb_real64 log_density(sb_real64 z, sb_real64 from) {
    return (from - z) * (from + z) * 0.5;
}

/* M(p, q) over the highest density in [p, q], so that it cannot underflow. */
SB_RARE sb_real64 scaled_mass(sb_real64 p, sb_real64 q) {
    const double root_half = 0x1.6a09e667f3bcdp-1, root_half_pi = 0x1.40d931ff62706p0;
    const sb_real64 peak = within(sb_splat64(0), p, q), width = q - p;
    const sb_real64 tail_p = sb_erfcx64(sb_abs64(p) * root_half) * sb_exp64(log_density(p, peak));
    const sb_real64 tail_q = sb_erfcx64(sb_abs64(q) * root_half) * sb_exp64(log_density(q, peak));
    const sb_real64 tails = sb_select64(sb_at_most64(sb_abs64(peak), sb_splat64(0)),
                                        2.0 - tail_p - tail_q, sb_abs64(tail_p - tail_q));
    /* The tails of a narrow interval cancel, but its density is nearly linear. */
    const sb_mask64 narrow = sb_at_most64(width * (sb_abs64(peak) + 1.0), sb_splat64(0x1p-15));
    return sb_select64(narrow, width * (1.0 - width * sb_abs64(peak) * 0.5), tails * root_half_pi);
}

/* dz/da. Bounds that meet share the draw equally. */
SB_INLINE sb_real64 pull_of_low(sb_real64 a, sb_real64 z, sb_real64 b, sb_real64 whole) {
    const sb_real64 zero = sb_splat64(0), peak = within(zero, a, b), rest_peak = within(zero, z, b);
    const sb_real64 densities = sb_exp64(log_density(a, z) + log_density(rest_peak, peak));
    const sb_real64 rest = scaled_mass(z, b);
    const sb_real64 pull = sb_select64(sb_at_most64(rest, zero), zero, rest / whole * densities);
    return sb_select64(sb_at_most64(whole, zero), sb_splat64(0.5), pull);
}

SB_INLINE sb_mask prepare(sb_args *args, setup *law) {
    const int64_t wrt = MEAN + sb_option(args, WRT);
    const bool has_low = sb_given(args, LOW), has_high = sb_given(args, HIGH);
    law->mean = sb_widen(sb_arg(args, MEAN));
    law->std = sb_widen(sb_arg(args, STD));
    law->a = has_low ? in_deviations(law, sb_arg(args, LOW)) : sb_splat64(-2);
    law->b = has_high ? in_deviations(law, sb_arg(args, HIGH)) : sb_splat64(2);
    law->constant = sb_splat64(wrt == MEAN);
    law->per_z = sb_splat64(wrt == STD);
    law->per_a = (double)(wrt == LOW) - (law->constant + law->per_z * law->a) * (double)has_low;
    law->per_b = (double)(wrt == HIGH) - (law->constant + law->per_z * law->b) * (double)has_high;
    return args->valid & sb_narrow_mask(sb_at_most64(law->a, law->b));
}

SB_INLINE sb_real compute(const setup *law, const sb_element *element) {
    const sb_real x = element->input[X];
    const sb_real64 z = within(in_deviations(law, x), law->a, law->b);
    const sb_real64 whole = scaled_mass(law->a, law->b);
    const sb_real64 slope = law->constant + law->per_z * z +
                            law->per_a * pull_of_low(law->a, z, law->b, whole) +
                            law->per_b * pull_of_low(-law->b, -z, -law->a, whole);
    return sb_select(sb_is_nan(x), x, sb_narrow(slope));
}

#include SB_DRIVER(map)
