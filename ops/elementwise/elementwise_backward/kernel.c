/* Each slope is worked out from x, so that it keeps its digits where the function levels off. */
#include "../functions.h"
#include "../sigmoids.h"
#include "../sines.h"
#include "params.h"

#define SB_OP "elementwise_backward"
enum { INPUTS = 2, FUNCTIONS = SIGMOID_OUTPUT + 1 };

SB_INLINE sb_real sigmoid_slope(sb_real x) {
    sb_real slope;
    sigmoid_and_slope(x, &slope);
    return slope;
}

/* The slope of x sigmoid(u), from u and x du/dx. */
SB_INLINE sb_real gate_slope(sb_real logit, sb_real stretch) {
    sb_real slope;
    const sb_real share = sigmoid_and_slope(logit, &slope);
    return sb_fma(sb_select(slope == 0, sb_const(0), stretch), slope, share);
}

SB_INLINE sb_real apply(int function, sb_real grad, sb_real x, sb_real exponent) {
    switch (function) {
    case EXP:
    case EXPM1:
        return grad * exponential(x);
    case LOG:
        return grad / x;
    case LOG1P:
        return grad / (1 + x);
    case LOG2:
        return grad * LOG2_E.high / x;
    case LOG10:
        return grad * LOG10_E.high / x;
    case SQRT:
        return grad / (2 * sb_sqrt(x));
    case RSQRT:
        return grad * (sb_const(-0.5) / sb_sqrt(x)) / x;
    case RECIPROCAL:
        return -grad / x / x;
    case POWER:
        return sb_select(exponent == 0, sb_const(0), grad * (exponent * power(x, exponent - 1)));
    case SIN:
        return grad * cosine(x);
    case COS:
        return -grad * sine(x);
    case TANH:
        return grad * (4 * sigmoid_slope(x + x));
    case ERF:
    case ERFC:
        return grad * (sb_const((function == ERF ? 1 : -1) / HALF_ROOT_PI) * bell(x));
    case ERFINV:
        x = inverse_error_function(x);
        return sb_select(sb_is_nan(x), x, grad * (sb_const(HALF_ROOT_PI) / bell(x)));
    case SIGMOID:
        return grad * sigmoid_slope(x);
    case SOFTPLUS:
        return times_sigmoid(grad, x);
    case SILU:
        return grad * gate_slope(x, x);
    case GELU: {
        const sb_real density = sb_decay(x * x * sb_const(0.5)) * sb_const(0.39894228040143267794);
        return grad * sb_fma(x, density, normal_share(x));
    }
    case GELU_TANH:
        return grad * gate_slope(gelu_logit(x), x * sb_fma(x * x, sb_const(3 * GELU_CUBIC),
                                                           sb_const(GELU_LINEAR)));
    case TANH_OUTPUT:
        return grad * sb_fma(-x, x, sb_const(1));
    default:
        return grad * sb_fma(-x, x, x);
    }
}

#include "../schedule.h"
