/* libnd4j's shapeInfo: the rank, the extents, the strides in elements, then a tail of
 * three words. */
#include <inttypes.h>
#include <string.h>

#include "error.h"
#include "layout.h"

enum { FLAGS, ELEMENT_STRIDE, ORDER, TAIL_WORDS };

enum {
    EMPTY = 1 << 3,
    UNSIGNED = 1 << 23,
    /* Sparse, compressed and ragged layouts; complex and quantised numbers; texts. */
    FOREIGN = 0xF6 | 3 << 9 | 1 << 20 | 1 << 22 | 1 << 24,
    TYPE_FLAGS = 0x1FF << 11 | UNSIGNED
};

static const int64_t type_flags[SB_TYPE_COUNT] = {[SB_BFLOAT16] = 1 << 11,
                                                  [SB_FLOAT16] = 1 << 12,
                                                  [SB_FLOAT32] = 1 << 13,
                                                  [SB_FLOAT64] = 1 << 14,
                                                  [SB_INT8] = 1 << 15,
                                                  [SB_INT16] = 1 << 16,
                                                  [SB_INT32] = 1 << 17,
                                                  [SB_INT64] = 1 << 18,
                                                  [SB_UINT8] = 1 << 15 | UNSIGNED,
                                                  [SB_UINT16] = 1 << 16 | UNSIGNED,
                                                  [SB_UINT32] = 1 << 17 | UNSIGNED,
                                                  [SB_UINT64] = 1 << 18 | UNSIGNED,
                                                  [SB_BOOL] = 1 << 19};

/* Newer releases give a scalar an extent and a stride, which mean nothing. */
static size_t words_for(int64_t rank) {
    return (size_t)(1 + 2 * (rank > 0 ? rank : 1) + TAIL_WORDS);
}

/* SB_TYPE_COUNT unless the flags name one type of ours. Flags about views and copies do
 * not matter. */
static sb_type type_in(int64_t flags) {
    int type = 0;
    while (type < SB_TYPE_COUNT && type_flags[type] != (flags & (TYPE_FLAGS | FOREIGN))) {
        type++;
    }
    return (sb_type)type;
}

static sb_code refuse_word(const char *name, int64_t word, const char *needs) {
    return SB_FAIL(SB_BAD_VALUE, "sb_tensor_from_shape_info: %s is %" PRId64 "; needs %s", name,
                   word, needs);
}

static sb_code check_length(const int64_t *words, size_t count) {
    if (words[0] < 0 || words[0] > SB_MAX_RANK) {
        return refuse_word("the rank", words[0], "to be from 0 to 32");
    }
    if (count != words_for(words[0]) && (words[0] > 0 || count != 1 + TAIL_WORDS)) {
        return SB_FAIL(SB_BAD_VALUE,
                       "sb_tensor_from_shape_info: count is %zu; needs %s%zu for rank %" PRId64,
                       count, words[0] == 0 ? "4 or " : "", words_for(words[0]), words[0]);
    }
    return SB_OK;
}

sb_code sb_tensor_from_shape_info(const int64_t *words, size_t count, DLTensor *tensor) {
    static const int64_t no_elements[] = {0, 1};
    if (!words || count == 0 || !tensor) {
        return SB_FAIL(SB_BAD_VALUE, "sb_tensor_from_shape_info: needs words and a tensor");
    }
    SB_TRY(check_length(words, count));
    const int64_t *tail = words + count - TAIL_WORDS;
    if (tail[ORDER] != 'c' && tail[ORDER] != 'f') {
        return refuse_word("the order", tail[ORDER], "99 (c) or 102 (f)");
    }
    const sb_type type = type_in(tail[FLAGS]);
    if (type == SB_TYPE_COUNT) {
        return SB_FAIL(SB_BAD_TYPE,
                       "sb_tensor_from_shape_info: the flags are %" PRId64
                       "; needs those of a dense array of one float, integer or bool type",
                       tail[FLAGS]);
    }
    /* libnd4j's empty array without a shape has rank 0, which in DLPack holds an element. */
    const bool shapeless = words[0] == 0 && (tail[FLAGS] & EMPTY);
    DLTensor described = *tensor;
    described.ndim = shapeless ? 1 : (int32_t)words[0];
    described.dtype = sb_describe_type(type)->dtype;
    described.shape = (int64_t *)(shapeless ? no_elements : words + 1);
    described.strides = described.shape + described.ndim;
    sb_layout layout;
    const char *needs = sb_layout_set(&layout, &described, type);
    if (needs || ((tail[FLAGS] & EMPTY) && layout.count > 0)) {
        return SB_FAIL(SB_BAD_VALUE, "sb_tensor_from_shape_info: the shape is %s; needs %s",
                       sb_format_shape(&layout.shape).text,
                       needs ? needs : "an extent of 0, as it is flagged empty");
    }
    *tensor = described;
    return SB_OK;
}

