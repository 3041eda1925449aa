/* The functions themselves. The schedule passes a NaN on. */
#include "../functions.h"
#include "../sigmoids.h"
#include "../sines.h"
#include "params.h"

#define SB_OP "elementwise"
enum { INPUTS = 1, FUNCTIONS = GELU_TANH + 1 };

SB_INLINE sb_real apply(int function, sb_real first, sb_real x, sb_real exponent) {
    (void)first;
    switch (function) {
    case EXP:
        return exponential(x);
    case EXPM1:
        return exponential_minus_one(x);
    case LOG:
        return with_log_limits(x, logarithm(x).high);
    case LOG1P:
        return logarithm_of_one_plus(x);
    case LOG2:
        return logarithm_times(x, LOG2_E);
    case LOG10:
        return logarithm_times(x, LOG10_E);
    case SQRT:
        return sb_sqrt(x);
    case RSQRT:
        return 1 / sb_sqrt(x);
    case RECIPROCAL:
        return 1 / x;
    case POWER:
        return power(x, exponent);
    case SIN:
        return sine(x);
    case COS:
        return cosine(x);
    case TANH:
        return hyperbolic_tangent(x);
    case ERF:
        return error_function(x);
    case ERFC:
        return complementary_error_function(x);
    case ERFINV:
        return inverse_error_function(x);
    case SIGMOID:
        return times_sigmoid(sb_const(1), x);
    case SOFTPLUS:
        return sb_max(x, sb_const(0)) + logarithm_of_one_plus(exponential(-sb_abs(x)));
    case SILU:
        return times_sigmoid(x, x);
    case GELU:
        return x * normal_share(x);
    default:
        return times_sigmoid(x, gelu_logit(x));
    }
}

#include "../schedule.h"
