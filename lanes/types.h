/* Lane types and the constants of each width. */
#pragma once

#include "target.h"

typedef float sb_scalar32;
typedef double sb_scalar64;
typedef uint32_t sb_scalar_word32;
typedef uint64_t sb_scalar_word64;

#if SB_LANES == 1
#define SB_LANE_TYPE(name, scalar) typedef scalar name
#define SB_CONVERT(x, type) ((type)(x))
typedef bool sb_mask32;
typedef bool sb_mask64;
/* A mask of one lane is combined with & and |, like any other. */
#ifdef __clang__
#if __has_warning("-Wbitwise-instead-of-logical")
#pragma clang diagnostic ignored "-Wbitwise-instead-of-logical"
#endif
#endif
#else
#define SB_LANE_TYPE(name, scalar)                                                                 \
    typedef scalar name __attribute__((vector_size(SB_LANES * sizeof(scalar))))
#define SB_CONVERT(x, type) __builtin_convertvector(x, type)
SB_LANE_TYPE(sb_mask32, int32_t);
SB_LANE_TYPE(sb_mask64, int64_t);
#endif

SB_LANE_TYPE(sb_real32, float);
SB_LANE_TYPE(sb_real64, double);
SB_LANE_TYPE(sb_word32, uint32_t);
SB_LANE_TYPE(sb_word64, uint64_t);
SB_LANE_TYPE(sb_int32, int32_t);
SB_LANE_TYPE(sb_int64, int64_t);

#define sb_scalar SB_SIZED(sb_scalar) /* one lane of sb_real */
#define sb_scalar_word SB_SIZED(sb_scalar_word)
#define sb_real SB_SIZED(sb_real)
#define sb_word SB_SIZED(sb_word)
#define sb_int SB_SIZED(sb_int)
#define sb_mask SB_SIZED(sb_mask) /* the result of a comparison */

/* A constant that differs with the width. */
#define SB_BY_WIDTH32(narrow, wide) (narrow)
#define SB_BY_WIDTH64(narrow, wide) (wide)
#define SB_BY_WIDTH(narrow, wide) SB_SIZED(SB_BY_WIDTH)(narrow, wide)

#define SB_FRACTION_BITS SB_BY_WIDTH(23, 52)
#define SB_EXPONENT_BIAS SB_BY_WIDTH(127, 1023)
#define SB_SIGN_BIT SB_BY_WIDTH(UINT32_C(1) << 31, UINT64_C(1) << 63)
#define SB_LARGEST SB_BY_WIDTH(FLT_MAX, DBL_MAX)
#define SB_SMALLEST_NORMAL SB_BY_WIDTH(FLT_MIN, DBL_MIN)
#define SB_INFINITY ((sb_scalar)INFINITY)
/* The one NaN that we write, in every dtype: the sign clear and all other bits set. */
#define SB_NAN_BITS (SB_SIGN_BIT - 1)
