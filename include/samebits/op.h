/* An op's descriptor. It is data: argument checks, shapes, language bindings, the reference page
 * and the op's rows in the test harness all come from it. */
#ifndef SAMEBITS_OP_H
#define SAMEBITS_OP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SB_MAX_RANK = 32, SB_MAX_PARAMS = 16, SB_MAX_OUTPUTS = 4 };
#define SB_MAX_ELEMENTS (INT64_C(1) << 48)
/* Kernels count bins in float32. */
#define SB_MAX_BINS (INT64_C(1) << 24)

typedef enum sb_type {
    SB_BOOL,
    SB_INT8,
    SB_INT16,
    SB_INT32,
    SB_INT64,
    SB_UINT8,
    SB_UINT16,
    SB_UINT32,
    SB_UINT64,
    SB_FLOAT16,
    SB_BFLOAT16,
    SB_FLOAT32,
    SB_FLOAT64,
    SB_TYPE_COUNT
} sb_type;

/* Sets of types, one bit each. */
#define SB_TYPE_BIT(type) (1U << (type))
#define SB_INTEGER_TYPES (SB_TYPE_BIT(SB_FLOAT16) - SB_TYPE_BIT(SB_INT8))
#define SB_FLOAT_TYPES (SB_TYPE_BIT(SB_FLOAT64 + 1) - SB_TYPE_BIT(SB_FLOAT16))
#define SB_KEY_TYPES (SB_TYPE_BIT(SB_UINT32) | SB_TYPE_BIT(SB_INT32))

/* The shape rule, which also names the driver that runs the op. */
typedef enum sb_form {
    SB_FORM_ELEMENTS, /* arguments broadcast to the output; a batch of keys leads its shape */
    SB_FORM_ROWS,     /* inputs are [rows..., columns]; parameters broadcast to the rows */
    SB_FORM_KEYS,     /* keys and arguments broadcast together; the output is [..., count?, 4] */
    SB_FORM_TERMS,    /* a loss for each element of the first input; the rest broadcast to that */
    SB_FORM_SHAPED    /* problems whose shapes the op's own rule gives; see shaping.h */
} sb_form;

typedef enum sb_role {
    SB_ROLE_PARAMETER, /* a scalar, or a tensor that broadcasts */
    SB_ROLE_INPUT,     /* the tensor to work on; inputs come first */
    SB_ROLE_EDGES,     /* a tensor [columns + 1] that all rows share */
    SB_ROLE_COUNT,     /* an integer: the extent of the output's last axis */
    SB_ROLE_FLAG,      /* 0 or 1 */
    SB_ROLE_CHOICE,    /* one of `choices`, as text or by position */
    SB_ROLE_WEIGHTS,   /* a parameter that weighs each row's loss */
    SB_ROLE_UPSTREAM,  /* a parameter that scales each row's gradient */
    SB_ROLE_REDUCTION, /* a choice, in the order of sb_reduction */
    SB_ROLE_GRADIENT,  /* a flag that asks for the gradient output */
    SB_ROLE_COLUMNS,   /* a tensor [columns] that all rows share */
    SB_ROLE_AXIS,   /* an axis of the first input: for a row op, the one that holds the columns */
    SB_ROLE_TENSOR, /* of a shaped op: like an input, but with no say in the call's type */
    SB_ROLE_SIZES   /* of a shaped op: a list of extents, which it sees as this slot's sb_inner */
} sb_role;

typedef enum sb_reduction {
    SB_REDUCE_NONE,
    SB_REDUCE_SUM,
    SB_REDUCE_MEAN,
    SB_REDUCE_MEAN_NONZERO
} sb_reduction;

/* Scalars and tensors alike are converted to this before a kernel sees them. */
typedef enum sb_precision {
    SB_PRECISION_COMPUTE, /* float64 in a 64-bit kernel, else float32 */
    SB_PRECISION_FLOAT64,
    SB_PRECISION_INT64 /* integers only, modulo 2^64 */
} sb_precision;

enum {
    SB_PARAM_REQUIRED = 1,
    SB_PARAM_OPTIONAL = 2,       /* has no default; the kernel asks whether it was given */
    SB_PARAM_TAKES_TEXT = 4,     /* text reaches the kernel as a 128-bit digest */
    SB_PARAM_DIFFERENTIABLE = 8, /* the result has a derivative for it */
    SB_PARAM_PER_ROW = 16,       /* of an SB_OP_JOINT op: it lacks the last axis */
    SB_PARAM_LABEL = 32,         /* it names a column, so its examples lie in [0, columns) */
    SB_PARAM_OFFSETS = 64,       /* its examples rise, from example_low to example_high */
    /* Of a shaped op's first parameter: the result is made of a tensor's elements, bit for bit. So
     * it may have any type, gives the call that type, and holds no bad value. */
    SB_PARAM_COPIED = 128,
    /* Of an optional count: the room in a shaped op's later outputs, into which the first holds
     * offsets. Bad values are counted by the rows between those. A call without it makes the
     * offsets alone, so a binding that may wait then runs again with the largest last one. */
    SB_PARAM_FOUND_SIZE = 256
};

