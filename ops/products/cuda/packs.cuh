/* Neighbouring elements that one instruction moves. */
#pragma once

#include "../product.h"
#include "cuda/grid.cuh"

namespace {

constexpr int PACK = 128 / SB_BITS;
template <int Count> constexpr int PACK_OF = Count < PACK ? Count : PACK;

template <int Count> struct alignas(Count * sizeof(sb_scalar)) pack { sb_scalar at[Count]; };

template <int Count> SB_DEVICE void load_pack(const void *from, sb_scalar *values) {
    const pack<Count> loaded = *static_cast<const pack<Count> *>(from);
    memcpy(values, loaded.at, sizeof loaded);
}

template <int Count> SB_DEVICE void store_pack(void *to, const sb_scalar *values) {
    pack<Count> stored;
    memcpy(stored.at, values, sizeof stored);
    *static_cast<pack<Count> *>(to) = stored;
}

/* Whether a tensor is made of whole, aligned packs along a span. */
bool has_packs(const sb_product &product, int tensor, sb_span span) {
    uint64_t bits = reinterpret_cast<uintptr_t>(product.data[tensor]);
    for (int i = 0; i < product.batch.first + product.batch.rank; i++) {
        bits |= i == span.first ? 0 : product.axes[i].stride.of[tensor];
    }
    return product.type[tensor] == SB_COMPUTED_TYPE && bits % 16 == 0 &&
           sb_step(&product, span, tensor) == sizeof(sb_scalar) &&
           product.axes[span.first].extent % PACK == 0;
}

} // namespace
