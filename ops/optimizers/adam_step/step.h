/* Adam (Kingma and Ba, 2015), with the decoupled decay of Loshchilov and Hutter (2019). The factors
 * are worked out in float64 and rounded once. */
#pragma once

#include "kernel/kernel.h"
#include "params.h"

/* The first three are also the outputs. */
enum { INPUTS = GRAD + 1, OUTPUTS = GRAD };

typedef struct {
    sb_scalar shrink, pull; /* the two kinds of decay */
    sb_scalar gain1, beta2, gain2, root_scale, eps, step_size;
} factors;

/* 1 - beta^step by repeated squaring. It works on that difference, so nothing cancels. */
SB_INLINE double bias_correction(double beta, double step) {
    if (!(step >= 1 && step < 0x1p62)) {
        return (double)NAN;
    }
    double gap = 0, of_bit = 1 - beta;
    for (int64_t rest = (int64_t)step; rest > 0; rest >>= 1) {
        gap = rest & 1 ? fma(of_bit, 1 - gap, gap) : gap;
        of_bit *= 2 - of_bit;
    }
    return gap;
}

SB_RARE double read_setting(int type, const char *at) {
    return sb_read_double((sb_type)type, at);
}

/* For the element at `offsets`, which go by slot. */
SB_INLINE factors factors_at(const sb_operand *operands, const int64_t *offsets) {
    double given[DECOUPLED];
    SB_UNROLL
    for (int i = STEP; i < DECOUPLED; i++) {
        const sb_operand *operand = &operands[SB_SLOT_ARGS + i];
        given[i] = operand->data
                       ? read_setting(operand->type, operand->data + offsets[SB_SLOT_ARGS + i])
                       : operand->scalar.real;
    }
    const bool decoupled = operands[SB_SLOT_ARGS + DECOUPLED].scalar.words[0] != 0;
    factors made;
    made.shrink = (sb_scalar)(decoupled ? 1 - given[LR] * given[WEIGHT_DECAY] : 1);
    made.pull = (sb_scalar)(decoupled ? 0 : given[WEIGHT_DECAY]);
    made.gain1 = (sb_scalar)(1 - given[BETA1]);
    made.beta2 = (sb_scalar)given[BETA2];
    made.gain2 = (sb_scalar)(1 - given[BETA2]);
    made.root_scale = (sb_scalar)(1 / sqrt(bias_correction(given[BETA2], given[STEP])));
    made.eps = (sb_scalar)given[EPS];
    made.step_size = (sb_scalar)(given[LR] / bias_correction(given[BETA1], given[STEP]));
    return made;
}

/* Whether all elements along an axis have the same factors. */
static inline bool shares_factors(const sb_axis *axis) {
    bool shares = true;
    for (int i = STEP; i < DECOUPLED; i++) {
        shares &= axis->stride[SB_SLOT_ARGS + i] == 0;
    }
    return shares;
}

SB_INLINE void take_step(const factors *by, sb_real values[INPUTS]) {
    const sb_real param = values[PARAM];
    const sb_real grad =
        by->pull != 0 ? sb_fma(param, sb_splat(by->pull), values[GRAD]) : values[GRAD];
    /* From the nearer end, so that a beta1 of 0 gives the gradient itself. */
    const bool keeps_most = by->gain1 < (sb_scalar)0.5;
    const sb_real mean =
        sb_fma(grad - values[EXP_AVG], sb_splat(keeps_most ? by->gain1 : by->gain1 - 1),
               keeps_most ? values[EXP_AVG] : grad);
    const sb_real square = sb_fma(grad * by->gain2, grad, values[EXP_AVG_SQ] * by->beta2);
    const sb_real root = sb_fma(sb_sqrt(square), sb_splat(by->root_scale), sb_splat(by->eps));
    values[PARAM] = sb_canonical(sb_fma(mean / root, sb_splat(-by->step_size), param * by->shrink));
    values[EXP_AVG] = sb_canonical(mean);
    values[EXP_AVG_SQ] = sb_canonical(square);
}
