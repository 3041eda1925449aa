/* A gamma variate, drawn to the end, for kernels of the chain driver. */
#pragma once

#include "kernel/chain.h"

#include "standard_gamma.h"

/* An attempt is two tries, one for each normal of a pair. Its words use the first sub-draws. */
enum { GAMMA_WORDS = 4, GAMMA_SUB_DRAWS = GAMMA_WORDS / (int)SB_PER_BLOCK };

SB_INLINE gamma_draw select_gamma(sb_mask mask, gamma_draw yes, gamma_draw no) {
    const gamma_draw draw = {sb_select(mask, yes.body, no.body), sb_select(mask, yes.fade, no.fade),
                             (sb_mask)((mask & yes.fades) | (sb_not(mask) & no.fades))};
    return draw;
}

/* Lanes that are invalid, or whose alpha is 0, draw nothing and get 1. */
SB_INLINE gamma_draw draw_gamma(sb_chain *chain, int64_t column, sb_real alpha) {
    sb_mask pending = chain->args.valid & (alpha > 0);
    const gamma_law law = gamma_law_of(sb_select(pending, alpha, sb_const(1)));
    gamma_draw draw = {sb_const(1), sb_const(0), law.fades};
    for (int attempt = 0; sb_chain_goes_on(chain, pending, attempt); attempt++) {
        sb_word words[GAMMA_WORDS];
        sb_real normals[2];
        SB_UNROLL
        for (int sub_draw = 0; sub_draw < GAMMA_SUB_DRAWS; sub_draw++) {
            sb_chain_draw(chain, column, attempt, sub_draw,
                          words + (ptrdiff_t)sub_draw * SB_PER_BLOCK);
        }
        sb_normal_pair(words[0], words[1], normals);
        SB_UNROLL
        for (int i = 0; i < 2; i++) {
            if (sb_any(pending)) {
                gamma_draw tried;
                const sb_mask accepted = try_gamma(&law, normals[i], words[2 + i], &tried);
                draw = select_gamma(pending & accepted, tried, draw);
                pending &= sb_not(accepted);
            }
        }
    }
    return draw;
}
