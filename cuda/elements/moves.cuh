/* How the strided kernel reads and writes a step's elements. */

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

/* Whole, adjacent results whose pack is misaligned. Each store costs the cache a sector. */
SB_DEVICE void store_in_pairs(char *target, const sb_real (&results)[SB_PER_BLOCK]) {
    if constexpr (SB_BITS == 32) {
        const bool odd = reinterpret_cast<uintptr_t>(target) % sizeof(float2);
        auto *singles = reinterpret_cast<sb_real *>(target);
        if (odd) {
            singles[0] = results[0];
            singles[SB_PER_BLOCK - 1] = results[SB_PER_BLOCK - 1];
        } else {
            *reinterpret_cast<float2 *>(singles) = {float(results[0]), float(results[1])};
        }
        *reinterpret_cast<float2 *>(singles + 2 - odd) = {
            float(odd ? results[1] : results[SB_PER_BLOCK - 2]),
            float(odd ? results[SB_PER_BLOCK - 2] : results[SB_PER_BLOCK - 1])};
    }
}

SB_DEVICE void write_results(const element_job &job, const block_place &place, unsigned packs,
                             unsigned wanted, const sb_real (&results)[SB_PER_BLOCK]) {
    char *target = job.grid.operands[SB_SLOT_OUTPUT].data + place.offsets[SB_SLOT_OUTPUT];
    const bool whole = job.type == SB_OWN_TYPE && wanted == ALL_LIVE;
    if (wanted == ALL_LIVE && packs >> SB_SLOT_OUTPUT & 1) {
        sb_store_pack(job.type, target, results);
    } else if (SB_BITS == 32 && whole && job.run_stride[SB_SLOT_OUTPUT] == sizeof(sb_real)) {
        store_in_pairs(target, results);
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
