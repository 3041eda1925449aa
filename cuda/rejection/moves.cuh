/* How the strided and the flat kernel read and write a step's elements. */
#pragma once

#include "job.cuh"

namespace {

/* `packs` has a bit for each slot whose elements form an aligned pack. */
template <class Job, class Place>
SB_DEVICE void read_inputs(const Job &job, const Place &place, unsigned packs,
                           sb_element (&elements)[SB_PER_BLOCK]) {
    SB_UNROLL
    for (int input = 0; input < INPUTS; input++) {
        const int slot = SB_SLOT_ARGS + input;
        const sb_operand &operand = job.operands[slot];
        take_input(elements, input, [&](sb_real *values) {
            if (packs >> slot & 1) {
                sb_load_pack(operand.type, operand.data + offset_of_pack(job, place, slot), values);
                return;
            }
            if (operand.type == SB_OWN_TYPE && place.live == ALL_LIVE) {
                SB_UNROLL
                for (int i = 0; i < SB_PER_BLOCK; i++) {
                    values[i] = *reinterpret_cast<const sb_real *>(operand.data +
                                                                   offset_of(job, place, slot, i));
                }
                return;
            }
            SB_UNROLL
            for (int i = 0; i < SB_PER_BLOCK; i++) {
                values[i] = place.live >> i & 1 ? input_of(job, place, input, i) : 0;
            }
        });
    }
}

/* A parameter's packs are of floats: of the kernel's own width, or float32. */
SB_DEVICE void load_parameter_pack(int type, const char *at, sb_real (&pack)[SB_PER_BLOCK]) {
    if (SB_BITS == 64 && type == SB_FLOAT32) {
        const float2 pair = *reinterpret_cast<const float2 *>(at);
        pack[0] = pair.x;
        pack[1] = pair.y;
    } else {
        sb_load_pack(type, at, pack);
    }
}

/* Reads each parameter for a whole step, so that its kind and type are looked at once. */
template <class Job, class Place, class Value, class Scalar>
SB_DEVICE void read_parameters(const Job &job, const Place &place, unsigned packs, Scalar scalar_of,
                               Value (&values)[SB_PER_BLOCK][PARAMS + 1]) {
    SB_UNROLL
    for (int param = INPUTS; param < PARAMS; param++) {
        const int slot = SB_SLOT_ARGS + param;
        const sb_operand &operand = job.operands[slot];
        const char *first = operand.data + offset_of_pack(job, place, slot);
        Value own[SB_PER_BLOCK];
        if (!operand.data || stands_still(job, slot)) {
            const Value shared =
                operand.data ? sb_read_as<Value>(operand.type, first) : scalar_of(operand);
            for (Value &value : own) {
                value = shared;
            }
        } else if (packs >> slot & 1) {
            sb_real pack[SB_PER_BLOCK];
            load_parameter_pack(operand.type, first, pack);
            SB_UNROLL
            for (int i = 0; i < SB_PER_BLOCK; i++) {
                own[i] = static_cast<Value>(pack[i]);
            }
        } else {
            SB_UNROLL
            for (int i = 0; i < SB_PER_BLOCK; i++) {
                own[i] = place.live >> i & 1
                             ? sb_read_as<Value>(operand.type,
                                                 operand.data + offset_of(job, place, slot, i))
                             : 0;
            }
        }
        SB_UNROLL
        for (int i = 0; i < SB_PER_BLOCK; i++) {
            values[i][param] = own[i];
        }
    }
}

template <class Integer>
SB_DEVICE void store_low_bits(char *target, const sb_real (&results)[SB_PER_BLOCK]) {
    struct alignas(sizeof(Integer) * SB_PER_BLOCK) {
        Integer elements[SB_PER_BLOCK];
    } pack;
    SB_UNROLL
    for (int i = 0; i < SB_PER_BLOCK; i++) {
        pack.elements[i] = static_cast<Integer>(sb_as_word(results[i]));
    }
    *reinterpret_cast<decltype(pack) *>(target) = pack;
}

SB_DEVICE void store_any_pack(const element_job &job, char *target,
                              const sb_real (&results)[SB_PER_BLOCK]) {
    const int size = job.pack_size[SB_SLOT_OUTPUT] / SB_PER_BLOCK;
    if (size == sizeof(sb_real) || sb_is_half(job.type)) {
        sb_store_pack(job.type, target, results);
    } else if (SB_BITS == 64 && size == sizeof(uint32_t)) {
        store_low_bits<uint32_t>(target, results);
    } else if (size == sizeof(uint16_t)) {
        store_low_bits<uint16_t>(target, results);
    } else {
        store_low_bits<uint8_t>(target, results);
    }
}

template <class Job, class Place>
SB_DEVICE void write_each(const Job &job, const Place &place, unsigned wanted,
                          const sb_real (&results)[SB_PER_BLOCK]) {
    char *data = job.operands[SB_SLOT_OUTPUT].data;
    if (job.type == SB_OWN_TYPE) {
        SB_UNROLL
        for (int i = 0; i < SB_PER_BLOCK; i++) {
            char *target = data + offset_of(job, place, SB_SLOT_OUTPUT, i);
            if (wanted >> i & 1) {
                *reinterpret_cast<sb_real *>(target) = results[i];
            }
        }
    } else {
        SB_UNROLL
        for (int i = 0; i < SB_PER_BLOCK; i++) {
            if (wanted >> i & 1) {
                write_one(job, place, i, results[i]);
            }
        }
    }
}

} // namespace