/* As sb_param.inner_axes. */
enum {
    SB_WHOLE = -1,     /* all of them, so that every problem sees the whole tensor */
    SB_AFTER_KEYS = -2 /* all but as many leading ones as a batch of keys has */
};

/* The valid values of a parameter. NaN lies in no domain. */
typedef struct sb_domain {
    const char *needs; /* in words, for messages; NULL: anything goes, NaN too */
    double low, high;
    uint8_t low_open, high_open;
} sb_domain;

struct sb_backward;

typedef struct sb_param {
    size_t struct_size;
    const char *name;
    const char *summary;
    uint32_t role;      /* sb_role */
    uint32_t precision; /* sb_precision */
    uint32_t flags;
    double default_value;
    sb_domain domain;
    const char *const *choices; /* ends with NULL */
    /* Examples are drawn from [example_low, example_high]; any mix of them is a valid call. */
    double example_low, example_high;
    /* Optional parameters may exclude each other. An example gives those of one set, and those
     * whose mask is 0. There are two sets, 1 and 2. */
    uint32_t example_sets;
    /* Optional. A formula for this parameter's gradient, which docs/derivatives.md defines. */
    const char *derivative;
    /* Of a shaped op: how many of a tensor's last axes lie inside one problem. */
    int32_t inner_axes;
    /* Their extents in an example, such as "n 7": numbers, n for one that examples vary, or m for
     * the larger of n and the batch's size. */
    const char *example_axes;
    uint32_t types; /* the set that a tensor may have; 0: all that its precision allows */
    /* Optional. The op that gives this parameter's gradient; see backward.h. */
    const struct sb_backward *backward;
} sb_param;

typedef enum sb_extent {
    SB_EXTENT_ELEMENTS, /* one value for each element or column */
    SB_EXTENT_ROWS,     /* one value for each row */
    SB_EXTENT_LOSS,     /* one for each row or one in all, by the reduction; float32 at least */
    SB_EXTENT_GRADIENT, /* the first input's shape; only where the gradient flag is set */
    SB_EXTENT_TYPED     /* of a shaped op: its rule gives this output a type of its own */
} sb_extent;

typedef struct sb_output {
    size_t struct_size;
    const char *name;
    uint32_t extent; /* sb_extent */
} sb_output;

enum {
    SB_OP_KEYED = 1,
    SB_OP_RAW_KEY = 2,      /* the op's name is not mixed into the seed */
    SB_OP_WIDE = 4,         /* a shaped op, or one of integer elements, with only a 64-bit kernel */
    SB_OP_BAD_RESULTS = 8,  /* valid arguments can still give an element a bad value */
    SB_OP_CHAINED = 16,     /* an element-wise sampler that the chain driver runs */
    SB_OP_JOINT = 32,       /* a chained op whose last axis is one draw, flagged as one row */
    SB_OP_TAKES_SHAPE = 64, /* a shaped op whose batch is a region, as an element-wise op's is */
    SB_OP_COUNTS_SHAPE = 128 /* with that: the full tensor is the batch of keys, then the count */
};

struct sb_inquiry;
struct sb_shaping;
struct sb_value;

typedef struct sb_op {
    size_t struct_size;
    const char *name;
    uint32_t version;
    const char *summary;
    uint32_t form; /* sb_form */
    uint32_t flags;
    uint32_t types;                  /* the set of result types */
    uint32_t default_type;           /* sb_type */
    const sb_param *const *params;   /* ends with NULL */
    const sb_output *const *outputs; /* ends with NULL */
    /* In words, what the kernel asks of the values beyond each one's domain; or NULL. */
    const char *needs;
    /* Optional. Judges the arguments together, and may read scalars but no tensor's data. Returns
     * what the call needs that it lacks, or NULL. */
    const char *(*check)(const struct sb_value *args);
    /* The shape rule of SB_FORM_SHAPED. Likewise returns what the call needs, or NULL. */
    const char *(*shapes)(struct sb_shaping *call);
    /* Optional, for an op that relates one tensor to another. Names the cause of a bad value where
     * the domains cannot, and returns whether it has; see inquiry.h. */
    bool (*explain)(struct sb_inquiry *inquiry);
} sb_op;

#endif
