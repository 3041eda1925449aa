#include "../logs.h"

#define SB_OP "pointwise_kl_div"
#define SB_HAS_BACKWARD 1

/* Where y is 0 the term is too, even if p is -inf. Only a NaN in p remains. */
SB_INLINE sb_real term_at_edge(sb_real p, sb_real y, sb_real log_y) {
    const sb_real value = sb_select((y == 0) & sb_not(sb_is_nan(p)), sb_const(0), y * (log_y - p));
    return sb_select((y < SB_INFINITY) & sb_not(sb_is_nan(log_y)), value, sb_nan());
}

SB_INLINE sb_term term_of_probability(sb_term_args *at) {
    const sb_real p = at->pred, y = at->target;
    sb_real log_y = sb_log(y), value = y * (log_y - p);
    const sb_mask edge = sb_not((y >= SB_SMALLEST_NORMAL) & (y < SB_INFINITY));
    if (sb_needs_care(at, edge)) {
        log_y = mended(log_y, y);
        value = sb_select(edge, term_at_edge(p, y, log_y), value);
    }
    return sb_make_term(value, -y, (log_y - p) + 1);
}

SB_INLINE sb_term term_of_logarithm(sb_term_args *at) {
    const sb_real p = at->pred, log_y = at->target;
    sb_real y = sb_moderate_exp(log_y), value = y * (log_y - p);
    const sb_mask edge = sb_not(sb_abs(log_y) <= SB_DECAY_LIMIT);
    if (sb_needs_care(at, edge)) {
        y = sb_select(sb_abs(log_y) > SB_DECAY_LIMIT, sb_exp(log_y), y);
        value = sb_select(edge, term_at_edge(p, y, log_y), value);
    }
    return sb_make_term(value, -y, value + y);
}

SB_INLINE sb_term term(sb_term_args *at) {
    const bool log_target = sb_any(at->setting != 0);
    return sparing_slopes(at, sb_splat_mask(true),
                          log_target ? term_of_logarithm(at) : term_of_probability(at));
}

#include SB_DRIVER(terms)
