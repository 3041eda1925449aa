/* A checked call, as the registry hands it to a backend. Of these structs only sb_job may grow. */
#ifndef SAMEBITS_JOB_H
#define SAMEBITS_JOB_H

#include <stdbool.h>

#include "samebits.h"

/* Everything that moves as a loop runs has a slot. Tensors move in bytes. */
enum {
    SB_SLOT_LOGICAL, /* the row-major index in the full tensor, below any batch of keys */
    SB_SLOT_INDEX,   /* the row-major index in the output, for the status tensor */
    SB_SLOT_KEYS,
    SB_SLOT_OUTPUT,
    SB_SLOT_ARGS = SB_SLOT_OUTPUT + SB_MAX_OUTPUTS,
    SB_MAX_SLOTS = SB_SLOT_ARGS + SB_MAX_PARAMS,
    SB_NO_SLOT = SB_SLOT_LOGICAL /* as an operand: never given */
};

typedef struct sb_axis {
    int64_t extent;
    int64_t stride[SB_MAX_SLOTS];
} sb_axis;

/* The iteration space after broadcasting and merging, slowest axis first; rank is 1 or more.
 * Except for elements, the axes keep their logical order, and columns, key words or inner axes are
 * not among them. For elements they follow the output's memory, and along `run_axis` the logical
 * index counts in ones under a single key. A chained op's loop is like that of rows. */
typedef struct sb_loop {
    int32_t rank;
    int32_t run_axis;
    int64_t count; /* the product of the extents */
    sb_axis axes[SB_MAX_RANK + 1];
} sb_loop;

/* A tensor's core axes, which lie inside one problem. */
typedef struct sb_inner {
    int32_t rank;
    int64_t extents[SB_MAX_RANK];
    int64_t strides[SB_MAX_RANK]; /* in bytes */
} sb_inner;

typedef struct sb_operand {
    char *data;          /* a tensor's first element; NULL for a scalar */
    int64_t last_stride; /* bytes along the last core axis: between columns, edges or words */
    union {
        double real;       /* already rounded to `precision` */
        uint64_t words[2]; /* an integer in [0], or the digest of a text */
    } scalar;
    double low, high;  /* the closed range of valid values, in `precision` */
    uint8_t type;      /* sb_type of a tensor's elements, or of an integer scalar */
    uint8_t precision; /* sb_type that the kernel sees: float32, float64 or int64 */
    uint8_t kind;      /* sb_kind; SB_NONE only for an optional argument that was left out */
    bool has_domain;
    /* scalar.real, low and high as float32, since a GPU converts slowly */
    float real32, low32, high32;
} sb_operand;

/* An offset of the region that is read on the device. */
typedef struct sb_shift {
    const char *data;
    int64_t stride;
    int32_t type;
    int32_t rank;
    struct {
        int64_t logical_stride;
        int64_t low, high; /* any other shift would leave the full tensor */
    } axes[SB_MAX_RANK];
} sb_shift;

/* The slots with a meaning to the drivers of rows and losses, or SB_NO_SLOT. An element-wise loss
 * is a row of one column. */
typedef struct sb_row_slots {
    uint8_t edges, weights, upstream;
    uint8_t per_row;    /* the output for each row, or the reduced loss */
    uint8_t per_column; /* the output for each column, or the gradient */
    uint8_t shared;     /* the SB_ROLE_COLUMNS tensor */
} sb_row_slots;

/* Why a value is bad: one of these two, or the slot of the argument that is at fault. */
enum {
    /* A prediction or an upstream gradient is not finite, or has made a result overflow. Loss
     * scaling needs these to pass, so only SB_CHECK_ALL fails for them. */
    SB_CAUSE_PREDICTION,
    SB_CAUSE_ARGUMENT /* any other cause, where the driver cannot name the argument */
};

/* Some bad values, and the lowest index among them. */
typedef struct sb_bad_values {
    int64_t count, first;
} sb_bad_values;

static inline void sb_add_bad_values(sb_bad_values *total, sb_bad_values more) {
    if (more.count > 0) {
        total->first = total->count <= 0 || more.first < total->first ? more.first : total->first;
        total->count = (int64_t)((uint64_t)total->count + (uint64_t)more.count);
    }
}

typedef struct sb_job {
    size_t struct_size;
    const sb_op *op;
    const sb_loop *loop;
    int32_t slot_count;
    int32_t type; /* sb_type of the call */
    int32_t device_id;
    bool varying;      /* some parameter is a tensor, so set-up runs for each element */
    bool in_place;     /* an output is also an argument */
    uint8_t reduction; /* sb_reduction */
    sb_row_slots rows;
    int64_t columns;
    /* By slot; rank is 0 where there is no tensor. In host memory, like `loop`. */
    const sb_inner *inner;
    int64_t full_count; /* of a region: the full tensor's elements under one key */

    sb_key key;     /* where SB_SLOT_KEYS has no data */
    uint64_t tag;   /* to XOR into every seed */
    int64_t origin; /* the logical index of the first element */
    const sb_shift *shift;

    char *status; /* or NULL */
    int64_t status_stride;
    uint32_t check;       /* sb_check; SB_CHECK_NONE for a call that cannot have bad values */
    sb_bad_values *found; /* in host memory: a backend that waits adds those that fail the check */
    uint64_t stamp; /* what a backend that does not wait knows the call by; see sb_late_fault */
    struct sb_mailbox *mailbox; /* that backend's own: where its kernels report */
    void *workspace;
    void *stream;
    int32_t threads;
    sb_parallel_for *parallel_for; /* or NULL */
    void *parallel_host;
    sb_interrupt *interrupt; /* or NULL */
    void *interrupt_data;

    sb_operand operands[SB_MAX_SLOTS]; /* only the first `slot_count` are set */
} sb_job;

#endif
