/* The arithmetic that every kernel is written in.
 *
 * A lane type is a GNU vector on a CPU with SIMD, and a plain scalar elsewhere, CUDA included.
 * + - * / and comparisons work on both; combine comparisons with & | and sb_not. Every operation
 * is one that IEEE 754 rounds correctly, so all builds give the same bits.
 *
 * A file is compiled for one instruction set (SB_ISA_AVX2, SB_ISA_AVX512, SB_ISA_NEON or none) and
 * one width (SB_BITS, 32 or 64). sb_real, sb_exp and the rest have that width. The same names with
 * 64 appended always exist, with as many lanes, for the few steps that need float64. */
#pragma once

#include "arithmetic.h"
#include "convert.h"
#include "range.h"
#include "variates.h"
