#include "tensor.h"

#include <stdlib.h>
#include <string.h>

#include "memory.h"

size_t guard_size = 256;

int64_t count_of(shape of) {
    int64_t count = 1;
    for (int axis = 0; axis < of.rank; axis++) {
        count *= of.extents[axis];
    }
    return count;
}

const char *name_of_layout(layout order) {
    static const char *const names[LAYOUT_COUNT] = {"dense",      "without strides", "at an offset",
                                                    "unaligned",  "padded",          "spaced",
                                                    "transposed", "reversed"};
    return names[order];
}

/* With the strides of `model`. */
static tensor *new_header(const tensor *model, shape of) {
    tensor *made = scratch(sizeof *made);
    *made = *model;
    made->shape = of;
    made->count = count_of(of);
    made->dl.ndim = of.rank;
    made->dl.shape = made->shape.extents;
    made->dl.strides = made->strides;
    return made;
}

/* Returns how many elements the tensor spans. */
static int64_t set_strides(tensor *made, layout order) {
    const int rank = made->shape.rank;
    int64_t stride = order == LAYOUT_SPACED ? 2 : 1, span = 1;
    for (int i = 0; i < rank; i++) {
        const int axis = order == LAYOUT_TRANSPOSED ? i : rank - 1 - i;
        made->strides[axis] = order == LAYOUT_REVERSED ? -stride : stride;
        span += stride * (made->shape.extents[axis] - 1);
        stride = stride * made->shape.extents[axis] + (order == LAYOUT_PADDED && i == 0);
    }
    return span;
}

tensor *new_tensor_in(layout order, DLDevice device, sb_type type, shape of) {
    const tensor model = {{.device = device, .dtype = sb_describe_type(type)->dtype}, type};
    tensor *made = new_header(&model, of);
    const size_t size = (size_t)sb_type_size(type), span = (size_t)set_strides(made, order) * size;
    made->dl.strides = order == LAYOUT_NULL_STRIDES ? NULL : made->strides;
    if (made->count > 0) {
        made->dl.byte_offset = order == LAYOUT_OFFSET ? 192 : 0;
        const size_t lead = guard_size + (order == LAYOUT_UNALIGNED ? size : 0);
        made->storage_size = lead + made->dl.byte_offset + span + guard_size;
        made->storage = device_scratch(device, made->storage_size);
        made->dl.data = made->storage + lead + (order == LAYOUT_REVERSED ? span - size : 0);
        device_fill(device, made->storage, POISON, made->storage_size);
    }
    return made;
}

tensor *new_tensor(DLDevice device, sb_type type, shape of) {
    return new_tensor_in(LAYOUT_DENSE, device, type, of);
}

tensor *copy_tensor(layout order, DLDevice device, const tensor *from) {
    tensor *copy = new_tensor_in(order, device, from->type, from->shape);
    const size_t mark = scratch_mark();
    upload(copy, download(from));
    release_scratch(mark);
    return copy;
}

tensor *slice_tensor(const tensor *whole, const int64_t *origin, shape part, const int64_t *steps) {
    tensor *view = new_header(whole, part);
    for (int axis = 0; axis < part.rank && view->count > 0; axis++) {
        view->dl.data =
            (char *)view->dl.data + origin[axis] * whole->strides[axis] * sb_type_size(view->type);
        view->strides[axis] *= steps ? steps[axis] : 1;
    }
    return view;
}

tensor *broadcast_tensor(const tensor *small, shape to) {
    tensor *view = new_header(small, to);
    for (int axis = 0; axis < to.rank; axis++) {
        const int own = axis - (to.rank - small->shape.rank);
        view->strides[axis] = own >= 0 && small->shape.extents[own] > 1 ? small->strides[own] : 0;
    }
    return view;
}

static bool is_dense(const tensor *of) {
    int64_t stride = 1;
    for (int axis = of->shape.rank - 1; axis >= 0; axis--) {
        if (of->strides[axis] != stride && of->shape.extents[axis] > 1) {
            return false;
        }
        stride *= of->shape.extents[axis];
    }
    return true;
}

static char *first_element(const tensor *of) {
    return (char *)of->dl.data + of->dl.byte_offset;
}

static char *image_of_storage(const tensor *of) {
    char *image = scratch(of->storage_size);
    device_read(of->dl.device, image, of->storage, of->storage_size);
    return image;
}

typedef enum { GATHER, SCATTER, ERASE } transfer;

/* Moves elements between an image of the storage and a dense array. */
static void move_elements(const tensor *of, char *image, transfer how, void *dense) {
    char *first = image + (first_element(of) - of->storage);
    int64_t position[SB_MAX_RANK] = {0}, offset = 0;
    for (int64_t i = 0; i < of->count; i++) {
        if (how == GATHER) {
            store_element(of->type, dense, i, load_element(of->type, first, offset));
        } else {
            store_element(of->type, first, offset,
                          how == ERASE ? UINT64_MAX / 255 * POISON
                                       : load_element(of->type, dense, i));
        }
        for (int axis = of->shape.rank - 1; axis >= 0; axis--) {
            if (++position[axis] < of->shape.extents[axis]) {
                offset += of->strides[axis];
                break;
            }
            offset -= (position[axis] - 1) * of->strides[axis];
            position[axis] = 0;
        }
    }
}

static size_t dense_size(const tensor *of) {
    return (size_t)of->count * (size_t)sb_type_size(of->type);
}

void upload(tensor *to, const void *elements) {
    const size_t mark = scratch_mark();
    if (to->count > 0 && is_dense(to)) {
        device_write(to->dl.device, first_element(to), elements, dense_size(to));
    } else if (to->count > 0) {
        char *image = image_of_storage(to);
        move_elements(to, image, SCATTER, (void *)elements);
        device_write(to->dl.device, to->storage, image, to->storage_size);
    }
    release_scratch(mark);
}

void *download(const tensor *from) {
    void *elements = scratch(dense_size(from));
    const size_t mark = scratch_mark();
    if (from->count > 0 && is_dense(from)) {
        device_read(from->dl.device, elements, first_element(from), dense_size(from));
    } else if (from->count > 0) {
        const bool on_host = from->dl.device.device_type == kDLCPU;
        move_elements(from, on_host ? from->storage : image_of_storage(from), GATHER, elements);
    }
    release_scratch(mark);
    return elements;
}

void upload_doubles(tensor *to, const double *values) {
    const size_t mark = scratch_mark();
    void *elements = scratch(dense_size(to));
    for (int64_t i = 0; i < to->count; i++) {
        store_element(to->type, elements, i, encode_element(to->type, values[i]));
    }
    upload(to, elements);
    release_scratch(mark);
}

double *download_doubles(const tensor *from) {
    double *values = scratch((size_t)from->count * sizeof *values);
    const size_t mark = scratch_mark();
    const void *elements = download(from);
    for (int64_t i = 0; i < from->count; i++) {
        values[i] = decode_element(from->type, load_element(from->type, elements, i));
    }
    release_scratch(mark);
    return values;
}

bool guards_are_intact(const tensor *checked) {
    if (checked->count == 0) {
        return true;
    }
    const size_t mark = scratch_mark();
    char *image = image_of_storage(checked);
    if (is_dense(checked)) {
        memset(image + (first_element(checked) - checked->storage), POISON, dense_size(checked));
    } else {
        move_elements(checked, image, ERASE, NULL);
    }
    const bool intact =
        image[0] == (char)POISON && memcmp(image, image + 1, checked->storage_size - 1) == 0;
    release_scratch(mark);
    return intact;
}
