/* Each law is a function of one gamma or beta variate, whose slope shape_slope.h gives:
 *
 *     chisquare    x / 2 is a gamma variate of df / 2
 *     student_t    df / (df + t^2) is a beta variate of df / 2 and 1/2
 *     dirichlet    a share is a beta variate of its alpha and the sum of the others */
#include "../shape_slope.h"
#include "params.h"

#define SB_OP "implicit_backward"
#define SB_OP_IS_COSTLY
enum { INPUTS = 2, NORMALS = 0, WORDS = 0 };

#define LN2 0x1.62e42fefa39efp-1

typedef struct {
    shape_pair shapes;
    sb_real64 alpha, scale;
    int law;
    bool gives_log;
} setup;

/* ln |x|, where 0 counts as the smallest float64. */
SB_RARE sb_real64 log_of_size(sb_real64 x) {
    const sb_real64 size = sb_max64(sb_abs64(x), sb_splat64(0x1p-1074));
    const sb_mask64 small = sb_at_most64(size, sb_splat64(0x1p-900));
    return sb_log64(sb_select64(small, size * 0x1p200, size)) -
           sb_select64(small, sb_splat64(200 * LN2), sb_splat64(0));
}

SB_INLINE sb_mask prepare(sb_args *args, setup *draw) {
    const int law = (int)sb_option(args, LAW);
    const bool has_degrees = law == LAW_CHISQUARE || law == LAW_STUDENT_T;
    const sb_real64 given = sb_widen(sb_arg(args, BETA));
    const sb_real64 beta = law == LAW_STUDENT_T ? sb_splat64(0.5) : given;
    draw->law = law;
    draw->gives_log = sb_option(args, LOG);
    draw->alpha = sb_widen(sb_arg(args, ALPHA));
    draw->scale = sb_widen(sb_arg(args, SCALE));
    draw->shapes = prepare_shapes(has_degrees ? draw->alpha * 0.5 : draw->alpha, beta,
                                  law != LAW_GAMMA && law != LAW_CHISQUARE,
                                  law == LAW_BETA && sb_option(args, WRT));
    return args->valid;
}

SB_INLINE sb_real compute(const setup *draw, const sb_element *element) {
    const sb_real64 x = within(sb_widen(element->input[X]), DBL_MAX), one = sb_splat64(1);
    /* The derivative is (constant + slope at the point) * factor. */
    sb_real64 point = x, constant = sb_splat64(0), factor;
    if (draw->law == LAW_CHISQUARE) {
        point = log_of_size(x) - LN2;
        factor = x * 0.5;
    } else if (draw->law == LAW_STUDENT_T) {
        point = log_of_size(draw->alpha) - 2.0 * log_of_size(x);
        constant = -2.0 / draw->alpha;
        factor = x * -0.25;
    } else if (draw->law == LAW_GAMMA) {
        factor = draw->gives_log ? one : draw->scale * sb_exp64(x);
    } else {
        const sb_real64 rest = -sb_expm164(x);
        point = x - log_of_size(rest);
        factor = draw->law == LAW_DIRICHLET ? one : draw->gives_log ? rest : rest * sb_exp64(x);
    }
    const sb_real64 slope = within(constant + slope_at(&draw->shapes, point), DBL_MAX);
    const sb_real64 derivative = within(slope * factor, (double)SB_LARGEST);
    const sb_real result = sb_narrow(derivative * sb_widen(element->input[GRAD]));
    return sb_select(sb_is_nan(element->input[X]), sb_nan(), result + 0);
}

#include SB_DRIVER(map)
