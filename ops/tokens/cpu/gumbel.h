/* Version 2 of categorical on the CPU. The pass that finds a row's peak is the only one over all of
 * it. A group is read again only if its noise could lift its segment's peak to the best score. */
#pragma once

#include "../gumbel.h"
#include "loops.h"

/* The columns whose groups get their words together, and the words that one Philox call makes. */
enum { STRETCH = 4 * TILE, AT_ONCE = 4 * SB_LIMBS };

typedef struct {
    sb_draw draw;
    sb_place cut;
    sb_scalar floor; /* no class with a lower rough score can win */
    sb_candidate best;
} search;

/* Writes `count` words from index `first` on, rounded up to AT_ONCE. */
SB_INLINE void fill_words(sb_key key, int sub_draw, int first, int count, uint32_t *words) {
    const sb_block seed = sb_splat_key(key.words, 0);
    for (int at = 0; at == 0 || at < count; at += AT_ONCE) {
        const uint64_t counter = sb_counter((uint64_t)(first + at) / 4, 0, sub_draw);
        sb_store_blocks((char *)(words + at), sb_philox(seed, sb_block_order() + counter));
    }
}

SB_INLINE sb_word32 load_words(const uint32_t *words) {
    sb_word32 lanes;
    memcpy(&lanes, words, sizeof lanes);
    return lanes;
}

/* Scores the `count` classes of the group that starts at `first`, which have these `words`. */
static void score_group(const sb_law *law, search *found, int first, int count, uint32_t word,
                        const uint32_t *words, const sb_scalar *values) {
    const sb_draw *draw = &found->draw;
    sb_scalar noise[SB_GROUP], scores[SB_GROUP];
    const sb_group group = sb_group_of(draw->key, first / SB_GROUP, word);
    sb_real top = sb_splat(-SB_INFINITY);
    uint32_t doubtful = 0;
    for (int at = 0; at < count; at += SB_LANES) {
        const sb_real x = sb_load(values + at);
        sb_mask kept = lanes_within(found->cut, x, first + at);
        if (sb_has_min_p(law)) {
            kept &= admits(&law->row, sb_odds_at(law, x));
        }
        const sb_int32 own = (sb_int32)load_words(words + at);
        doubtful |= sb_mask_bits(kept & sb_is_extreme(own)) << at;
        kept &= sb_not(sb_is_extreme(own));
        sb_store(noise + at, sb_rough_noise(group, first + at, sb_rough_exponential(own)));
        const sb_real score = sb_rough_score(draw, law->peak, x, sb_load(noise + at));
        sb_store(scores + at, sb_select(kept, score, sb_splat(-SB_INFINITY)));
        top = sb_max(sb_load(scores + at), top);
    }
    const sb_scalar floor = sb_largest_lane(top) - draw->slack;
    found->floor = floor > found->floor ? floor : found->floor;
    uint32_t near = 0;
    for (int at = 0; at < count; at += SB_LANES) {
        near |= sb_mask_bits(sb_load(scores + at) >= found->floor) << at;
    }
    for (; near; near &= near - 1) {
        const int at = __builtin_ctz(near);
        const sb_candidate rival = {values[at], (float)noise[at], first + at};
        found->best = sb_better(draw, found->best, rival);
    }
    for (; doubtful; doubtful &= doubtful - 1) {
        const int at = __builtin_ctz(doubtful);
        found->best =
            sb_better(draw, found->best, sb_candidate_at(draw->key, values[at], first + at));
    }
}

