/* Valid calls of any op, from its descriptor alone. The golden hashes depend on all of this. */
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

/* Both sets, times every flag and choice, times all scalars or all tensors. */
uint32_t variant_count(const sb_op *op);
recipe recipe_of(const sb_op *op, sb_type type, uint32_t variant, shape space, int64_t columns);

/* Argument i is parameter i, with no name where it is left out. Tensors are dense and on the host.
 * Every value but an edge is exact in every float type. */
request make_example(const recipe *from);
/* With copies of the tensor arguments and keys. */
request move_request(layout order, DLDevice device, const request *from);

/* Whether an op has SB_OP_JOINT. Its recipe's space is its rows; its shape has the columns too. */
bool is_joint(const sb_op *op);
bool takes_shape(const sb_op *op);
/* Whether a call's tensors have a space. Where they do not, only a batch of keys can give one. */
bool has_space(const sb_op *op);
/* Whether every row or problem sees the whole of a parameter's tensor. */
bool is_shared(const sb_param *param);
/* Whether a tensor has only the keys' batch, and all its other axes are core axes. */
bool follows_keys(const sb_param *param);
/* Of a tensor whose axes hold no "..." or "*". */
int count_core_axes(const sb_param *param);
/* Whether a parameter has SB_PARAM_COPIED. */
bool is_copied(const sb_param *param);
shape shape_of(const recipe *from);
/* Whether a parameter may be a scalar or a tensor that broadcasts. */
bool is_numeric(const sb_param *param);
/* SplitMix64 (Steele, Lea and Flood, 2014), which shares nothing with the library's generator. */
uint64_t next_random(uint64_t *state);
