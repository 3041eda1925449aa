/* Chunks: 16 aligned bytes of a row of float32, float16 or bfloat16. */
#pragma once

#include "cuda/packs.cuh"

namespace {

constexpr int CHUNK_BYTES = sizeof(uint4);

template <int Type> struct chunked {
    static constexpr int SIZE = Type == SB_FLOAT32 ? 4 : 2, COLUMNS = CHUNK_BYTES / SIZE;

    SB_DEVICE float column_of(const uint4 &chunk, int index) {
        const uint32_t words[] = {chunk.x, chunk.y, chunk.z, chunk.w};
        const uint32_t word = words[index * SIZE / 4];
        return Type == SB_FLOAT32 ? sb_float_of_bits(word) : sb_half_of(Type, word, index % 2);
    }

    SB_DEVICE uint4 chunk_of(const float (&values)[COLUMNS]) {
        const auto word = [&](int i) {
            return word_of(values[i * COLUMNS / 4], values[(i + 1) * COLUMNS / 4 - 1]);
        };
        return {word(0), word(1), word(2), word(3)};
    }

    /* These two take one column of a row. */
    SB_DEVICE float read(const char *row, int column) {
        return SIZE == 4 ? reinterpret_cast<const float *>(row)[column]
                         : sb_from_half(Type, reinterpret_cast<const uint16_t *>(row)[column]);
    }

    SB_DEVICE void write(char *row, int column, float value) {
        const uint32_t word = word_of(value, value);
        memcpy(__builtin_assume_aligned(row + int64_t{column} * SIZE, SIZE), &word, SIZE);
    }

  private:
    SB_DEVICE uint32_t word_of(float low, float high) {
        return SIZE == 4 ? sb_bits_of_float(low) : sb_to_half_pair(sb_type(Type), low, high);
    }
};

} // namespace
