/* Loads and stores of several packs of floats, with one branch on their type for all of them. A
 * pack is one element, or four aligned ones. Only the first `live` exist, and each call of `next`
 * gives the address of another. */
#pragma once

#include "cuda/packs.cuh"

template <class Element, int Pack> struct alignas(Pack * sizeof(Element)) sb_raw_pack {
    Element each[Pack];
};

/* All loads start before the first conversion waits for one. */
template <class Element, int Pack, int Count, class Next, class Convert>
SB_DEVICE void sb_load_converted(int live, Next next, Convert convert, sb_real (&values)[Count]) {
    sb_raw_pack<Element, Pack> raw[Count / Pack] = {};
    SB_UNROLL
    for (int k = 0; k < Count / Pack; k++) {
        const char *at = next();
        __builtin_assume(__isGlobal(at));
        if (k < live) {
            raw[k] = *reinterpret_cast<const sb_raw_pack<Element, Pack> *>(at);
        }
    }
    SB_UNROLL
    for (int k = 0; k < Count; k++) {
        values[k] = static_cast<sb_real>(convert(raw[k / Pack].each[k % Pack]));
    }
}

template <int Pack, int Count, class Next>
SB_DEVICE void sb_load_floats(int type, int live, Next next, sb_real (&values)[Count]) {
    const auto same = [](auto value) { return value; };
    if (type == SB_FLOAT32) {
        sb_load_converted<float, Pack>(live, next, same, values);
    } else if (Pack == 1 && type == SB_FLOAT64) {
        sb_load_converted<double, 1>(live, next, same, values);
    } else if (type == SB_FLOAT16) {
        sb_load_converted<uint16_t, Pack>(
            live, next, [](auto x) { return sb_from_float16(x); }, values);
    } else {
        sb_load_converted<uint16_t, Pack>(
            live, next, [](auto x) { return sb_from_bfloat16(x); }, values);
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
