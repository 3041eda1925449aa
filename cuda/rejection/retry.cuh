/* A warp lists its rejected elements and shares them out evenly, so its retries keep it full. */
#pragma once

#include "job.cuh"

namespace {

/* The elements of a thread that have no result yet. Bit round * SB_PER_BLOCK + i is element i of
 * its step in that round. */
struct unsettled {
    unsigned rejected = 0, put_off = 0;
};

/* Attempt 0 keeps the words of the first try, and draws the rest from the next sub-draws. */
SB_DEVICE void draw_again(const block_place &place, int i, int attempt, sb_element &element) {
    const bool first = SHORTCUTS && attempt == 0;
    const int64_t logical = place.offsets[SB_SLOT_LOGICAL] + i;
    sb_word words[SB_PER_BLOCK];
    SB_UNROLL
    for (int word = 0; word < RETRY_WORDS; word++) {
        if (word % SB_PER_BLOCK == 0) {
            words_at(place.key,
                     sb_counter(logical, attempt, (first ? WORDS : 0) + word / SB_PER_BLOCK),
                     words);
        }
        element.word[word] = words[word % SB_PER_BLOCK];
    }
    if (!first) {
        return;
    }
    SB_UNROLL
    for (int word = RETRY_WORDS - 1; word >= WORDS; word--) {
        element.word[word] = element.word[word - WORDS];
    }
    SB_UNROLL
    for (int word = 0; word < WORDS; word++) {
        words_at(place.key, sb_counter(block_of(place), 0, word), words);
        SB_UNROLL
        for (int each = 0; each < SB_PER_BLOCK; each++) {
            element.word[word] = each == i ? words[each] : element.word[word];
        }
    }
}

template <bool Plain>
SB_DEVICE bool try_once(const element_job &job, const block_place &place, int i, int attempt,
                        sb_real &result) {
    sb_element element{};
    SB_UNROLL
    for (int input = 0; input < INPUTS; input++) {
        element.input[input] = input_of(job, place, input, i);
    }
    draw_again(place, i, attempt, element);
    setup own;
    int64_t offsets[SLOTS];
    SB_UNROLL
    for (int slot = 0; slot < SLOTS; slot++) {
        offsets[slot] = offset_of(job, place, slot, i);
    }
    prepare_one<Plain>(job, {offsets}, own);
    return try_again(&own, &element, &result);
}

/* Lists the set bits of the warp's `marks`, each times 32 plus its lane. Returns how many. */
SB_DEVICE int list_marked(unsigned marks, uint16_t *list) {
    const int lane = threadIdx.x % SB_WARP;
    int end = __popc(marks);
    SB_UNROLL
    for (int distance = 1; distance < SB_WARP; distance *= 2) {
        const int before = __shfl_up_sync(SB_ALL_LANES, end, distance);
        end += lane >= distance ? before : 0;
    }
    const int count = __shfl_sync(SB_ALL_LANES, end, SB_WARP - 1);
    for (; marks; marks &= marks - 1) {
        list[--end] = static_cast<uint16_t>((__ffs(marks) - 1) * SB_WARP + lane);
    }
    return count;
}

/* Gives each listed element 2^spread attempts at once, on as many lanes. Returns how many stay. */
template <bool Plain, class Places>
SB_DEVICE int try_listed(const element_job &job, uint16_t *list, int count, int first_attempt,
                         int spread, Places place_at, sb_tally &bad) {
    const int lane = threadIdx.x % SB_WARP, leader = lane >> spread << spread;
    const int attempt = first_attempt + lane - leader;
    const unsigned team = SB_ALL_LANES >> (SB_WARP - (1 << spread)) << leader;
    int kept = 0;
    for (int at = lane >> spread; at - (lane >> spread) < count; at += SB_WARP) {
        /* This also puts the first try's stores before ours. */
        __syncwarp();
        const bool busy = at < count && attempt <= SB_LAST_ATTEMPT;
        const unsigned entry = busy ? list[at] : 0, bit = entry / SB_WARP, i = bit % SB_PER_BLOCK;
        const block_place place = place_at(entry % SB_WARP, bit);
        sb_real result = 0;
        const bool accepted = busy && try_once<Plain>(job, place, i, attempt, result);
        const unsigned ended =
            team & __ballot_sync(SB_ALL_LANES, accepted || (busy && attempt == SB_LAST_ATTEMPT));
        const bool again = busy && lane == leader && !ended;
        const unsigned all_again = __ballot_sync(SB_ALL_LANES, again);
        __syncwarp();
        if (lane == __ffs(ended) - 1) {
            const bool good = accepted && !says_bad(job, result);
            write_one(job, place, i,
                      good ? finished(result)
                           : flag_bad(job, offset_of(job, place, SB_SLOT_INDEX, i), bad));
        }
        if (again) {
            list[kept + __popc(all_again & ((1U << lane) - 1))] = static_cast<uint16_t>(entry);
        }
        kept += __popc(all_again);
    }
    return kept;
}

/* `place_at` finds the step of a lane's bit, with the whole warp's help. Every lane must
 * call this. */
template <bool Plain, class Places>
SB_DEVICE void retry(const element_job &job, unsettled left, Places place_at, sb_tally &bad) {
    __shared__ uint16_t lists[SB_THREADS / SB_WARP][SB_WARP * 32];
    uint16_t *list = lists[threadIdx.x / SB_WARP];
#pragma unroll 1
    for (int first_attempt = SHORTCUTS ? 0 : 1; first_attempt <= 1; first_attempt++) {
        const unsigned marks = first_attempt == 0 ? left.put_off : left.rejected;
        int count = __any_sync(SB_ALL_LANES, marks != 0) ? list_marked(marks, list) : 0;
        for (int attempt = first_attempt; count > 0;) {
            const int spread = attempt == 0 ? 0 : max(__clz(count - 1) - 27, 0);
            count = try_listed<Plain>(job, list, count, attempt, spread, place_at, bad);
            attempt += 1 << spread;
        }
    }
}

} // namespace
