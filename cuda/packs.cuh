/* Loads and stores of several adjacent elements at once. */
#pragma once

#include "grid.cuh"

/* Stands for any type as wide as sb_real, where bits only move. */
constexpr sb_type SB_OWN_TYPE = SB_BY_WIDTH(SB_FLOAT32, SB_FLOAT64);

SB_INLINE bool sb_is_half(int type) {
    return SB_BITS == 32 && (type == SB_FLOAT16 || type == SB_BFLOAT16);
}

SB_INLINE float sb_from_half(int type, uint16_t half) {
    return type == SB_FLOAT16 ? sb_from_float16(half) : sb_from_bfloat16(half);
}

/* The low or the high half of a word. */
SB_INLINE float sb_half_of(int type, uint32_t pair, bool high) {
    return type == SB_FLOAT16 ? sb_from_float16(high ? pair >> 16 : pair)
                              : sb_float_of_bits(high ? pair & 0xFFFF0000 : pair << 16);
}

/* A pack is SB_PER_BLOCK elements: 16 bytes, or 8 of a 16-bit type. */
SB_INLINE int sb_packed_size(int type) {
    return sb_is_half(type) ? 2 : SB_BITS / 8;
}

/* Whether floats that are `stride` apart form aligned packs of `count`. `starts` joins, by a
 * bitwise or, their address and the strides from one line to another. */
static inline bool sb_lies_in_packs(int type, int64_t stride, uint64_t starts, int count) {
    const int size = sb_packed_size(type);
    return (type == SB_OWN_TYPE || sb_is_half(type)) && stride == size &&
           starts % (count * size) == 0;
}

/* The bytes in a slot's packs; or 0, unless its type has them and its elements are adjacent. */
static int sb_pack_bytes(const sb_job *job, int slot, int64_t stride) {
    const int type = job->operands[slot].type, size = sb_packed_size(type);
    const bool raw_output = slot < SB_SLOT_ARGS && sb_type_size(sb_type(type)) == size;
    const bool has_packs = raw_output || type == SB_OWN_TYPE || sb_is_half(type);
    return job->operands[slot].data && has_packs && stride == size ? size * SB_PER_BLOCK : 0;
}

/* Whether it has packs, and every line of the loop (but along `run_axis`) starts on one. */
static bool sb_moves_in_packs(const sb_job *job, int slot, int64_t stride, int run_axis) {
    const uint64_t bytes = sb_pack_bytes(job, slot, stride);
    uint64_t starts = reinterpret_cast<uintptr_t>(job->operands[slot].data);
    for (int axis = 0; axis < job->loop->rank; axis++) {
        starts |= axis == run_axis ? 0 : static_cast<uint64_t>(job->loop->axes[axis].stride[slot]);
    }
    return bytes > 0 && starts % bytes == 0;
}

SB_DEVICE void sb_load_pack(int type, const char *at, sb_real *values) {
#if SB_BITS == 32
    if (sb_is_half(type)) {
        const ushort4 halves = *reinterpret_cast<const ushort4 *>(at);
        const uint16_t each[] = {halves.x, halves.y, halves.z, halves.w};
        SB_UNROLL
        for (int i = 0; i < SB_PER_BLOCK; i++) {
            values[i] = sb_from_half(type, each[i]);
        }
        return;
    }
#endif
    const uint4 pack = *reinterpret_cast<const uint4 *>(at);
    memcpy(values, &pack, sizeof pack);
}

SB_DEVICE void sb_store_pack(int type, char *at, const sb_real *values) {
#if SB_BITS == 32
    if (sb_is_half(type)) {
        *reinterpret_cast<uint2 *>(at) = {sb_to_half_pair(sb_type(type), values[0], values[1]),
                                          sb_to_half_pair(sb_type(type), values[2], values[3])};
        return;
    }
#endif
    uint4 pack;
    memcpy(&pack, values, sizeof pack);
    *reinterpret_cast<uint4 *>(at) = pack;
}
