/* How a CUDA kernel reads a tensor argument: where it lies, in whatever type it has. */
#ifndef SAMEBITS_CUDA_FETCH_CUH
#define SAMEBITS_CUDA_FETCH_CUH

#include <samebits/job.h>

#include "lanes/storage.h"

struct sb_source {
    const int64_t *offsets; /* for each slot; null in a set-up of scalars */
    /* For each parameter: whether the driver has read it already, and if so its value. */
    const bool *is_loaded;
    const sb_real *loaded;
};

/* Out of line, or every read would carry a copy of the switch over all types. */
SB_RARE double sb_read_rare_type(sb_type type, const char *at) {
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

SB_INLINE bool sb_can_fetch(sb_source source, const sb_operand *operand, int) {
    return source.offsets && operand->data;
}

template <class Real>
SB_INLINE Real sb_fetch_as(sb_source source, const sb_operand *operand, int param) {
    if (source.is_loaded && source.is_loaded[param]) {
        return source.loaded[param];
    }
    return sb_read_as<Real>(operand->type, operand->data + source.offsets[SB_SLOT_ARGS + param]);
}

SB_INLINE sb_real sb_fetch(sb_source source, const sb_operand *operand, int param) {
    return sb_fetch_as<sb_real>(source, operand, param);
}

SB_INLINE double sb_fetch64(sb_source source, const sb_operand *operand, int param) {
    return sb_fetch_as<double>(source, operand, param);
}

SB_RARE int64_t sb_read_rare_integer(sb_type type, const char *at) {
    return sb_read_integer(type, at);
}

SB_INLINE uint64_t sb_fetch_integer(sb_source source, const sb_operand *operand, int param) {
    const char *at = operand->data + source.offsets[SB_SLOT_ARGS + param];
    return operand->type == SB_INT64
               ? *reinterpret_cast<const int64_t *>(at)
               : sb_read_rare_integer(static_cast<sb_type>(operand->type), at);
}

#endif
