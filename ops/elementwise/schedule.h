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

/* On a CPU an activation is one long chain, so those of four registers are interleaved. */
#elif SB_LANES > 1 && SB_BITS == 32
#define SB_OP_COMPUTES_BLOCKS

typedef sb_real four_reals[4];

SB_INLINE void apply_four(int function, const four_reals first, const four_reals x,
                          sb_real *restrict results) {
    SB_UNROLL
    for (int i = 0; i < 4; i++) {
        results[i] = with_nan(function, first[i], x[i], sb_const(1));
    }
}

OUT_OF_LINE void evaluate_four(const setup *chosen, const four_reals first, const four_reals x,
                               sb_real *restrict results) {
    const int function = chosen->function;
    if (function == GELU) {
        apply_four(GELU, first, x, results);
    } else if (function == GELU_TANH) {
        apply_four(GELU_TANH, first, x, results);
    } else if (function == SILU) {
        apply_four(SILU, first, x, results);
    } else if (function == SIGMOID) {
        apply_four(SIGMOID, first, x, results);
    } else if (function == TANH) {
        apply_four(TANH, first, x, results);
    } else if (function == EXP) {
        apply_four(EXP, first, x, results);
    } else {
        for (int i = 0; i < 4; i++) {
            results[i] = evaluate(function, first[i], x[i], chosen->exponent);
        }
    }
}

SB_INLINE void compute_block(const setup *chosen, const sb_element *elements, sb_real *results) {
    four_reals first, x;
    SB_UNROLL
    for (int i = 0; i < 4; i++) {
        first[i] = elements[i].input[0];
        x[i] = elements[i].input[X];
    }
    evaluate_four(chosen, first, INPUTS == 1 ? first : x, results);
}
#endif

#include SB_DRIVER(map)
