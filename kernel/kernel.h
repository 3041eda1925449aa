/* What an op's kernel.c is written against. It includes this first, then defines its maths, and
 * ends by including one header of drivers/, which says what it must have defined. The same file is
 * compiled for every instruction set, for CUDA, and for both widths. */
#pragma once

#include "backend.h"
#include "lanes/lanes.h"
#include "lanes/storage.h"
#include <samebits/plugin.h>

enum {
    SB_MAX_INPUTS = 2,
    SB_MAX_NORMALS = 2,
    SB_MAX_WORDS = 4,
    SB_PER_BLOCK = 128 / SB_BITS /* the words in a Philox block, and so its elements */
};

/* The arguments of some elements or rows. A parameter goes by its position in the descriptor, and
 * must be read in the precision that it has there. */
typedef struct {
    const sb_operand *operands;
    sb_source source;
    sb_type type; /* of the call */
    int64_t columns;
    sb_mask valid;     /* cleared where a value that was read lies outside its domain */
    sb_mask fast_path; /* see sb_element */
} sb_args;

SB_INLINE sb_args sb_args_from(const sb_operand *slots, int type, int64_t columns,
                               sb_source source) {
    const sb_mask all = sb_splat_mask(true);
    const sb_args args = {slots + SB_SLOT_ARGS, source, (sb_type)type, columns, all, all};
    return args;
}

SB_INLINE bool sb_given(const sb_args *args, int param) {
    return args->operands[param].kind != SB_NONE;
}

/* A count, flag or choice. */
SB_INLINE int64_t sb_option(const sb_args *args, int param) {
    return (int64_t)args->operands[param].scalar.words[0];
}

SB_INLINE sb_real sb_arg(sb_args *args, int param) {
    const sb_operand *operand = &args->operands[param];
    if (!sb_can_fetch(args->source, operand, param)) {
        return sb_splat(SB_BY_WIDTH(operand->real32, operand->scalar.real));
    }
    const sb_real x = sb_fetch(args->source, operand, param);
    args->valid &=
        sb_splat_mask(!operand->has_domain) | ((x >= SB_BY_WIDTH(operand->low32, operand->low)) &
                                               (x <= SB_BY_WIDTH(operand->high32, operand->high)));
    return x;
}

SB_INLINE void sb_check_domain64(sb_args *args, const sb_operand *operand, sb_real64 x) {
    args->valid &= sb_splat_mask(!operand->has_domain) |
                   (sb_narrow_mask(sb_at_most64(sb_splat64(operand->low), x) &
                                   sb_at_most64(x, sb_splat64(operand->high))));
}

SB_INLINE sb_real64 sb_arg64(sb_args *args, int param) {
    const sb_operand *operand = &args->operands[param];
    if (!sb_can_fetch(args->source, operand, param)) {
        return sb_splat64(operand->scalar.real);
    }
    const sb_real64 x = sb_fetch64(args->source, operand, param);
    sb_check_domain64(args, operand, x);
    return x;
}

/* Modulo 2^64. A domain must lie in [0, 2^63), and judges the nearest float64, as for a scalar. */
SB_INLINE sb_word64 sb_arg_integer(sb_args *args, int param) {
    const sb_operand *operand = &args->operands[param];
    if (!sb_can_fetch(args->source, operand, param)) {
        return sb_splat_word64(operand->scalar.words[0]);
    }
    const sb_word64 x = sb_fetch_integer(args->source, operand, param);
    sb_check_domain64(args, operand, sb_real_of_int64((sb_int64)x));
    return x;
}

/* Whether the top bit of such an argument stands for 2^63, and not for its sign. */
SB_INLINE bool sb_arg_is_unsigned(const sb_args *args, int param) {
    return args->operands[param].type == SB_UINT64;
}

/* What the map and rejection drivers know of an element. Each normal and word is independent of
 * all others: draw number d, normals first, comes from sub-draw d. */
typedef struct {
    sb_real input[SB_MAX_INPUTS];
    sb_real normal[SB_MAX_NORMALS];
    sb_word word[SB_MAX_WORDS];
    /* A constant. It is true only in the drivers' fastest loops, which take scalar parameters whose
     * set-up left sb_args.fast_path set. A kernel may then skip steps that would change no bit. */
    bool fast_path;
} sb_element;

/* For an op whose outputs are integers; a narrower type keeps the low bits. */
SB_INLINE sb_real sb_integer_result(sb_word word) {
    return sb_as_real(word);
}

/* For an op with SB_OP_BAD_RESULTS: whether a try's result says that its element is bad. */
SB_INLINE sb_mask sb_is_bad_result(sb_type type, sb_real result) {
    return sb_as_word(result) == sb_bad_result(type);
}
