/* Tensors on a device, in any layout. They and all arrays returned here are scratch memory. */
#pragma once

#include "element.h"
#include "scratch.h"

typedef struct shape {
    int32_t rank;
    int64_t extents[SB_MAX_RANK];
} shape;

#define SHAPE(...) ((shape){sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), {__VA_ARGS__}})
#define RANK_0 ((shape){0})

typedef enum layout {
    LAYOUT_DENSE,
    LAYOUT_NULL_STRIDES,
    LAYOUT_OFFSET,    /* a byte_offset that keeps vectors aligned */
    LAYOUT_UNALIGNED, /* aligned only to the element */
    LAYOUT_PADDED,    /* an element lies between rows */
    LAYOUT_SPACED,    /* an element lies between elements */
    LAYOUT_TRANSPOSED,
    LAYOUT_REVERSED, /* every stride is negative */
    LAYOUT_COUNT
} layout;

typedef struct tensor {
    DLTensor dl; /* points into this struct */
    sb_type type;
    shape shape;
    int64_t count;
    int64_t strides[SB_MAX_RANK];
    char *storage; /* the elements, the gaps between them, and the guards around them */
    size_t storage_size;
} tensor;

/* Every byte of a new tensor's storage. */
enum { POISON = 0xA5 };
/* Bytes on each side of a new tensor; a multiple of 256. With 0, a sanitizer sees overreads. */
extern size_t guard_size;

int64_t count_of(shape of);
const char *name_of_layout(layout order);

tensor *new_tensor(DLDevice device, sb_type type, shape of);
tensor *new_tensor_in(layout order, DLDevice device, sb_type type, shape of);
tensor *copy_tensor(layout order, DLDevice device, const tensor *from);

/* Views, which share the storage. NULL steps are ones. */
tensor *slice_tensor(const tensor *whole, const int64_t *origin, shape part, const int64_t *steps);
tensor *broadcast_tensor(const tensor *small, shape to);

/* The arrays are dense and row-major, of the tensor's type or of doubles. */
void upload(tensor *to, const void *elements);
void *download(const tensor *from);
void upload_doubles(tensor *to, const double *values);
double *download_doubles(const tensor *from);

/* Whether all of the storage but the elements is still poison. */
bool guards_are_intact(const tensor *checked);
