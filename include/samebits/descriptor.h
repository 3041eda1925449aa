/* Shorthand for writing an op's descriptor.c, and for reading one. */
#ifndef SAMEBITS_DESCRIPTOR_H
#define SAMEBITS_DESCRIPTOR_H

#include <math.h>

#include "backward.h"
#include "example.h"
#include "plugin.h"
#include "shaping.h"

#define SB_PARAM(...) (&(const sb_param){sizeof(sb_param), __VA_ARGS__})
#define SB_PARAMS(...) ((const sb_param *const[]){__VA_ARGS__, NULL})
#define SB_OUTPUT(...) (&(const sb_output){sizeof(sb_output), __VA_ARGS__})
#define SB_OUTPUTS(...) ((const sb_output *const[]){__VA_ARGS__, NULL})
#define SB_CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define SB_EXAMPLE(...) .example = (&(const sb_example){__VA_ARGS__})

/* clang-format off */
#define SB_ANY_NUMBER {"a number", -HUGE_VAL, HUGE_VAL, 0, 0}
#define SB_FINITE {"a finite number", -HUGE_VAL, HUGE_VAL, 1, 1}
#define SB_NON_NEGATIVE {"a finite number >= 0", 0, HUGE_VAL, 0, 1}
#define SB_POSITIVE {"a finite number > 0", 0, HUGE_VAL, 1, 1}
#define SB_PROBABILITY {"a probability in [0, 1]", 0, 1, 0, 0}
/* clang-format on */

/* The fields that all samplers of floats share. */
#define SB_FLOAT_SAMPLER                                                                           \
    .form = SB_FORM_ELEMENTS, .flags = SB_OP_KEYED, .types = SB_FLOAT_TYPES,                       \
    .default_type = SB_FLOAT32, .outputs = SB_OUTPUTS(SB_OUTPUT("out"))

/* Likewise for integers; `more_flags` adds to the op's flags. */
#define SB_INTEGER_SAMPLER(more_flags)                                                             \
    .form = SB_FORM_ELEMENTS, .flags = SB_OP_KEYED | (more_flags), .types = SB_INTEGER_TYPES,      \
    .default_type = SB_INT64, .outputs = SB_OUTPUTS(SB_OUTPUT("out"))

/* NaN for a value that is no scalar number, so that every comparison with it is false. */
static inline double sb_scalar_of(sb_value value) {
    return value.kind == SB_INT     ? (double)value.as.integer
           : value.kind == SB_UINT  ? (double)value.as.unsigned_integer
           : value.kind == SB_FLOAT ? value.as.real
                                    : (double)NAN;
}

/* Whether a parameter is an integer that a plan fixes, and so never a tensor. */
static inline bool sb_is_option(const sb_param *param) {
    return param->role == SB_ROLE_COUNT || param->role == SB_ROLE_FLAG ||
           param->role == SB_ROLE_CHOICE || param->role == SB_ROLE_REDUCTION ||
           param->role == SB_ROLE_GRADIENT || param->role == SB_ROLE_AXIS;
}

/* Defines an op and adds it to the list that the linker gathers. A file may define several. */
#define SB_DEFINE_OP(...) SB_NUMBER_OP(__COUNTER__, __VA_ARGS__)
#define SB_NUMBER_OP(number, ...) SB_DEFINE_NUMBERED_OP(number, __VA_ARGS__)
#define SB_DEFINE_NUMBERED_OP(number, ...)                                                         \
    static const sb_op descriptor_##number = {.struct_size = sizeof(sb_op), __VA_ARGS__};          \
    SB_LIST_ENTRY(sb_ops, sb_op, descriptor_##number)

#endif
