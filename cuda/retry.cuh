/* A warp lists its rejected elements and shares them out evenly, so its retries keep it full. */

namespace {

/* Returns whether the element now has its result. */
template <bool Varying>
SB_DEVICE bool retry_one(const element_job &job, const block_place &place, int i, int attempt,
                         sb_tally &bad) {
    sb_element element{};
    SB_UNROLL
    for (int input = 0; input < INPUTS; input++) {
        element.input[input] = input_of(job, place, input, i);
    }
    sb_word words[SB_PER_BLOCK];
    SB_UNROLL
    for (int word = 0; word < RETRY_WORDS; word++) {
        if (word % SB_PER_BLOCK == 0) {
            words_at(place.key, sb_counter(place.logical + i, attempt, word / SB_PER_BLOCK), words);
        }
        element.word[word] = words[word % SB_PER_BLOCK];
    }
    setup own;
    sb_real result;
    int64_t offsets[SLOTS];
    SB_UNROLL
    for (int slot = 0; slot < SLOTS; slot++) {
        offsets[slot] = offset_of(job, place, slot, i);
    }
    prepare_one<Varying>(job, {offsets}, own);
    const bool accepted = try_again(&own, &element, &result);
    if (accepted || attempt == SB_LAST_ATTEMPT) {
        const bool good = accepted && !says_bad(job, result);
        write_one(job, place, i, good ? finished(result) : flag_bad(job, place, i, bad));
    }
    return accepted || attempt == SB_LAST_ATTEMPT;
}

/* Bit round * SB_PER_BLOCK + i of `rejected` is element i of the warp's step round * 32 + lane.
 * `place_at` finds such a step. Every lane of the warp must call this. */
template <bool Varying, class Places>
SB_DEVICE void retry(const element_job &job, unsigned rejected, Places place_at, sb_tally &bad) {
    __shared__ uint16_t lists[SB_THREADS / SB_WARP][SB_WARP * 32];
    if (!__any_sync(SB_ALL_LANES, rejected != 0)) {
        return;
    }
    uint16_t *list = lists[threadIdx.x / SB_WARP];
    const int lane = threadIdx.x % SB_WARP;
    int end = __popc(rejected);
    SB_UNROLL
    for (int distance = 1; distance < SB_WARP; distance *= 2) {
        const int before = __shfl_up_sync(SB_ALL_LANES, end, distance);
        end += lane >= distance ? before : 0;
    }
    int count = __shfl_sync(SB_ALL_LANES, end, SB_WARP - 1);
    for (; rejected; rejected &= rejected - 1) {
        list[--end] = static_cast<uint16_t>((__ffs(rejected) - 1) * SB_WARP + lane);
    }
    for (int attempt = 1; count > 0; attempt++) {
        int kept = 0;
        for (int first = 0; first < count; first += SB_WARP) {
            /* This also puts the first try's stores before ours. */
            __syncwarp();
            const bool busy = first + lane < count;
            const unsigned entry = busy ? list[first + lane] : 0, bit = entry / SB_WARP;
            const bool again =
                busy &&
                !retry_one<Varying>(job, place_at(bit / SB_PER_BLOCK * SB_WARP + entry % SB_WARP),
                                    bit % SB_PER_BLOCK, attempt, bad);
            const unsigned all_again = __ballot_sync(SB_ALL_LANES, again);
            __syncwarp();
            if (again) {
                list[kept + __popc(all_again & ((1U << lane) - 1))] = static_cast<uint16_t>(entry);
            }
            kept += __popc(all_again);
        }
        count = kept;
    }
}

} // namespace