/* Scores a group if one of its own logits is within reach. */
SB_INLINE void try_group(logit_row *row, search *found, int first, uint32_t word, sb_scalar bound) {
    const int count = row->columns - first < SB_GROUP ? row->columns - first : SB_GROUP;
    const char *source = row->data + first * row->stride;
    const sb_scalar *values = (const sb_scalar *)source;
    sb_scalar staged[SB_GROUP];
    if (row->staged_tile == (first & -TILE)) {
        values = row->staged + first % TILE;
    } else if (row->type != SB_SCALAR_TYPE || row->stride != sizeof(sb_scalar) ||
               count % SB_LANES != 0) {
        sb_read_logits(row->type, source, row->stride, count, SB_GROUP, staged);
        values = staged;
    }
    sb_mask reaches = sb_splat_mask(false);
    for (int at = 0; at < count; at += SB_LANES) {
        const sb_real x = sb_load(values + at);
        reaches |= (x >= found->cut.value) & (sb_rough_score(&found->draw, row->law.peak, x,
                                                             sb_splat(bound)) >= found->floor);
    }
    if (sb_any(reaches)) {
        uint32_t words[SB_GROUP + AT_ONCE];
        fill_words(found->draw.key, SB_CLASS_WORDS, first, count, words);
        score_group(&row->law, found, first, count, word, words, values);
    }
}

static void search_stretch(logit_row *row, search *found, int begin) {
    const int end = row->columns - begin < STRETCH ? row->columns : begin + STRETCH;
    uint32_t words[STRETCH / SB_GROUP];
    bool filled = false;
    for (int first = begin; first < end; first += TILE) {
        const sb_scalar peak = row->peaks[first >> row->segment_bits];
        const sb_real lead =
            sb_rough_score(&found->draw, row->law.peak, sb_splat(peak), sb_const(0));
        if (!sb_is_within(found->cut, peak, first) ||
            sb_first_lane(lead) + SB_MOST_NOISE < found->floor) {
            continue;
        }
        if (!filled) {
            fill_words(found->draw.key, SB_GROUP_WORDS, begin / SB_GROUP,
                       (end - begin - 1) / SB_GROUP + 1, words);
            filled = true;
        }
        const uint32_t *own = words + (first - begin) / SB_GROUP;
        const int groups = (tile_length(row, first) - 1) / SB_GROUP + 1;
        sb_scalar bounds[TILE / SB_GROUP];
        uint32_t open = 0;
        for (int at = 0; at < groups; at += SB_LANES) {
            sb_store(bounds + at, sb_noise_bound(load_words(own + at)));
            open |= sb_mask_bits(lead + sb_load(bounds + at) >= found->floor) << at;
        }
        for (open &= (1U << groups) - 1; open; open &= open - 1) {
            const int at = __builtin_ctz(open);
            try_group(row, found, first + at * SB_GROUP, own[at], bounds[at]);
        }
    }
}

/* Starts near the peak, which soon gives a high floor. */
static int search_row(logit_row *row, sb_draw draw) {
    search found = {draw, sb_tight_cut(&row->law), SB_LEAST_NOISE, sb_no_candidate()};
    if (row->columns <= SB_GROUP) { /* a lone group holds the winner, so it needs no bound */
        uint32_t of_group[AT_ONCE], words[SB_GROUP + AT_ONCE];
        const sb_scalar *values = read_tile(row, 0);
        /* Where both calls have a fixed length, their chains are interleaved. */
        fill_words(draw.key, SB_GROUP_WORDS, 0, 1, of_group);
        fill_words(draw.key, SB_CLASS_WORDS, 0, (int)SB_GROUP > AT_ONCE ? row->columns : 1, words);
        score_group(&row->law, &found, 0, row->columns, of_group[0], words, values);
        return found.best.column;
    }
    const int start = (row->peak_segment << row->segment_bits) & -STRETCH;
    int first = start;
    do {
        search_stretch(row, &found, first);
        first = first + STRETCH < row->columns ? first + STRETCH : 0;
    } while (first != start);
    return found.best.column;
}

static void write_row(const sb_job *job, const int64_t *offsets, int64_t logical, logit_row *row,
                      bool good) {
    write_token(job, offsets, row,
                good ? search_row(row, sb_start_draw(key_of(job, offsets), logical, &row->law))
                     : -1);
}

static sb_code run(const sb_job *job, sb_range_runner *run_ranges) {
    const int64_t cost = job->inner[SB_SLOT_VALUES].extents[0] / 4 + TILE;
    const row_work work = {write_row, .write_cost = cost, .logprob = logprob_choice(job),
                           .cause = SB_CAUSE_ARGUMENT};
    return run_rows(job, run_ranges, work);
}
