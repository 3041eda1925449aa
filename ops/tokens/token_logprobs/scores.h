/* How both backends read a token, and write its results. Offsets go by slot. */
#pragma once

#include "params.h"

#include "../logprobs.h"
#include "kernel/drivers/loss.h"
#include "kernel/problem.h"

/* -1 for a token that is no class. */
SB_INLINE int32_t sb_given_token(const sb_operand *operands, const int64_t *offsets,
                                 int64_t columns) {
    const sb_problem problem = {operands, offsets};
    const uint64_t token = sb_problem_integer(problem, TOKENS);
    return token < (uint64_t)columns ? (int32_t)token : -1;
}

SB_INLINE void sb_write_score(const sb_operand *operands, const int64_t *offsets,
                              const sb_token_score *score) {
    const sb_operand *stats = &operands[SB_SLOT_ROW_STATS];
    sb_write_scalar(&operands[SB_SLOT_OUTPUT], offsets[SB_SLOT_OUTPUT], score->logprob);
    if (operands[SB_SLOT_ENTROPY].data) {
        sb_write_scalar(&operands[SB_SLOT_ENTROPY], offsets[SB_SLOT_ENTROPY], score->entropy);
    }
    if (stats->data) {
        SB_UNROLL
        for (int i = 0; i < SB_LAW_STATS; i++) {
            *(sb_scalar *)(stats->data + offsets[SB_SLOT_ROW_STATS] + i * stats->last_stride) =
                score->saved[i];
        }
    }
}
