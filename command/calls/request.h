/* A call of an op with its arguments by name, whose outputs, status and workspace are made for it.
 *
 *     request normal = {"normal", {ARG("mean", 1.5), ARG("std", stds)}, .shape = SHAPE(3, 4)};
 */
#pragma once

#include <string.h>

#include "target.h"
#include "tensor.h"

typedef struct argument {
    const char *name;
    sb_value value;
} argument;

typedef struct request {
    const char *op;
    argument args[SB_MAX_PARAMS]; /* in any order */
    uint32_t version;
    DLDataType dtype; /* DTYPE(SB_FLOAT16); zero: inferred */
    sb_key key;
    const tensor *keys;
    shape shape;                     /* of an element-wise op; with rank 0, inferred */
    const sb_region *region;         /* in place of `shape` */
    tensor *outputs[SB_MAX_OUTPUTS]; /* NULL: made, in `output_layout` */
    layout output_layout;            /* of the status too */
    bool without_status;
    bool saves; /* asks for the outputs that serve a backward pass */
} request;

/* A request after it has been turned into an sb_call. */
typedef struct prepared_call {
    const sb_op *op;
    sb_call call; /* points into this struct */
    sb_value args[SB_MAX_PARAMS], output_values[SB_MAX_OUTPUTS];
    sb_region region;
    shape shape;
    tensor *outputs[SB_MAX_OUTPUTS], *status, *workspace;
} prepared_call;

typedef struct outcome {
    sb_code code;
    tensor *outputs[SB_MAX_OUTPUTS]; /* NULL where absent */
    int64_t bad_count, first_bad;    /* the status */
} outcome;

/* An unknown op or argument is fatal. Where the library cannot infer an output, it is left out. */
prepared_call *prepare_call(const target *on, const request *asked);
/* Also gives the call the workspace that the plan needs. */
sb_code plan_call(const target *on, prepared_call *prepared, sb_plan **plan);
outcome run_prepared(const target *on, prepared_call *prepared);
outcome run_request(const target *on, const request *asked);

static inline sb_value value_of_unsigned(uint64_t integer) {
    return (sb_value){SB_UINT, 0, {.unsigned_integer = integer}};
}

static inline sb_value value_of_text(const char *text) {
    return sb_text_value(text, strlen(text));
}

/* NULL leaves the argument out. */
static inline sb_value value_of_tensor(const tensor *given) {
    return given ? sb_tensor_value(&given->dl) : (sb_value){SB_NONE};
}

static inline sb_value value_itself(sb_value value) {
    return value;
}

/* NULL for any other kind of value. */
static inline tensor *tensor_in(sb_value value) {
    return value.kind == SB_TENSOR ? (tensor *)value.as.tensor : NULL;
}

#define DTYPE(type) (sb_describe_type(type)->dtype)

/* clang-format off */
#define VALUE(value)                                                                               \
    _Generic((value), float: sb_float_value, double: sb_float_value, uint64_t: value_of_unsigned,  \
             char *: value_of_text, const char *: value_of_text, tensor *: value_of_tensor,        \
             const tensor *: value_of_tensor, sb_value: value_itself, default: sb_int_value)(value)
#define ARG(name, value) {name, VALUE(value)}
/* clang-format on */
