/* Between a tensor of any type and stride and the dense arrays that kernels use. */
#ifndef SAMEBITS_CPU_ARRAYS_STAGE_H
#define SAMEBITS_CPU_ARRAYS_STAGE_H

#include "lanes/lanes.h"
#include "plugins/cpu/drivers.h"

static inline int sb_staged_size(const sb_operand *operand) {
    return operand->precision == SB_FLOAT32 ? 4 : 8;
}

/* Whether a kernel can read an argument where it lies. */
static inline bool sb_needs_no_staging(const sb_operand *operand, int64_t stride) {
    return operand->type == operand->precision && stride == sb_staged_size(operand);
}

/* Whether a kernel can write its results straight to an output. */
static inline bool sb_takes_results(const sb_operand *output, int64_t stride) {
    return stride == sizeof(sb_scalar) && sb_type_size(output->type) == sizeof(sb_scalar);
}

#define sb_stage_in SB_PER_BUILD(sb_stage_in)
void sb_stage_in(const sb_operand *operand, int64_t offset, int64_t stride, int count,
                 void *staged);

#define sb_stage_out SB_PER_BUILD(sb_stage_out)
void sb_stage_out(const sb_operand *output, int64_t offset, int64_t stride, int count,
                  const void *results);

#endif
