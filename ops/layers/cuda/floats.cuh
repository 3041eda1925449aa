/* Loads and stores of several floats of any type, with one branch on the type for all of them. Only
 * the first `live` exist. `place(k)` gives the address of the kth. */
#pragma once

#include "cuda/packs.cuh"

/* All loads start before the first conversion waits for one. */
template <class Raw, int Count, class Place, class Convert>
SB_DEVICE void sb_load_converted(int live, Place place, Convert convert, sb_real (&values)[Count]) {
    Raw raw[Count];
    SB_UNROLL
    for (int k = 0; k < Count; k++) {
        raw[k] = k < live ? __ldg(reinterpret_cast<const Raw *>(place(k))) : Raw{0};
    }
    SB_UNROLL
    for (int k = 0; k < Count; k++) {
        values[k] = static_cast<sb_real>(convert(raw[k]));
    }
}

template <int Count, class Place>
SB_DEVICE void sb_load_floats(int type, int live, Place place, sb_real (&values)[Count]) {
    const auto same = [](auto value) { return value; };
    if (type == SB_FLOAT32) {
        sb_load_converted<float>(live, place, same, values);
    } else if (type == SB_FLOAT64) {
        sb_load_converted<double>(live, place, same, values);
    } else {
        sb_load_converted<uint16_t>(
            live, place, [=](uint16_t half) { return sb_from_half(type, half); }, values);
    }
}

/* `type` is the call's. */
template <int Count, class Place>
SB_DEVICE void sb_store_floats(int type, int live, Place place, const sb_real (&values)[Count]) {
    if (!sb_is_half(type)) {
        SB_UNROLL
        for (int k = 0; k < Count; k++) {
            if (k < live) {
                *reinterpret_cast<sb_real *>(place(k)) = sb_canonical(values[k]);
            }
        }
        return;
    }
    SB_UNROLL
    for (int k = 0; k < Count; k += 2) {
        const uint32_t pair =
            sb_to_half_pair(sb_type(type), sb_canonical(values[k]), sb_canonical(values[k + 1]));
        SB_UNROLL
        for (int i = 0; i < 2; i++) {
            if (k + i < live) {
                *reinterpret_cast<uint16_t *>(place(k + i)) = static_cast<uint16_t>(pair >> 16 * i);
            }
        }
    }
}
