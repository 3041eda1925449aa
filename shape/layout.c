#include "layout.h"

#include <string.h>

/* Keeps every sum of offsets far from overflow. */
#define MAX_SPAN (INT64_C(1) << 56)

/* `inner` is the number of elements in all later axes. Returns false on overflow. */
static bool byte_stride(const sb_layout *layout, const DLTensor *tensor, int axis, int64_t inner,
                        int64_t *stride) {
    *stride = 0;
    return layout->count == 0 || layout->shape.extents[axis] == 1 ||
           !__builtin_mul_overflow(tensor->strides ? tensor->strides[axis] : inner, layout->size,
                                   stride);
}

const char *sb_layout_set(sb_layout *layout, const DLTensor *tensor, sb_type type) {
    const char *needs = sb_shape_set(&layout->shape, tensor->ndim, tensor->shape);
    if (needs) {
        return needs;
    }
    layout->count = sb_shape_count(&layout->shape);
    layout->type = type;
    layout->size = sb_type_size(type);
    layout->device = tensor->device;
    layout->lowest = layout->highest = 0;
    int64_t inner = 1;
    for (int axis = tensor->ndim - 1; axis >= 0; axis--) {
        int64_t reach = 0;
        if (!byte_stride(layout, tensor, axis, inner, &layout->strides[axis]) ||
            __builtin_mul_overflow(layout->strides[axis], tensor->shape[axis] - 1, &reach) ||
            reach > MAX_SPAN || reach < -MAX_SPAN) {
            return "strides that span less than 2^56 bytes";
        }
        *(reach < 0 ? &layout->lowest : &layout->highest) += reach;
        inner *= tensor->shape[axis];
    }
    return NULL;
}

bool sb_layout_matches(const sb_layout *layout, const DLTensor *tensor) {
    if (tensor->ndim != layout->shape.rank || (tensor->ndim > 0 && !tensor->shape) ||
        !sb_same_dtype(tensor->dtype, sb_describe_type(layout->type)->dtype) ||
        tensor->device.device_type != layout->device.device_type ||
        tensor->device.device_id != layout->device.device_id) {
        return false;
    }
    int64_t inner = 1;
    for (int axis = tensor->ndim - 1; axis >= 0; axis--) {
        int64_t stride = 0;
        if (tensor->shape[axis] != layout->shape.extents[axis] ||
            !byte_stride(layout, tensor, axis, inner, &stride) || stride != layout->strides[axis]) {
            return false;
        }
        inner *= tensor->shape[axis];
    }
    return true;
}

bool sb_layouts_coincide(const sb_layout *a, const sb_layout *b) {
    return a->size == b->size && sb_shapes_equal(&a->shape, &b->shape) &&
           memcmp(a->strides, b->strides, (size_t)a->shape.rank * sizeof *a->strides) == 0;
}
