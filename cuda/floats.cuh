/* Loads and stores of several packs of floats, with one branch on their type for all of them. A
 * pack is one element, or four aligned ones. Only the first `live` exist, and each call of `next`
 * gives the address of another. */
#pragma once

#include <type_traits>

#include "cuda/packs.cuh"

template <class Element, int Pack> struct alignas(Pack * sizeof(Element)) sb_raw_pack {
    Element each[Pack];
};

/* All loads start before the first conversion waits for one. `convert` takes a pack's Raw form and
 * the number of an element. */
template <class Raw, int Pack, int Count, class Next, class Convert>
SB_DEVICE void sb_load_converted(int live, Next next, Convert convert, sb_real (&values)[Count]) {
    Raw raw[Count / Pack] = {};
    SB_UNROLL
    for (int k = 0; k < Count / Pack; k++) {
        const char *at = next();
        __builtin_assume(__isGlobal(at));
        if (k < live) {
            raw[k] = *reinterpret_cast<const Raw *>(at);
        }
    }
    SB_UNROLL
    for (int k = 0; k < Count; k++) {
        values[k] = static_cast<sb_real>(convert(raw[k / Pack], k % Pack));
    }
}

template <int Pack, int Count, class Next>
SB_DEVICE void sb_load_floats(int type, int live, Next next, sb_real (&values)[Count]) {
    /* Halves that stay in their words widen in one instruction. */
    using halves = std::conditional_t<Pack == 1, sb_raw_pack<uint16_t, 1>,
                                      sb_raw_pack<uint32_t, (Pack + 1) / 2>>;
    const auto same = [](const auto &raw, int i) { return raw.each[i]; };
    const auto widen = [](int from) {
        return [=](const halves &raw, int i) { return sb_half_of(from, raw.each[i / 2], i % 2); };
    };
    if (type == SB_FLOAT32) {
        sb_load_converted<sb_raw_pack<float, Pack>, Pack>(live, next, same, values);
    } else if (Pack == 1 && type == SB_FLOAT64) {
        sb_load_converted<sb_raw_pack<double, 1>, 1>(live, next, same, values);
    } else if (type == SB_FLOAT16) {
        sb_load_converted<halves, Pack>(live, next, widen(SB_FLOAT16), values);
    } else {
        sb_load_converted<halves, Pack>(live, next, widen(SB_BFLOAT16), values);
    }
}

/* The same for packs that lie `step` bytes apart. */
template <int Pack = 1, int Count>
SB_DEVICE void sb_load_apart(int type, const char *at, int64_t step, int live,
                             sb_real (&values)[Count]) {
    const auto next = [&] {
        asm("" : "+l"(at)); /* or the compiler would multiply anew for each */
        return (at += step) - step;
    };
    sb_load_floats<Pack>(type, live, next, values);
}

template <int Pack, int Count, class Next>
SB_DEVICE void sb_store_typed(sb_type type, int live, Next next, const sb_real (&values)[Count]) {
    SB_UNROLL
    for (int k = 0; k < Count / Pack; k++) {
        char *at = next();
        __builtin_assume(__isGlobal(at));
        sb_real pack[Pack];
        SB_UNROLL
        for (int i = 0; i < Pack; i++) {
            pack[i] = sb_canonical(values[k * Pack + i]);
        }
        if (k < live) {
            if constexpr (Pack > 1) {
                sb_store_pack(type, at, pack);
            } else if (sb_is_half(type)) {
                *reinterpret_cast<uint16_t *>(at) = sb_to_half_pair(type, pack[0], 0);
            } else {
                *reinterpret_cast<sb_real *>(at) = pack[0];
            }
        }
    }
}

/* `type` is the call's. */
template <int Pack, int Count, class Next>
SB_DEVICE void sb_store_floats(int type, int live, Next next, const sb_real (&values)[Count]) {
    if (!sb_is_half(type)) {
        sb_store_typed<Pack>(SB_OWN_TYPE, live, next, values);
    } else if (type == SB_FLOAT16) {
        sb_store_typed<Pack>(SB_FLOAT16, live, next, values);
    } else {
        sb_store_typed<Pack>(SB_BFLOAT16, live, next, values);
    }
}
