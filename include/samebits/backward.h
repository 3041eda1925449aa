/* How a descriptor says that a parameter has a gradient. docs/derivatives.md has examples.
 *
 * The parameter names a backward op, and where each of that op's arguments comes from. An argument
 * that has no binding is the forward call's argument or output of the same name; if there is none,
 * it is left out. A backward op that takes a key gets the forward call's key and region.
 *
 * The host sums the result over the axes along which the parameter was broadcast, with the op
 * `sum`. It saves for the backward pass only the arguments and outputs that these calls read. */
#ifndef SAMEBITS_BACKWARD_H
#define SAMEBITS_BACKWARD_H

#include <string.h>

#include "op.h"

typedef enum sb_binding_kind {
    SB_BIND_NOTHING,  /* the argument is left out */
    SB_BIND_SAVED,    /* the forward call's argument or output called `name` */
    SB_BIND_GRADIENT, /* the gradient that arrives at the output called `name` */
    SB_BIND_NUMBER,   /* `number` */
    SB_BIND_CHOICE,   /* the choice called `name` */
    SB_BIND_SHAPE,    /* the shape of the parameter whose gradient this is; not for an inner call */
    SB_BIND_RESULT,   /* the result of `call`, such as the same draw without its scale */
    SB_BIND_EXTENT    /* of the forward call's tensor `name` along axis `number`; -1 is the last */
} sb_binding_kind;

typedef struct sb_binding {
    const char *param; /* of the backward op; NULL ends a list */
    uint32_t kind;     /* sb_binding_kind */
    const char *name;
    double number;
    const struct sb_backward *call;
} sb_binding;

typedef struct sb_backward {
    size_t struct_size;
    const char *op; /* version 1 of this op, or SB_SELF; NULL passes the gradient on as it is */
    const sb_binding *bindings;
    uint32_t output; /* which of that op's outputs is the result */
    /* 1 for an op that copies or gives indices, and so is given no dtype. Any other computes in
     * float64 where the arriving gradient is that, and else in float32. */
    uint32_t keeps_type;
    /* Optional. Where the forward call sets this flag, `otherwise` stands in for this call. Without
     * that, the parameter then has no gradient. Inner calls have neither. */
    const char *unless;
    const struct sb_backward *otherwise;
} sb_backward;

/* The forward op itself, in the same version. */
#define SB_SELF "self"

/* The position of a parameter, or -1. */
static inline int sb_param_index(const sb_op *op, const char *name) {
    for (int i = 0; name && op->params[i]; i++) {
        if (strcmp(op->params[i]->name, name) == 0) {
            return i;
        }
    }
    return -1;
}

/* The position of an output, or -1. */
static inline int sb_output_index(const sb_op *op, const char *name) {
    for (int i = 0; name && op->outputs[i]; i++) {
        if (strcmp(op->outputs[i]->name, name) == 0) {
            return i;
        }
    }
    return -1;
}

/* Where an argument of a backward op comes from, whether or not a binding names it. */
static inline sb_binding sb_binding_of(const sb_op *forward, const sb_backward *backward,
                                       const char *param) {
    for (const sb_binding *each = backward->bindings; each && each->param; each++) {
        if (strcmp(each->param, param) == 0) {
            return *each;
        }
    }
    const int saved = sb_param_index(forward, param) >= 0 || sb_output_index(forward, param) >= 0;
    const sb_binding same_name = {param, saved ? SB_BIND_SAVED : SB_BIND_NOTHING, param, 0, NULL};
    return same_name;
}

/* Dropout's x has .backward = SB_BACKWARD(SB_SELF, SB_GRAD("x")). */
#define SB_BACKWARD(op, ...) SB_BACKWARD_WITH(op, SB_BINDINGS(__VA_ARGS__))
#define SB_BACKWARD_WITH(...) (&(const sb_backward){sizeof(sb_backward), __VA_ARGS__})
#define SB_BINDINGS(...) ((const sb_binding[]){__VA_ARGS__, {NULL}})
#define SB_PASS_GRADIENT SB_BACKWARD_WITH(NULL)

/* clang-format off */
#define SB_LEFT_OUT(param) {param, SB_BIND_NOTHING}
#define SB_SAVED(param, name) {param, SB_BIND_SAVED, name}
#define SB_GRAD(param) SB_GRAD_AT(param, "out")
#define SB_GRAD_AT(param, output) {param, SB_BIND_GRADIENT, output}
#define SB_NUMBER(param, value) {param, SB_BIND_NUMBER, .number = (value)}
#define SB_CHOICE(param, name) {param, SB_BIND_CHOICE, name}
#define SB_OWN_SHAPE(param) {param, SB_BIND_SHAPE}
#define SB_EXTENT(param, name, axis) {param, SB_BIND_EXTENT, name, axis}
#define SB_LAST_EXTENT(param, name) SB_EXTENT(param, name, -1)
#define SB_RESULT(param, backward) {param, SB_BIND_RESULT, .call = (backward)}
/* clang-format on */

#endif
