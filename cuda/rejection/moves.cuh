/* How the strided kernel reads and writes a step's elements. */
#pragma once

#include "job.cuh"

namespace {

/* A bit for each slot whose elements form an aligned pack, in each whole step of a thread. */
SB_DEVICE unsigned packs_at(const element_job &job, const block_place &place) {
    unsigned packs = 0;
    SB_UNROLL
    for (int slot = SB_SLOT_OUTPUT; slot < SLOTS; slot++) {
        if (slot == SB_SLOT_OUTPUT || slot >= SB_SLOT_ARGS) {
            const auto at =
                reinterpret_cast<uintptr_t>(job.grid.operands[slot].data + place.offsets[slot]);
            const unsigned size = job.pack_size[slot];
            packs |= unsigned{size > 0 && (at & (size - 1)) == 0} << slot;
        }
    }
    return packs;
}

SB_DEVICE void read_inputs(const element_job &job, const block_place &place, unsigned packs,
                           sb_element (&elements)[SB_PER_BLOCK]) {
    SB_UNROLL
    for (int input = 0; input < INPUTS; input++) {
        const int slot = SB_SLOT_ARGS + input;
        const sb_operand &operand = job.grid.operands[slot];
        take_input(elements, input, [&](sb_real *values) {
            if (packs >> slot & 1) {
                sb_load_pack(operand.type, operand.data + place.offsets[slot], values);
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
template <class Value, class Scalar>
SB_DEVICE void read_parameters(const element_job &job, const block_place &place, unsigned packs,
                               Scalar scalar_of, Value (&values)[SB_PER_BLOCK][PARAMS + 1]) {
    SB_UNROLL
    for (int param = INPUTS; param < PARAMS; param++) {
        const int slot = SB_SLOT_ARGS + param;
        const sb_operand &operand = job.grid.operands[slot];
        const char *first = operand.data + place.offsets[slot];
        Value own[SB_PER_BLOCK];
        if (!operand.data || job.run_stride[slot] == 0) {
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
                             ? sb_read_as<Value>(operand.type, first + i * job.run_stride[slot])
                             : 0;
            }
        }
        SB_UNROLL
        for (int i = 0; i < SB_PER_BLOCK; i++) {
            values[i][param] = own[i];
        }
    }
}

/* Starts the loads of the next step's packs. */
SB_DEVICE void prefetch_packs(const element_job &job, const block_place &place, unsigned packs,
                              int arguments) {
    SB_UNROLL
    for (int slot = SB_SLOT_ARGS; slot < SB_SLOT_ARGS + arguments; slot++) {
        if (packs >> slot & 1) {
            const char *next = job.grid.operands[slot].data + place.offsets[slot] + job.leap[slot];
            asm volatile("prefetch.global.L2 [%0];" ::"l"(next));
        }
    }
}

/* The stores that a step's results take, where they are adjacent and of full width. Bit i is
 * element i alone, and bit PAIRS + i is that and the next. Each costs the cache a sector, so wider
 * is better. */
enum { PAIRS = SB_PER_BLOCK, WHOLE_PACK = 1 << 7, EVERY_LANES_PACK = 1 << 8 };

/* Those of a thread's whole steps; 0 for other results. */
SB_DEVICE unsigned stores_at(const element_job &job, const block_place &place) {
    const auto at = reinterpret_cast<uintptr_t>(job.grid.operands[SB_SLOT_OUTPUT].data +
                                                place.offsets[SB_SLOT_OUTPUT]);
    if (job.pack_size[SB_SLOT_OUTPUT] != sizeof(uint4)) {
        return 0;
    }
    if (at % sizeof(uint4) == 0) {
        return job.ragged ? WHOLE_PACK : EVERY_LANES_PACK;
    }
    return SB_BITS == 64         ? ALL_LIVE
           : at % sizeof(float2) ? 0b1001 | 0b010 << PAIRS
                                 : 0b101 << PAIRS;
}

/* Without a branch, since the lanes of a warp differ. */
SB_DEVICE void store_adjacent(char *target, unsigned stores,
                              const sb_real (&results)[SB_PER_BLOCK]) {
    if (stores & WHOLE_PACK) {
        sb_store_pack(SB_OWN_TYPE, target, results);
    }
    SB_UNROLL
    for (int i = 0; i < SB_PER_BLOCK; i++) {
        sb_real *own = reinterpret_cast<sb_real *>(target) + i;
        if (stores >> i & 1) {
            *own = results[i];
        }
        if (SB_BITS == 32 && i + 1 < SB_PER_BLOCK && stores >> (PAIRS + i) & 1) {
            *reinterpret_cast<float2 *>(own) = {float(results[i]), float(results[i + 1])};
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

SB_DEVICE void write_results(const element_job &job, const block_place &place, unsigned packs,
                             unsigned stores, unsigned wanted,
                             const sb_real (&results)[SB_PER_BLOCK]) {
    char *target = job.grid.operands[SB_SLOT_OUTPUT].data + place.offsets[SB_SLOT_OUTPUT];
    if (wanted == ALL_LIVE && stores == EVERY_LANES_PACK) {
        sb_store_pack(SB_OWN_TYPE, target, results);
    } else if (stores) {
        store_adjacent(target, wanted == ALL_LIVE ? stores : wanted, results);
    } else if (wanted == ALL_LIVE && packs >> SB_SLOT_OUTPUT & 1) {
        store_any_pack(job, target, results);
    } else if (job.type == SB_OWN_TYPE) {
        SB_UNROLL
        for (int i = 0; i < SB_PER_BLOCK; i++, target += job.run_stride[SB_SLOT_OUTPUT]) {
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
