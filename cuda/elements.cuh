/* The map and rejection driver. The dense kernel takes the bulk of a large, contiguous job with
 * scalar parameters; the strided kernel takes everything else. */

/* clang-format off */
#include "element_job.cuh"
#include "retry.cuh"
/* clang-format on */

namespace {

/* With fewer blocks than this, a thread takes fewer steps, to keep a large GPU busy. */
constexpr uint64_t ENOUGH_BLOCKS = 1024;
/* The dense kernel loads the inputs of DENSE_UNROLL steps before it uses any. A sampler that
 * neither loads nor retries takes more, to spread the cost of its round keys. */
constexpr int DENSE_ROUNDS = RETRY_WORDS > 0 || INPUTS > 0 ? MAX_ROUNDS : 32;
constexpr int DENSE_UNROLL = 32 / sizeof(sb_real) / (INPUTS > 1 ? 2 : 1);
/* For each multiprocessor. These leave a thread 64 registers, or 80 where it sets up each element.
 */
constexpr int RESIDENT_BLOCKS = 4, VARYING_BLOCKS = 3;

SB_DEVICE uint64_t warp_first_step(int rounds) {
    return (uint64_t{blockIdx.x} * SB_THREADS + threadIdx.x / SB_WARP * SB_WARP) * rounds;
}

template <class Read>
SB_DEVICE void take_input(sb_element (&elements)[SB_PER_BLOCK], int input, Read read) {
    sb_real values[SB_PER_BLOCK];
    read(values);
    SB_UNROLL
    for (int i = 0; i < SB_PER_BLOCK; i++) {
        elements[i].input[input] = values[i];
    }
}

/* Type is that of the output and of every input. Returns the rejected elements. */
template <sb_type Type>
SB_DEVICE unsigned try_dense(const element_job &job, const expanded_key &key, uint64_t step,
                             sb_element (&elements)[SB_PER_BLOCK]) {
    const int size = sb_packed_size(Type);
    char *target = job.grid.operands[SB_SLOT_OUTPUT].data + step * (size * SB_PER_BLOCK);
    sb_real results[SB_PER_BLOCK];
    unsigned rejected = 0;
    /* No dense job carries into the counter's high limb, so its multiply leaves the loop. */
    const uint64_t first = static_cast<uint64_t>(job.origin) / SB_PER_BLOCK;
    const uint32_t low = static_cast<uint32_t>(first) + static_cast<uint32_t>(step);
    draw_block(key, sb_join_limbs(low, sb_high_limb(first)), true, elements);
    SB_UNROLL
    for (int i = 0; i < SB_PER_BLOCK; i++) {
        rejected |= unsigned{!try_first(&job.prepared, &elements[i], &results[i])} << i;
        results[i] = finished(results[i]);
    }
    /* A retry reads its inputs again, which may lie where the results go. */
    if (INPUTS == 0 || rejected == 0) {
        sb_store_pack(Type, target, results);
        return rejected;
    }
    SB_UNROLL
    for (int i = 0; i < SB_PER_BLOCK; i++) {
        if (!(rejected >> i & 1)) {
            sb_write_result(Type, target + i * size, sb_as_word(results[i]));
        }
    }
    return rejected;
}

template <sb_type Type>
__global__ void __launch_bounds__(SB_THREADS, RESIDENT_BLOCKS)
    dense_kernel(const __grid_constant__ element_job job) {
    if (BAD_RESULTS) {
        return; /* never launched, so its body is left out of the binary */
    }
    const int pack_bytes = sb_packed_size(Type) * SB_PER_BLOCK;
    const uint64_t first = warp_first_step(DENSE_ROUNDS);
    const expanded_key key(key_at(job, 0));
    unsigned rejected = 0;
#pragma unroll 1
    for (int round = 0; round < DENSE_ROUNDS; round += DENSE_UNROLL) {
        const uint64_t step = first + round * SB_WARP + threadIdx.x % SB_WARP;
        sb_element elements[DENSE_UNROLL][SB_PER_BLOCK];
        SB_UNROLL
        for (int i = 0; i < DENSE_UNROLL * INPUTS; i++) {
            const int ahead = i % DENSE_UNROLL, input = i / DENSE_UNROLL;
            const char *source = job.grid.operands[SB_SLOT_ARGS + input].data + step * pack_bytes;
            take_input(elements[ahead], input, [&](sb_real *values) {
                sb_load_pack(Type, source + ahead * SB_WARP * pack_bytes, values);
            });
        }
        SB_UNROLL
        for (int ahead = 0; ahead < DENSE_UNROLL; ahead++) {
            rejected |= try_dense<Type>(job, key, step + ahead * SB_WARP, elements[ahead])
                        << (round + ahead) % MAX_ROUNDS * SB_PER_BLOCK;
        }
    }
    if constexpr (RETRY_WORDS > 0) {
        const auto place_at = [&](unsigned step) {
            const int64_t position = static_cast<int64_t>(first + step) * SB_PER_BLOCK;
            block_place place{key.key, job.origin + position};
            SB_UNROLL
            for (int slot = 0; slot < SLOTS; slot++) {
                place.offsets[slot] = position * (slot == SB_SLOT_INDEX ? 1 : sb_packed_size(Type));
            }
            return place;
        };
        sb_tally bad;
        retry<false>(job, {rejected}, place_at, bad);
        sb_report(job.status, bad);
    }
}

/* Whether a slot's elements in this block form one aligned pack. */
SB_DEVICE bool is_pack(const element_job &job, const block_place &place, int slot,
                       unsigned wanted) {
    const sb_operand &operand = job.grid.operands[slot];
    const unsigned misaligned = sb_packed_size(operand.type) * SB_PER_BLOCK - 1;
    return job.packed[slot] && wanted == ALL_LIVE && (place.offsets[slot] & misaligned) == 0;
}

SB_DEVICE void read_inputs(const element_job &job, const block_place &place,
                           sb_element (&elements)[SB_PER_BLOCK]) {
    SB_UNROLL
    for (int input = 0; input < INPUTS; input++) {
        const int slot = SB_SLOT_ARGS + input;
        const sb_operand &operand = job.grid.operands[slot];
        take_input(elements, input, [&](sb_real *values) {
            if (is_pack(job, place, slot, place.live)) {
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

/* Reads each parameter for a whole block, so that its kind and type are looked at once. */
template <class Value, class Scalar>
SB_DEVICE void read_parameters(const element_job &job, const block_place &place, Scalar scalar_of,
                               Value (&values)[SB_PER_BLOCK][PARAMS + 1]) {
    SB_UNROLL
    for (int param = INPUTS; param < PARAMS; param++) {
        const int slot = SB_SLOT_ARGS + param;
        const sb_operand &operand = job.grid.operands[slot];
        SB_UNROLL
        for (int i = 0; i < SB_PER_BLOCK; i++) {
            values[i][param] = scalar_of(operand);
        }
        if (!operand.data) {
            continue;
        }
        if (operand.type == SB_OWN_TYPE && is_pack(job, place, slot, place.live)) {
            sb_real pack[SB_PER_BLOCK];
            sb_load_pack(SB_OWN_TYPE, operand.data + place.offsets[slot], pack);
            SB_UNROLL
            for (int i = 0; i < SB_PER_BLOCK; i++) {
                values[i][param] = static_cast<Value>(pack[i]);
            }
            continue;
        }
        SB_UNROLL
        for (int i = 0; i < SB_PER_BLOCK; i++) {
            if (place.live >> i & 1) {
                values[i][param] =
                    sb_read_as<Value>(operand.type, operand.data + offset_of(job, place, slot, i));
            }
        }
    }
}

SB_DEVICE void write_results(const element_job &job, const block_place &place, unsigned wanted,
                             const sb_real (&results)[SB_PER_BLOCK]) {
    char *target = job.grid.operands[SB_SLOT_OUTPUT].data + place.offsets[SB_SLOT_OUTPUT];
    if (is_pack(job, place, SB_SLOT_OUTPUT, wanted)) {
        sb_store_pack(job.type, target, results);
    } else if (job.type == SB_OWN_TYPE && wanted == ALL_LIVE) {
        SB_UNROLL
        for (int i = 0; i < SB_PER_BLOCK; i++, target += job.run_stride[SB_SLOT_OUTPUT]) {
            *reinterpret_cast<sb_real *>(target) = results[i];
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

/* Which lanes happen to run together changes only the speed. */
SB_DEVICE bool try_quickest(const setup &own, const sb_element &element, sb_real &result,
                            bool &settled) {
    settled = true;
    if (SHORTCUT && __popc(__ballot_sync(__activemask(), fits_shortcut(&own))) >= SB_WARP / 2) {
        return try_shortcut(&own, &element, &result, &settled) && settled;
    }
    return try_first(&own, &element, &result);
}

template <bool Varying>
SB_DEVICE unsettled try_strided(const element_job &job, const block_place &place, bool placed,
                                sb_tally &bad) {
    sb_element elements[SB_PER_BLOCK];
    sb_real results[SB_PER_BLOCK];
    unsigned rejected = 0, put_off = 0, invalid = placed ? 0 : ALL_LIVE;
    sb_real reals[SB_PER_BLOCK][PARAMS + 1];
    double wides[SB_PER_BLOCK][PARAMS + 1];
    uint64_t integers[SB_PER_BLOCK][PARAMS + 1];
    read_inputs(job, place, elements);
    if (Varying) {
        using operand = const sb_operand &;
        read_parameters(
            job, place, [](operand o) { return SB_BY_WIDTH(o.real32, o.scalar.real); }, reals);
        read_parameters(
            job, place, [](operand o) { return o.scalar.real; }, wides);
        read_parameters(
            job, place, [](operand o) { return o.scalar.words[0]; }, integers);
    }
    draw_block(place.key, static_cast<uint64_t>(place.logical) / SB_PER_BLOCK, false, elements);
    SB_UNROLL
    for (int i = 0; i < SB_PER_BLOCK; i++) {
        results[i] = 0;
        if (!Varying || place.live >> i & 1) {
            setup own;
            invalid |= unsigned{!prepare_one<Varying>(
                           job, {nullptr, reals[i], wides[i], integers[i]}, own)}
                       << i;
            bool settled;
            rejected |= unsigned{!try_quickest(own, elements[i], results[i], settled)} << i;
            put_off |= unsigned{!settled} << i;
            invalid |= unsigned{says_bad(job, results[i])} << i & ~rejected;
            results[i] = finished(results[i]);
        }
    }
    if (invalid) {
        SB_UNROLL
        for (int i = 0; i < SB_PER_BLOCK; i++) {
            results[i] =
                (invalid & place.live) >> i & 1 ? flag_bad(job, place, i, bad) : results[i];
        }
    }
    rejected &= place.live & ~invalid;
    write_results(job, place, place.live & ~(job.in_place ? rejected : 0), results);
    return {rejected & ~put_off, rejected & put_off};
}

template <bool Varying>
__global__ void __launch_bounds__(SB_THREADS, Varying ? VARYING_BLOCKS : RESIDENT_BLOCKS)
    strided_kernel(const __grid_constant__ element_job job) {
    const uint64_t first = job.first_step + warp_first_step(job.rounds);
    int64_t origin = job.origin;
    const bool placed = sb_apply_shift(&job.shift, &origin);
    uint64_t step = first + threadIdx.x % SB_WARP;
    int64_t offsets[SLOTS];
    unsettled left;
    sb_tally bad;
    job.grid.locate(step, offsets);
#pragma unroll 1
    for (int round = 0; round < job.rounds && step < job.grid.steps; round++) {
        const unsettled own =
            try_strided<Varying>(job, place_of(job, origin, offsets), placed, bad);
        left.rejected |= own.rejected << round * SB_PER_BLOCK;
        left.put_off |= own.put_off << round * SB_PER_BLOCK;
        leap_to(job, step += SB_WARP, offsets);
    }
    if constexpr (RETRY_WORDS > 0) {
        const auto place_at = [&](unsigned later) {
            job.grid.locate(first + later, offsets);
            return place_of(job, origin, offsets);
        };
        retry<Varying>(job, left, place_at, bad);
    }
    sb_report(job.status, bad);
}

/* Whether every line of the run axis starts on a Philox block. */
bool starts_on_blocks(const sb_job *job) {
    int64_t starts = job->origin;
    for (int axis = 0; axis < job->loop->rank; axis++) {
        starts |= axis == job->loop->run_axis ? 0 : job->loop->axes[axis].stride[SB_SLOT_LOGICAL];
    }
    return !job->shift && starts % SB_PER_BLOCK == 0;
}

void describe_leaps(element_job &out) {
    auto &grid = out.grid;
    auto &fastest = grid.axes[grid.rank - 1];
    auto &second = grid.axes[grid.rank > 1 ? grid.rank - 2 : 1];
    if (grid.rank == 1) {
        second = {1, 0, {}};
    }
    /* Where the counts do not fit in 32 bits each, every leap falls back on locate(). */
    const bool fits = fastest.steps <= INT32_MAX && second.steps <= INT32_MAX;
    out.fastest_steps = static_cast<uint32_t>(fastest.steps);
    out.second_steps = fits ? static_cast<uint32_t>(second.steps) : 0;
    fastest.stride[SLOT_STEPS] = fits;
    second.stride[SLOT_STEPS] = int64_t{fits} << 32;
    const int64_t extent = static_cast<int64_t>(fastest.steps);
    for (int slot = 0; slot < SLOTS; slot++) {
        out.leap[slot] =
            SB_WARP % extent * fastest.stride[slot] + SB_WARP / extent * second.stride[slot];
        out.wrap[slot] = second.stride[slot] - extent * fastest.stride[slot];
    }
}

void describe(const sb_job *job, element_job &out) {
    const int run_axis = job->loop->run_axis;
    const sb_axis &run = job->loop->axes[run_axis];
    out.ragged = !starts_on_blocks(job);
    out.key = job->key;
    out.tag = job->tag;
    out.origin = job->origin;
    out.type = job->type;
    out.in_place = job->in_place;
    out.run_extent = run.extent;
    out.status = sb_status::of(job);
    out.shift.rank = 0;
    if (job->shift) {
        out.shift = *job->shift;
    }
    out.grid.set(job);
    out.grid.resize(run_axis,
                    sb_divide_up(run.extent + (out.ragged ? SB_PER_BLOCK - 1 : 0), SB_PER_BLOCK));
    for (int slot = 0; slot < SLOTS; slot++) {
        out.run_stride[slot] = slot == SLOT_RUN ? 1 : run.stride[slot];
        out.grid.axes[run_axis].stride[slot] = out.run_stride[slot] * SB_PER_BLOCK;
        out.packed[slot] =
            job->operands[slot].data && sb_moves_in_packs(job, slot, run.stride[slot], run_axis);
    }
    describe_leaps(out);
}

bool is_dense(const sb_job *job, const element_job &described) {
    bool dense = !BAD_RESULTS && !job->varying && job->loop->rank == 1 && !described.ragged &&
                 described.packed[SB_SLOT_OUTPUT];
    for (int slot = SB_SLOT_ARGS; slot < SB_SLOT_ARGS + INPUTS; slot++) {
        dense &= described.packed[slot] && job->operands[slot].type == job->type;
    }
    return dense;
}

auto dense_kernel_for(int type) {
    if constexpr (SB_BITS == 32) {
        if (sb_is_half(type)) {
            return type == SB_FLOAT16 ? dense_kernel<SB_BY_WIDTH(SB_FLOAT16, SB_OWN_TYPE)>
                                      : dense_kernel<SB_BY_WIDTH(SB_BFLOAT16, SB_OWN_TYPE)>;
        }
    }
    return dense_kernel<SB_OWN_TYPE>;
}

int launch_elements(const sb_job *job) {
    constexpr uint64_t DENSE_STEPS = SB_THREADS * DENSE_ROUNDS; /* in a block */
    element_job described;
    sb_args args = sb_args_from(job->operands, job->type, 0, {nullptr});
    if (!job->varying && !prepare(&args, &described.prepared)) {
        return SB_CUDA_REFUSED;
    }
    if (job->loop->count == 0) {
        return cudaSuccess;
    }
    describe(job, described);
    described.first_step = 0;
    const int64_t before_carry =
        (INT64_C(1) << 32) - static_cast<uint32_t>(job->origin / SB_PER_BLOCK);
    const uint64_t dense_blocks = min(job->loop->count / SB_PER_BLOCK, before_carry) / DENSE_STEPS;
    if (dense_blocks >= ENOUGH_BLOCKS / 2 && args.tame && is_dense(job, described)) {
        if (const int error =
                sb_launch(dense_kernel_for(job->type), dense_blocks, job, described)) {
            return error;
        }
        described.first_step = dense_blocks * DENSE_STEPS;
    }
    const uint64_t steps = described.grid.steps - described.first_step;
    const uint64_t rounds = steps / (SB_THREADS * ENOUGH_BLOCKS) + 1;
    described.rounds = rounds < MAX_ROUNDS ? static_cast<int>(rounds) : MAX_ROUNDS;
    return sb_launch(job->varying ? strided_kernel<true> : strided_kernel<false>,
                     sb_divide_up(steps, SB_THREADS * described.rounds), job, described);
}

const sb_cuda_entry entry = {sizeof entry, nullptr, launch_elements};

} // namespace
