/* An element-wise job on the device. A step is one Philox block: SB_PER_BLOCK neighbours along the
 * run axis, of which those outside the line are not live. */
#pragma once

#include "kernel/drivers/place.h"
#include "kernel/drivers/rejection.h"

#include "cuda/packs.cuh"
#include "cuda/status.cuh"

namespace {

constexpr int SLOTS = SB_SLOT_ARGS + PARAMS;
/* There is one output, so two slots are free. One counts elements along the run axis, and the
 * other steps along the axis that threads walk. */
constexpr int SLOT_RUN = SB_SLOT_OUTPUT + 1, SLOT_WALK = SB_SLOT_OUTPUT + 2;
constexpr unsigned ALL_LIVE = (1U << SB_PER_BLOCK) - 1;
/* A thread takes at most so many steps: one bit for each of their elements fills a word. */
constexpr int MAX_ROUNDS = 32 / SB_PER_BLOCK;

/* A plain sampler that neither loads nor retries takes more, to spread the cost of its set-up. */
constexpr int SURE_ROUNDS = 32;
constexpr int PLAIN_ROUNDS = RETRY_WORDS > 0 || INPUTS > 0 ? MAX_ROUNDS : SURE_ROUNDS;
/* For each multiprocessor. These leave a thread 64 registers, or 80 where it sets up each element
 * or has shortcuts. */
constexpr int RESIDENT_BLOCKS = 4, VARYING_BLOCKS = 3;

/* What every kernel knows. */
struct element_job {
    setup prepared; /* where no parameter is a tensor */
    sb_key key;
    uint64_t tag;
    int64_t origin;
    int type;
    bool in_place;
    /* The bytes of a slot's elements in a step, where they can move at once; else 0. */
    uint8_t pack_size[SLOTS];
    int64_t run_stride[SLOTS];
    sb_status status;
    sb_operand operands[SLOTS];
};

struct block_place {
    sb_block key;
    int64_t offsets[SLOTS]; /* of its first element, live or not; the origin is added */
    unsigned live;
};

SB_DEVICE sb_block key_at(const element_job &job, int64_t offset) {
    return sb_splat_key(sb_key_at(&job.operands[SB_SLOT_KEYS], offset, job.key).words, job.tag);
}

SB_DEVICE uint64_t block_of(const block_place &place) {
    return static_cast<uint64_t>(place.offsets[SB_SLOT_LOGICAL]) / SB_PER_BLOCK;
}

SB_DEVICE int64_t offset_of(const element_job &job, const block_place &place, int slot, int i) {
    return place.offsets[slot] + i * job.run_stride[slot];
}

SB_DEVICE int64_t offset_of_pack(const element_job &, const block_place &place, int slot) {
    return place.offsets[slot];
}

/* Whether all elements of a step read the slot at the offset of its pack. */
SB_DEVICE bool stands_still(const element_job &job, int slot) {
    return job.run_stride[slot] == 0;
}

template <class Job, class Place>
SB_DEVICE sb_real input_of(const Job &job, const Place &place, int input, int i) {
    const sb_operand &operand = job.operands[SB_SLOT_ARGS + input];
    return sb_read_as<sb_real>(operand.type,
                               operand.data + offset_of(job, place, SB_SLOT_ARGS + input, i));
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

template <class Job, class Place>
SB_DEVICE void write_one(const Job &job, const Place &place, int i, sb_real result) {
    char *at = job.operands[SB_SLOT_OUTPUT].data + offset_of(job, place, SB_SLOT_OUTPUT, i);
    if (WIDE) {
        sb_write_integer(sb_type(job.type), at, sb_as_word(result));
    } else {
        sb_write_result(sb_type(job.type), at, sb_as_word(result));
    }
}

SB_DEVICE bool says_bad(const element_job &job, sb_real result) {
    return BAD_RESULTS && sb_is_bad_result(sb_type(job.type), result);
}

/* A NaN that only flows through an op is no argument's fault. */
SB_DEVICE int cause_of(const element_job &job, sb_real input) {
    return BAD_RESULTS && INPUTS > 0 && !job.in_place && sb_is_nan(input) ? SB_CAUSE_PREDICTION
                                                                          : SB_CAUSE_ARGUMENT;
}

SB_DEVICE sb_real flag_bad(const element_job &job, int64_t index, sb_tally &bad,
                           int cause = SB_CAUSE_ARGUMENT) {
    bad.add(index, cause);
    return sb_as_real(sb_bad_result(sb_type(job.type)));
}

/* A plain job has scalar parameters that allow the fast path. */
template <bool Plain>
SB_DEVICE bool prepare_one(const element_job &job, sb_source source, setup &own) {
    if (Plain) {
        own = job.prepared;
        return true;
    }
    sb_args args = sb_args_from(job.operands, job.type, 0, source);
    const bool valid = prepare(&args, &own);
    return valid && args.valid;
}

/* A key with its round keys at hand. They come through a shuffle, or the compiler would save
 * registers by working them out again for every block. A whole warp must make these together. */
struct expanded_key {
    sb_block key;
    uint32_t rounds[SB_PHILOX_ROUNDS][2];

    __device__ __forceinline__ explicit expanded_key(sb_block own) : key(own) {
        SB_UNROLL
        for (int i = 0; i < 2 * SB_PHILOX_ROUNDS; i++) {
            rounds[i / 2][i % 2] =
                __shfl_xor_sync(SB_ALL_LANES, sb_round_key(key.limb[i % 2], i % 2, i / 2), 0);
        }
    }
};

SB_DEVICE sb_block block_at(const expanded_key &key, uint64_t counter) {
    sb_block x = sb_philox_start(key.key, sb_low_limb(counter), sb_high_limb(counter));
    SB_UNROLL
    for (int round = 0; round < SB_PHILOX_ROUNDS; round++) {
        x = sb_philox_mix(x, key.rounds[round][0], key.rounds[round][1]);
    }
    return x;
}

/* The key of a thread that goes on by a warp's steps, in a job whose counters all have the same
 * high limb. The first round's product of the low limb then grows by additions. */
struct stepping_key {
    const expanded_key &expanded;
    uint64_t high; /* the counter without its low limb */
    uint64_t product;

    SB_DEVICE uint64_t product_of(uint32_t low) {
        const sb_block mixed = sb_philox_mix({{low}}, 0, 0);
        return sb_join_limbs(mixed.limb[3], mixed.limb[2]);
    }

    __device__ __forceinline__ stepping_key(const element_job &job, const expanded_key &key,
                                            uint32_t step)
        : expanded(key), high(sb_join_limbs(0, sb_high_limb(job.origin / uint64_t{SB_PER_BLOCK}))),
          product(product_of(sb_low_limb(job.origin / uint64_t{SB_PER_BLOCK}) + step)) {
    }

    __device__ __forceinline__ void advance() {
        product += uint64_t{SB_WARP} * product_of(1);
    }
};

SB_DEVICE sb_block block_at(const stepping_key &key, uint64_t counter) {
    const auto &rounds = key.expanded.rounds;
    sb_block x = sb_philox_mix(sb_philox_start(key.expanded.key, 0, sb_high_limb(counter)),
                               rounds[0][0], rounds[0][1]);
    x.limb[2] ^= sb_high_limb(key.product);
    x.limb[3] = sb_low_limb(key.product);
    SB_UNROLL
    for (int round = 1; round < SB_PHILOX_ROUNDS; round++) {
        x = sb_philox_mix(x, rounds[round][0], rounds[round][1]);
    }
    return x;
}

SB_DEVICE sb_block block_at(sb_block key, uint64_t counter) {
    return sb_philox(key, counter);
}

template <class Key>
SB_DEVICE void words_at(const Key &key, uint64_t counter, sb_word (&words)[SB_PER_BLOCK]) {
    const sb_block block = block_at(key, counter);
    memcpy(words, block.limb, sizeof words);
}

template <bool Plain, class Key>
SB_DEVICE void draw_block(const setup &prepared, const Key &key, uint64_t block,
                          sb_element (&elements)[SB_PER_BLOCK]) {
    for (sb_element &element : elements) {
        element.fast_path = Plain;
    }
    SB_UNROLL
    for (int draw = 0; draw < NORMALS + WORDS; draw++) {
        if (Plain && !needs_draw(&prepared, draw)) {
            continue;
        }
        sb_word words[SB_PER_BLOCK];
        words_at(key, sb_counter(block, 0, draw), words);
        SB_UNROLL
        for (int i = 0; i < SB_PER_BLOCK; i += 2) {
            if (draw < NORMALS) {
                sb_real pair[2];
                sb_normal_pair(words[i], words[i + 1], pair);
                elements[i].normal[draw] = pair[0];
                elements[i + 1].normal[draw] = pair[1];
            } else {
                elements[i].word[draw - NORMALS] = words[i];
                elements[i + 1].word[draw - NORMALS] = words[i + 1];
            }
        }
    }
}

SB_DEVICE sb_real finished(sb_real result) {
    return INPUTS > 0 ? sb_canonical(result) : result;
}

} // namespace
