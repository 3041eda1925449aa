/* Makes valid calls of any op from its descriptor alone. A recipe says which call to make. The
 * golden hashes depend on all of this code, so do not change the calls that it makes. */
#pragma once

#include "request.h"

typedef struct recipe {
    const sb_op *op;
    sb_type type;
    shape space;      /* the elements, rows or keys */
    int64_t columns;  /* a row's length, or a count */
    uint32_t set;     /* of optional parameters: 1 or 2 */
    uint32_t options; /* a digit for each flag and choice, in mixed radix */
    uint32_t tensors; /* a bit for each parameter that is a tensor though it may be a scalar */
    int32_t key_rank; /* how many leading axes have their own keys; with 0, the key is a value */
    uint64_t seed;
} recipe;

/* How many variants of a call there are. They cover both sets of optional parameters, every value
 * of each flag and choice, and numbers both as scalars and as tensors. */
uint32_t variant_count(const sb_op *op);
recipe recipe_of(const sb_op *op, sb_type type, uint32_t variant, shape space, int64_t columns);

/* Argument i of the result is parameter i, and has no name if it is left out. The tensors are dense
 * and on the host. Every value but a bin's edge is exact in every float type. */
request make_example(const recipe *from);
/* The same request, with its tensor arguments and keys copied to another layout and device. */
request move_request(layout order, DLDevice device, const request *from);

/* Whether an op has SB_OP_JOINT, as dirichlet does. Its recipe's space is then its rows, and
 * shape_of() adds the columns. */
bool is_joint(const sb_op *op);
bool takes_shape(const sb_op *op);
/* Whether the op's tensors can have batch axes. If not, only a batch of keys gives it a batch. */
bool has_space(const sb_op *op);
/* Whether every row or problem sees the whole of a parameter's tensor. */
bool is_shared(const sb_param *param);
/* Whether a tensor has only the keys' batch, and all its other axes are core axes. */
bool follows_keys(const sb_param *param);
/* The parameter's axes must not hold "..." or "*". */
int count_core_axes(const sb_param *param);
/* Whether a parameter has SB_PARAM_COPIED. */
bool is_copied(const sb_param *param);
shape shape_of(const recipe *from);
/* Whether a parameter may be a scalar or a tensor that broadcasts. */
bool is_numeric(const sb_param *param);
/* SplitMix64 (Steele, Lea and Flood, 2014), which shares nothing with the library's generator. */
uint64_t next_random(uint64_t *state);
