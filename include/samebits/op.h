/* An op's descriptor. It is data: argument checks, shapes, language bindings, the reference page
 * and the op's rows in the test harness all come from it.
 *
 * A call is a batch of independent elements, rows or problems. As with NumPy's generalised ufuncs,
 * each tensor names its core axes, which are its last ones and lie inside one problem. The axes
 * before them are batch axes, which broadcast. So cross_entropy is (classes),()->(). The text in
 * `axes` is a list with commas and no spaces, or NULL for no core axes:
 *
 *     classes     Axes of one name have one extent. A count of that name gives it, too.
 *     bins+1      One more than that extent.
 *     classes?    The axis may broadcast: its extent may be 1, or it may be missing.
 *     4           A constant extent.
 *     ...         Any number of axes, the same in each tensor. The first tensor that has them keeps
 *                 as many batch axes as the keys have.
 *     *           Any number of axes that are this tensor's own. For an output, the op's rule
 *                 lists them.
 *     rows/       In an output: a host may cut the call along this axis.
 * A name has at most 15 characters. */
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

/* The driver that runs the op, and what gives a call its batch. */
typedef enum sb_form {
    SB_FORM_ELEMENTS, /* the region, else the output, else the arguments */
    SB_FORM_ROWS,     /* the first input, else the arguments; there is one core axis */
    SB_FORM_KEYS,     /* the keys and the arguments, which broadcast together */
    SB_FORM_TERMS,    /* the first input; there is a loss for each of its elements */
    SB_FORM_SHAPED    /* the keys and the arguments; the op has a driver of its own */
} sb_form;

typedef enum sb_role {
    SB_ROLE_PARAMETER, /* a scalar, or a tensor that broadcasts */
    SB_ROLE_INPUT,     /* the tensor to work on; inputs come first */
    SB_ROLE_EDGES,     /* a tensor of the bins' edges, which a row driver reads */
    SB_ROLE_COUNT,     /* an integer, which gives the extent of the axes of its name */
    SB_ROLE_FLAG,      /* 0 or 1 */
    SB_ROLE_CHOICE,    /* one of `choices`, as text or by position */
    SB_ROLE_WEIGHTS,   /* a parameter that weighs each row's loss */
    SB_ROLE_UPSTREAM,  /* a parameter that scales each row's gradient */
    SB_ROLE_REDUCTION, /* a choice, in the order of sb_reduction */
    SB_ROLE_GRADIENT,  /* a flag that asks for the gradient output */
    SB_ROLE_COLUMNS,   /* a tensor with a value for each column, which a row driver reads */
    SB_ROLE_AXIS,      /* an axis of the first input; a row op has its core axis there */
    SB_ROLE_TENSOR,    /* like an input, but with no say in the call's type */
    SB_ROLE_SIZES      /* a list of integers, which a kernel sees as this slot's sb_inner */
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
    SB_PARAM_OPTIONAL = 2,   /* has no default; the kernel asks whether it was given */
    SB_PARAM_TAKES_TEXT = 4, /* text reaches the kernel as a 128-bit digest */
    SB_PARAM_SHARED = 16,    /* it has no batch axes: every problem sees the whole of it */
    /* Of a list of sizes: it names axes of the first input, and may be one integer. If all are
     * counted from the end, the axes before them are batch axes of a first input that has "*". */
    SB_PARAM_AXES = 32,
    /* Of a shaped op's first parameter: the result is made of a tensor's elements, bit for bit. So
     * it may have any type, gives the call that type, and holds no bad value. */
    SB_PARAM_COPIED = 128,
    /* Of an optional count: the room in a shaped op's later outputs, into which the first holds
     * offsets. Bad values are counted by the rows between those. A call without it makes the
     * offsets alone, so a binding that may wait then runs again with the largest last one. */
    SB_PARAM_FOUND_SIZE = 256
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
    const char *axes;           /* a tensor's core axes */
    const struct sb_example *example;
    uint32_t types; /* the set that a tensor may have; 0: all that its precision allows */
    /* Optional. The op that gives this parameter's gradient; see backward.h. */
    const struct sb_backward *backward;
} sb_param;

enum {
    SB_OUTPUT_WIDENED = 1,   /* its type is the call's, but float32 at least */
    SB_OUTPUT_TYPED = 2,     /* the op's rule gives it a type of its own */
    SB_OUTPUT_REDUCED = 4,   /* it has batch axes only where the reduction is "none" */
    SB_OUTPUT_SHARED = 8,    /* it never has batch axes */
    SB_OUTPUT_GRADIENT = 16, /* it is the first input's gradient, made where that flag is set */
    SB_OUTPUT_SAVED = 32,    /* it serves the backward pass, and is made where the call gives it */
    /* It is the next value of the parameter with its own number, and may lie exactly on that. A
     * shaped op needs this to work in place, other than for its gradient. */
    SB_OUTPUT_UPDATE = 64
};

typedef struct sb_output {
    size_t struct_size;
    const char *name;
    const char *axes; /* its core axes; it is not made if they name a count that was left out */
    uint32_t flags;
    const char *when; /* NULL, or a flag or choice that must be above 0 for it to be made */
} sb_output;

enum {
    SB_OP_KEYED = 1,
    SB_OP_RAW_KEY = 2,      /* the op's name is not mixed into the seed */
    SB_OP_WIDE = 4,         /* a shaped op, or one of integer elements, with only a 64-bit kernel */
    SB_OP_BAD_RESULTS = 8,  /* valid arguments can still give an element a bad value */
    SB_OP_CHAINED = 16,     /* an element-wise sampler that the chain driver runs */
    SB_OP_JOINT = 32,       /* a chained op with one core axis, which the region includes */
    SB_OP_TAKES_SHAPE = 64, /* a shaped op whose batch is a region, as an element-wise op's is */
    SB_OP_COUNTS_SHAPE = 128, /* the batch is that of the keys, then the first parameter, a count */
    SB_OP_DEFAULT = 256,      /* this version, not version 1, serves a call that names none */
    SB_OP_BACKWARD = 512      /* the op serves another's backward pass */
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
    /* Optional. Judges one problem, and settles what `axes` cannot say of the outputs; see
     * shaping.h. Likewise returns what the call needs, or NULL. */
    const char *(*rule)(struct sb_shaping *call);
    const char *draws_as; /* NULL, or the name of the op whose random words this one shares */
    /* Optional, for an op that relates one tensor to another. Names the cause of a bad value where
     * the domains cannot, and returns whether it has; see inquiry.h. */
    bool (*explain)(struct sb_inquiry *inquiry);
} sb_op;

#endif
