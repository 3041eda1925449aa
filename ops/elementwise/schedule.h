/* The map of one function of many. The choice is the same for all lanes, so its branch costs
 * little. A kernel defines SB_OP, INPUTS and FUNCTIONS, and before including this:
 *
 *   sb_real apply(int function, sb_real first, sb_real x, sb_real exponent);
 *       `first` is the first input, and x the last */
#pragma once

#include "functions.h"
#include "powers.h"

enum { NORMALS = 0, WORDS = 0 };

typedef struct {
    sb_real exponent;
    int function;
} setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *chosen) {
    chosen->exponent = sb_arg(args, EXPONENT);
    chosen->function = (int)sb_option(args, FUNCTION);
    return args->valid;
}

SB_INLINE sb_real with_nan(int function, sb_real first, sb_real x, sb_real exponent) {
    const sb_real result = apply(function, first, x, exponent);
    return sb_select(sb_is_nan(x) & sb_splat_mask(function != POWER), x, result);
}

OUT_OF_LINE sb_real evaluate(int function, sb_real first, sb_real x, sb_real exponent) {
    return with_nan(function, first, x, exponent);
}

SB_INLINE sb_real compute(const setup *chosen, const sb_element *element) {
    return evaluate(chosen->function, element->input[0], element->input[X], chosen->exponent);
}

/* On a GPU the call and the choice take as long as most functions, so four elements share them. */
#if SB_BY_BACKEND(0, SB_BITS == 32)
#define SB_OP_COMPUTES_BLOCKS

template <int Low, int High>
SB_INLINE float4 choose_four(int function, float4 first, float4 x, float exponent) {
    if constexpr (constexpr int MIDDLE = (Low + High) / 2; Low < MIDDLE) {
        return function < MIDDLE ? choose_four<Low, MIDDLE>(function, first, x, exponent)
                                 : choose_four<MIDDLE, High>(function, first, x, exponent);
    } else {
        return {with_nan(Low, first.x, x.x, exponent), with_nan(Low, first.y, x.y, exponent),
                with_nan(Low, first.z, x.z, exponent), with_nan(Low, first.w, x.w, exponent)};
    }
}

OUT_OF_LINE float4 evaluate_four(int function, float4 first, float4 x, float exponent) {
    return choose_four<0, FUNCTIONS>(function, first, x, exponent);
}

SB_INLINE void compute_block(const setup *chosen, const sb_element *elements, float *results) {
    const auto four = [&](int input) {
        return float4{elements[0].input[input], elements[1].input[input], elements[2].input[input],
                      elements[3].input[input]};
    };
    const float4 made = evaluate_four(chosen->function, four(0), four(X), chosen->exponent);
    memcpy(results, &made, sizeof made);
}
#endif

#include SB_DRIVER(map)
