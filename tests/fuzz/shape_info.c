/* libnd4j's shapeInfo: what is accepted must survive a round trip, and a refusal sets nothing. */
#include <string.h>

#include "command/calls/fatal.h"
#include "command/calls/scratch.h"
#include "fuzz.h"

static void require(bool holds, const char *what) {
    if (!holds) {
        fatal("shapeInfo: expected that %s; the last error is \"%s\"", what, sb_last_error());
    }
}

static bool is_named(const char *function) {
    return strncmp(sb_last_error(), function, strlen(function)) == 0;
}

static DLTensor take_tensor(byte_source *in) {
    const int32_t rank = (int32_t)take_below(in, one_in(in, 8) ? SB_MAX_RANK + 2 : 5);
    int64_t *extents = scratch((size_t)rank * sizeof *extents),
            *strides = scratch((size_t)rank * sizeof *strides);
    for (int axis = 0; axis < rank; axis++) {
        extents[axis] = one_in(in, 8) ? take_integer(in) : 1 + take_below(in, 3);
        strides[axis] = take_integer(in);
    }
    DLDataType dtype = sb_describe_type((sb_type)take_below(in, SB_TYPE_COUNT))->dtype;
    dtype.bits = one_in(in, 16) ? (uint8_t)take_bytes(in, 1) : dtype.bits;
    return (DLTensor){NULL, HOST, rank, dtype, extents, one_in(in, 2) ? strides : NULL};
}

static bool describe_alike(const DLTensor *original, const DLTensor *copy) {
    bool alike = original->ndim == copy->ndim && sb_same_dtype(original->dtype, copy->dtype);
    int64_t dense = 1;
    for (int axis = original->ndim - 1; alike && axis >= 0; axis--) {
        alike = original->shape[axis] == copy->shape[axis] &&
                copy->strides[axis] == (original->strides ? original->strides[axis] : dense);
        dense *= original->shape[axis];
    }
    return alike;
}

/* Returns the number of words, or 0 for a refusal. */
static size_t write_and_read_back(const DLTensor *original, int64_t *words, size_t room) {
    size_t count = room;
    if (sb_tensor_to_shape_info(original, words, &count) != SB_OK) {
        require(count == room && is_named("sb_tensor_to_shape_info: "), "a refusal is clean");
        return 0;
    }
    DLTensor copy = {0};
    require(count <= room && sb_tensor_from_shape_info(words, count, &copy) == SB_OK,
            "what we write can be read");
    require(describe_alike(original, &copy), "a round trip changes nothing");
    return count;
}

verdict fuzz_shape_info(const fuzz_rig *rig, byte_source *in) {
    (void)rig;
    const DLTensor original = take_tensor(in);
    const size_t room =
        one_in(in, 8) ? (size_t)take_below(in, SB_MAX_SHAPE_INFO) : SB_MAX_SHAPE_INFO;
    int64_t *written = scratch(room * sizeof *written);
    const size_t valid = write_and_read_back(&original, written, room);

    const size_t count = one_in(in, 8) ? (size_t)take_below(in, SB_MAX_SHAPE_INFO + 4) : valid;
    int64_t *words = scratch(count * sizeof *words);
    for (size_t i = 0; i < count; i++) {
        words[i] = i < valid ? written[i] : take_integer(in);
    }
    for (int64_t left = count ? take_below(in, 4) : 0; left > 0; left--) {
        int64_t *word = &words[take_below(in, (int64_t)count)];
        *word = one_in(in, 2) ? *word ^ INT64_C(1) << take_below(in, 32) : take_integer(in);
    }
    DLTensor read = original;
    if (sb_tensor_from_shape_info(words, count, &read) != SB_OK) {
        require(read.ndim == original.ndim && read.shape == original.shape &&
                    read.strides == original.strides && sb_same_dtype(read.dtype, original.dtype) &&
                    is_named("sb_tensor_from_shape_info: "),
                "a refusal is clean");
        return REFUSED;
    }
    require(write_and_read_back(&read, (int64_t[SB_MAX_SHAPE_INFO]){0}, SB_MAX_SHAPE_INFO) > 0,
            "what we read can be written");
    return ACCEPTED;
}
