/* An element-wise job on the device. A step of its grid is one Philox block: SB_PER_BLOCK
 * neighbours along the run axis, of which those outside the line are not live. */
#include <samebits/drivers/place.h>

#include "packs.cuh"
#include "status.cuh"

namespace {

constexpr int SLOTS = SB_SLOT_ARGS + PARAMS;
constexpr int SLOT_RUN = SB_SLOT_OUTPUT + 1; /* free, as there is one output */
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
    bool packed[SLOTS];
    int64_t run_extent;
    int64_t run_stride[SLOTS];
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

SB_DEVICE block_place place_of(const element_job &job, int64_t origin, uint64_t step) {
    block_place place;
    job.grid.locate(step, place.offsets);
    const int64_t line = origin + place.offsets[SB_SLOT_LOGICAL];
    const int64_t position = place.offsets[SLOT_RUN] * SB_PER_BLOCK - (line & (SB_PER_BLOCK - 1));
    place.key = key_at(job, place.offsets[SB_SLOT_KEYS]);
    place.logical = line + position;
    place.live = ALL_LIVE;
    if (position < 0 || position + SB_PER_BLOCK > job.run_extent) {
        SB_UNROLL
        for (int i = 0; i < SB_PER_BLOCK; i++) {
            place.live ^= unsigned{position + i < 0 || position + i >= job.run_extent} << i;
        }
    }
    SB_UNROLL
    for (int slot = 0; slot < SLOTS; slot++) {
        place.offsets[slot] += position * job.run_stride[slot];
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
    sb_write_result(sb_type(job.type),
                    job.grid.operands[SB_SLOT_OUTPUT].data +
                        offset_of(job, place, SB_SLOT_OUTPUT, i),
                    sb_as_word(result));
}

SB_DEVICE sb_real flag_bad(const element_job &job, const block_place &place, int i, sb_tally &bad) {
    bad.add(offset_of(job, place, SB_SLOT_INDEX, i));
    return sb_as_real(sb_bad_result(sb_type(job.type)));
}

template <bool Varying>
SB_DEVICE bool prepare_one(const element_job &job, const block_place &place, int i, setup &own) {
    if (!Varying) {
        own = job.prepared;
        return true;
    }
    int64_t offsets[SLOTS];
    SB_UNROLL
    for (int slot = 0; slot < SLOTS; slot++) {
        offsets[slot] = offset_of(job, place, slot, i);
    }
    sb_args args = sb_args_from(job.grid.operands, job.type, 0, {offsets});
    const bool valid = prepare(&args, &own);
    return valid && args.valid;
}

SB_DEVICE void words_at(sb_block key, uint64_t counter, sb_word (&words)[SB_PER_BLOCK]) {
    const sb_block block = sb_philox(key, counter);
    memcpy(words, block.limb, sizeof words);
}

SB_DEVICE void draw_block(sb_block key, uint64_t block, sb_element (&elements)[SB_PER_BLOCK]) {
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
