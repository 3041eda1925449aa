/* The parameters of one problem of a shaped op, each a scalar or an element of a tensor. A value
 * from a tensor has not been held to its domain. */
#pragma once

#include "lanes/storage.h"
#include <samebits/job.h>

typedef struct {
    const sb_operand *operands; /* these two by slot */
    const int64_t *offsets;
} sb_problem;

SB_INLINE bool sb_problem_has(sb_problem problem, int param) {
    return problem.operands[SB_SLOT_ARGS + param].kind != SB_NONE;
}

/* NULL where the slot has no tensor. */
SB_INLINE char *sb_problem_data(sb_problem problem, int slot) {
    char *data = problem.operands[slot].data;
    return data ? data + problem.offsets[slot] : NULL;
}

/* Modulo 2^64. */
SB_INLINE uint64_t sb_problem_integer(sb_problem problem, int param) {
    const sb_operand *operand = &problem.operands[SB_SLOT_ARGS + param];
    const char *at = sb_problem_data(problem, SB_SLOT_ARGS + param);
    return at ? (uint64_t)sb_read_integer((sb_type)operand->type, at) : operand->scalar.words[0];
}

SB_INLINE double sb_problem_real(sb_problem problem, int param) {
    const sb_operand *operand = &problem.operands[SB_SLOT_ARGS + param];
    const char *at = sb_problem_data(problem, SB_SLOT_ARGS + param);
    return at ? sb_read_double((sb_type)operand->type, at) : operand->scalar.real;
}
