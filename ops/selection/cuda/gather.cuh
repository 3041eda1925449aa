/* The gather on CUDA. It copies the widest words that every address allows. A step of its grid is
 * a few words along the last axis, a team's width apart. */
#pragma once

#include "../gather.h"
#include "keys.cuh"

namespace {

constexpr int COPY_ROUNDS = 4, WIDEST_WORD = 16;
constexpr int SLOT_POSITION = SB_GATHER_SLOTS; /* along the last axis */

struct gather_job {
    sb_copy copy;
    int word_size;
    bool by_bytes;                     /* words of 4 bytes are read a byte at a time */
    int64_t extent;                    /* of the last axis */
    int64_t leap[SB_GATHER_SLOTS + 1]; /* from round to round */
    sb_grid<SB_GATHER_SLOTS + 1> grid;
};

template <class Word, class Piece> SB_DEVICE Word read_in_pieces(const char *from) {
    Piece pieces[sizeof(Word) / sizeof(Piece)];
    SB_UNROLL
    for (int i = 0; i < SB_COUNT(pieces); i++) {
        pieces[i] = reinterpret_cast<const Piece *>(from)[i];
    }
    Word word;
    memcpy(&word, pieces, sizeof word);
    return word;
}

template <class Word, class Piece = Word>
SB_DEVICE void copy_words(const gather_job &job, const int64_t (&first)[SB_GATHER_SLOTS + 1]) {
    const sb_copy &copy = job.copy;
    const auto at = [&](int slot, int round) { return first[slot] + round * job.leap[slot]; };
    const uint64_t bad[] = {copy.bad, copy.bad};
    Word words[COPY_ROUNDS];
    int64_t picks[COPY_ROUNDS] = {};
    const auto in_order = [&](int round) { return copy.to + at(SB_GATHER_TO, round); };
    const auto picked = [&](int round) {
        return copy.from + at(SB_GATHER_FROM, round) + picks[round] * copy.pick_stride;
    };
    SB_UNROLL
    for (int round = 0; round < COPY_ROUNDS; round++) {
        const bool has_pick = at(SLOT_POSITION, round) < job.extent && copy.limit > 0;
        picks[round] = has_pick ? copy.picks[at(SB_GATHER_PICK, round)] : -1;
    }
    SB_UNROLL
    for (int round = 0; round < COPY_ROUNDS; round++) {
        memcpy(&words[round], bad, sizeof(Word));
        if (static_cast<uint64_t>(picks[round]) < copy.limit) {
            words[round] =
                read_in_pieces<Word, Piece>(SB_SCATTERS ? in_order(round) : picked(round));
        }
    }
    SB_UNROLL
    for (int round = 0; round < COPY_ROUNDS; round++) {
        if (at(SLOT_POSITION, round) < job.extent) {
            const bool scatters = SB_SCATTERS && static_cast<uint64_t>(picks[round]) < copy.limit;
            *reinterpret_cast<Word *>(scatters ? picked(round) : in_order(round)) = words[round];
        }
    }
}

__global__ void __launch_bounds__(SB_THREADS)
    gather_kernel(const __grid_constant__ gather_job job) {
    if (sb_thread_number() >= job.grid.steps) {
        return;
    }
    int64_t first[SB_GATHER_SLOTS + 1];
    job.grid.locate(sb_thread_number(), first);
    switch (job.word_size) {
    case 1:
        return copy_words<uint8_t>(job, first);
    case 2:
        return copy_words<uint16_t>(job, first);
    case 4:
        return job.by_bytes ? copy_words<uint32_t, uint8_t>(job, first)
                            : copy_words<uint32_t>(job, first);
    case 8:
        return copy_words<uint64_t>(job, first);
    default:
        return copy_words<uint4>(job, first);
    }
}

/* Of a slot's addresses, and of one more step. */
int alignment_of(const sb_gather *gather, int slot, const char *data, int64_t step) {
    int64_t bits = WIDEST_WORD | reinterpret_cast<intptr_t>(data) | step;
    for (int i = 0; i < gather->steps.loop.rank; i++) {
        bits |= gather->steps.loop.axes[i].stride[slot];
    }
    return static_cast<int>(bits & -bits);
}

int sb_run_gather(sb_gather *gather, sb_runner) {
    sb_loop &loop = gather->steps.loop;
    sb_merge_gather(gather);
    const int written = alignment_of(gather, SB_GATHER_TO, gather->copy.to, gather->unit);
    const int read =
        alignment_of(gather, SB_GATHER_FROM, gather->copy.from, gather->copy.pick_stride);
    const bool by_bytes = !SB_SCATTERS && read < 4 && written >= 4;
    const int word = by_bytes ? 4 : sb_lesser(read, written);
    if (gather->unit > word || loop.rank == 0) {
        const sb_axis words = {gather->unit / word, {0, word, word}};
        sb_append_axis(&loop, &words);
    }
    sb_axis &last = loop.axes[loop.rank - 1];
    last.stride[SLOT_POSITION] = 1;
    gather_job described = {gather->copy, word, by_bytes, last.extent};
    const uint64_t team = sb_divide_up(last.extent, COPY_ROUNDS * SB_WARP) * SB_WARP;
    described.grid.set(&gather->steps.job);
    described.grid.resize(loop.rank - 1, sb_lesser(team, last.extent));
    for (int slot = 0; slot <= SLOT_POSITION; slot++) {
        described.leap[slot] = last.stride[slot] * team;
    }
    return sb_launch(gather_kernel, sb_divide_up(described.grid.steps, SB_THREADS),
                     &gather->steps.job, described);
}

} // namespace
