/* How a CUDA kernel reads a tensor argument: where it lies, in whatever type it has. */
#pragma once

#include <samebits/job.h>

#include "lanes/storage.h"

/* With neither offsets nor values, as in a set-up of scalars, there is nothing to fetch. */
struct sb_source {
    const int64_t *offsets; /* for each slot */
    /* Or the value of each parameter, scalars too, that the driver has read already. A kernel takes
     * it in one precision, and the compiler drops the reads for the others. */
    const sb_real *reals;
    const double *wides;
    const uint64_t *integers;
};

/* Out of line, or every read would carry a copy of the switch over all types. */
SB_RARE __attribute__((pure)) double sb_read_rare_type(sb_type type, const char *at) {
    return sb_read_double(type, at);
}

template <class Real> SB_INLINE Real sb_read_as(int type, const char *at) {
    if (type == SB_FLOAT32) {
        return static_cast<Real>(*reinterpret_cast<const float *>(at));
    }
    return static_cast<Real>(type == SB_FLOAT64
                                 ? *reinterpret_cast<const double *>(at)
                                 : sb_read_rare_type(static_cast<sb_type>(type), at));
}

SB_RARE __attribute__((pure)) int64_t sb_read_rare_integer(sb_type type, const char *at) {
    return sb_read_integer(type, at);
}

template <>
__host__ __device__ __forceinline__ uint64_t sb_read_as<uint64_t>(int type, const char *at) {
    return type == SB_INT64 ? *reinterpret_cast<const int64_t *>(at)
                            : sb_read_rare_integer(static_cast<sb_type>(type), at);
}

SB_INLINE bool sb_can_fetch(sb_source source, const sb_operand *operand, int) {
    return source.reals || (source.offsets && operand->data);
}

template <class Value>
SB_INLINE Value sb_fetch_from(const Value *values, sb_source source, const sb_operand *operand,
                              int param) {
    return values ? values[param]
                  : sb_read_as<Value>(operand->type,
                                      operand->data + source.offsets[SB_SLOT_ARGS + param]);
}

SB_INLINE sb_real sb_fetch(sb_source source, const sb_operand *operand, int param) {
    return sb_fetch_from(source.reals, source, operand, param);
}

SB_INLINE double sb_fetch64(sb_source source, const sb_operand *operand, int param) {
    return sb_fetch_from(source.wides, source, operand, param);
}

SB_INLINE uint64_t sb_fetch_integer(sb_source source, const sb_operand *operand, int param) {
    return sb_fetch_from(source.integers, source, operand, param);
}
