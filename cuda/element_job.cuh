/* An element-wise job on the device. A step of its grid is one Philox block: SB_PER_BLOCK
 * neighbours along the run axis, of which those outside the line are not live. */
#include <samebits/drivers/place.h>

#include "packs.cuh"
#include "status.cuh"

namespace {

constexpr int SLOTS = SB_SLOT_ARGS + PARAMS;
/* There is one output, so two slots are free. One counts elements along the run axis, and the
 * other steps along the fastest axis, with those along the next above bit 32 if they fit. */
constexpr int SLOT_RUN = SB_SLOT_OUTPUT + 1, SLOT_STEPS = SB_SLOT_OUTPUT + 2;
constexpr unsigned ALL_LIVE = (1U << SB_PER_BLOCK) - 1;
/* A thread takes at most so many steps: one bit for each of their elements fills a word. */
constexpr int MAX_ROUNDS = 32 / SB_PER_BLOCK;

struct element_job {
    setup prepared; /* where no parameter is a tensor */
    sb_key key;
    uint64_t tag;
    int64_t origin;
    uint64_t first_step;
    int rounds;
    int type;
    bool in_place;
    bool ragged; /* lines may start inside a Philox block */
    bool packed[SLOTS];
    int64_t run_extent;
    int64_t run_stride[SLOTS];
    /* To go 32 steps on: add `leap`, and `wrap` too past the end of the fastest axis. That holds
     * while inside the second fastest. */
    uint32_t fastest_steps, second_steps;
    int64_t leap[SLOTS], wrap[SLOTS];
    sb_status status;
    sb_shift shift; /* of rank 0 where there is none */
    sb_grid<SLOTS> grid;
};

struct block_place {
    sb_block key;
    int64_t logical;
    int64_t offsets[SLOTS]; /* of its first element, live or not */
    unsigned live;
};

SB_DEVICE sb_block key_at(const element_job &job, int64_t offset) {
    return sb_splat_key(sb_key_at(&job.grid.operands[SB_SLOT_KEYS], offset, job.key).words,
                        job.tag);
}

/* Turns the offsets of `step` - 32 into those of `step`, mostly without a multiplication. */
SB_DEVICE void leap_to(const element_job &job, uint64_t step, int64_t (&offsets)[SLOTS]) {
    SB_UNROLL
    for (int slot = 0; slot < SLOTS; slot++) {
        offsets[slot] += job.leap[slot];
    }
    if (static_cast<uint32_t>(offsets[SLOT_STEPS]) >= job.fastest_steps) {
        SB_UNROLL
        for (int slot = 0; slot < SLOTS; slot++) {
            offsets[slot] += job.wrap[slot];
        }
    }
    if (static_cast<uint32_t>(offsets[SLOT_STEPS] >> 32) >= job.second_steps) {
        job.grid.locate(step, offsets);
    }
}

SB_DEVICE block_place place_of(const element_job &job, int64_t origin,
                               const int64_t (&offsets)[SLOTS]) {
    block_place place;
    memcpy(place.offsets, offsets, sizeof offsets);
    if (job.ragged) {
        const int lead = (origin + offsets[SB_SLOT_LOGICAL]) & (SB_PER_BLOCK - 1);
        SB_UNROLL
        for (int slot = 0; slot < SLOTS; slot++) {
            place.offsets[slot] -= lead * job.run_stride[slot];
        }
    }
    const int64_t position = place.offsets[SLOT_RUN];
    place.key = key_at(job, place.offsets[SB_SLOT_KEYS]);
    place.logical = origin + place.offsets[SB_SLOT_LOGICAL];
    place.live = ALL_LIVE;
    if (position < 0 || position + SB_PER_BLOCK > job.run_extent) {
        SB_UNROLL
        for (int i = 0; i < SB_PER_BLOCK; i++) {
            place.live ^= unsigned{position + i < 0 || position + i >= job.run_extent} << i;
        }
    }
    return place;
}

SB_DEVICE int64_t offset_of(const element_job &job, const block_place &place, int slot, int i) {
    return place.offsets[slot] + i * job.run_stride[slot];
}

SB_DEVICE sb_real input_of(const element_job &job, const block_place &place, int input, int i) {
    const sb_operand &operand = job.grid.operands[SB_SLOT_ARGS + input];
    return sb_read_as<sb_real>(operand.type,
                               operand.data + offset_of(job, place, SB_SLOT_ARGS + input, i));
}

SB_DEVICE void write_one(const element_job &job, const block_place &place, int i, sb_real result) {
    char *at = job.grid.operands[SB_SLOT_OUTPUT].data + offset_of(job, place, SB_SLOT_OUTPUT, i);
    if (WIDE) {
        sb_write_integer(sb_type(job.type), at, sb_as_word(result));
    } else {
        sb_write_result(sb_type(job.type), at, sb_as_word(result));
    }
}

SB_DEVICE bool says_bad(const element_job &job, sb_real result) {
    return BAD_RESULTS && sb_is_bad_result(sb_type(job.type), result);
}

SB_DEVICE sb_real flag_bad(const element_job &job, const block_place &place, int i, sb_tally &bad) {
    bad.add(offset_of(job, place, SB_SLOT_INDEX, i));
    return sb_as_real(sb_bad_result(sb_type(job.type)));
}

template <bool Varying>
SB_DEVICE bool prepare_one(const element_job &job, sb_source source, setup &own) {
    if (!Varying) {
        own = job.prepared;
        return true;
    }
    sb_args args = sb_args_from(job.grid.operands, job.type, 0, source);
    const bool valid = prepare(&args, &own);
    return valid && args.valid;
}

/* A key with its round keys at hand. They come through a shuffle, or the compiler would save
 * registers by working them out again for every block. A whole warp must share the key. */
struct expanded_key {
    sb_block key;
    uint32_t rounds[SB_PHILOX_ROUNDS][2];

    __device__ __forceinline__ explicit expanded_key(sb_block shared) : key(shared) {
        const int half = threadIdx.x % 2;
        const uint32_t own =
            sb_round_key(half ? key.limb[1] : key.limb[0], half, threadIdx.x % SB_WARP / 2);
        SB_UNROLL
        for (int lane = 0; lane < 2 * SB_PHILOX_ROUNDS; lane++) {
            rounds[lane / 2][lane % 2] = __shfl_sync(SB_ALL_LANES, own, lane);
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

SB_DEVICE sb_block block_at(sb_block key, uint64_t counter) {
    return sb_philox(key, counter);
}

template <class Key>
SB_DEVICE void words_at(const Key &key, uint64_t counter, sb_word (&words)[SB_PER_BLOCK]) {
    const sb_block block = block_at(key, counter);
    memcpy(words, block.limb, sizeof words);
}

template <class Key>
SB_DEVICE void draw_block(const Key &key, uint64_t block, bool tame,
                          sb_element (&elements)[SB_PER_BLOCK]) {
    for (sb_element &element : elements) {
        element.tame = tame;
    }
    SB_UNROLL
    for (int draw = 0; draw < NORMALS + WORDS; draw++) {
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