/* The distance between elements, if it is one positive number when taken in that order; else 0. */
static int64_t element_stride(const sb_layout *layout, char order) {
    const int rank = layout->shape.rank;
    int64_t first = 0, next = 0;
    for (int i = 0; i < rank && layout->count > 0; i++) {
        const int axis = order == 'c' ? rank - 1 - i : i;
        const int64_t stride = layout->strides[axis];
        if (layout->shape.extents[axis] == 1) {
            continue;
        }
        if (stride <= 0 || (first > 0 && stride != next)) {
            return 0;
        }
        first = first > 0 ? first : stride;
        next = stride * layout->shape.extents[axis];
    }
    return first > 0 ? first / layout->size : 1;
}

static void write_words(const DLTensor *tensor, const sb_layout *layout, int64_t *words,
                        size_t count) {
    const int rank = tensor->ndim;
    words[0] = rank;
    words[1] = 0;
    words[2] = 1;
    int64_t dense = 1;
    for (int axis = rank - 1; axis >= 0; axis--) {
        words[1 + axis] = layout->shape.extents[axis];
        words[1 + rank + axis] = tensor->strides ? tensor->strides[axis] : dense;
        dense *= layout->shape.extents[axis];
    }
    const char order = element_stride(layout, 'c') == 0 && element_stride(layout, 'f') ? 'f' : 'c';
    int64_t *tail = words + count - TAIL_WORDS;
    tail[FLAGS] = type_flags[layout->type] | (layout->count == 0 ? EMPTY : 0);
    tail[ELEMENT_STRIDE] = element_stride(layout, order);
    tail[ORDER] = (unsigned char)order;
}

sb_code sb_tensor_to_shape_info(const DLTensor *tensor, int64_t *words, size_t *count) {
    if (!tensor || !words || !count) {
        return SB_FAIL(SB_BAD_VALUE, "sb_tensor_to_shape_info: needs a tensor, words and a count");
    }
    const sb_type type = sb_type_of(tensor->dtype);
    if (type == SB_TYPE_COUNT) {
        return SB_FAIL(
            SB_BAD_TYPE,
            "sb_tensor_to_shape_info: the dtype has code %d, %d bits and %d lanes; needs "
            "a float, integer or bool type",
            tensor->dtype.code, tensor->dtype.bits, tensor->dtype.lanes);
    }
    sb_layout layout;
    const char *needs = sb_layout_set(&layout, tensor, type);
    if (needs) {
        return SB_FAIL(SB_BAD_VALUE, "sb_tensor_to_shape_info: the tensor needs %s", needs);
    }
    /* Older releases read a scalar in 4 words, so a caller asks for those by giving no more room.
     */
    const bool is_short = tensor->ndim == 0 && *count < words_for(0);
    const size_t needed = is_short ? 1 + TAIL_WORDS : words_for(tensor->ndim);
    if (*count < needed) {
        return SB_FAIL(SB_BAD_VALUE, "sb_tensor_to_shape_info: count is %zu; needs %zu for rank %d",
                       *count, needed, tensor->ndim);
    }
    /* The tensor's extents and strides may lie in `words`. */
    int64_t written[SB_MAX_SHAPE_INFO];
    write_words(tensor, &layout, written, needed);
    *count = needed;
    memcpy(words, written, *count * sizeof *words);
    return SB_OK;
}
