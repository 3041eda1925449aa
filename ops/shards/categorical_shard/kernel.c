/* The phases of categorical. A class's noise depends on its index alone, so each shard finds its
 * own best class, and the best of those wins. */
#include "../tokens.h"

#include "../../tokens/gumbel.h"
#include "kernel/drivers/place.h"

/* A partial result: the two parts of an exact score, and its class or else -1. */
enum { HIGH, LOW, CLASS };

/* Tries the classes in some lanes. No class with a rough score under `floor` can win. */
PHASE void try_lanes(const sb_law *law, const sb_draw *draw, sb_real values, int first,
                     uint32_t lanes, sb_candidate *best, sb_scalar *floor) {
    sb_scalar each[SB_LANES];
    sb_store(each, values);
    for (int lane = 0; lane < SB_LANES; lane++) {
        if (lanes >> lane & 1) {
            *best = sb_better(draw, *best, sb_candidate_at(draw->key, each[lane], first + lane));
            const sb_real score =
                sb_rough_score(draw, law->peak, sb_splat(best->value), sb_const(best->noise));
            *floor = sb_first_lane(sb_max(score - draw->slack, sb_splat(*floor)));
        }
    }
}

/* It starts on a group of the noise, so that no register lies in two. */
PHASE sb_candidate search_shard(const shard *own, const sb_law *law, const sb_draw *draw) {
    sb_candidate best = sb_no_candidate();
    sb_scalar floor = SB_LEAST_NOISE;
    for (int first = warp_start() - own->first % SB_GROUP; first < own->logits.count;
         first += WARPS * GROUP) {
        sb_real values[REGISTERS];
        read_logits(own, law, first, values);
        for (int i = 0; i < REGISTERS; i++) {
            const int at = own->first + first + column_at(i, QUARTER);
            sb_mask open = are_within(law->cut, values[i], at) & (values[i] > -SB_INFINITY) &
                           admits(&law->row, sb_odds_at(law, values[i]));
            if (sb_any(open)) {
                const sb_word32 zero = {0};
                const sb_real bound =
                    sb_noise_bound(zero + sb_word_at(draw->key, SB_GROUP_WORDS, at / SB_GROUP));
                open &= sb_rough_score(draw, law->peak, values[i], bound) >= floor;
                try_lanes(law, draw, values[i], at, sb_mask_bits(open), &best, &floor);
            }
        }
    }
    return best;
}

PHASE sb_candidate team_best(const sb_draw *draw, sb_candidate own) {
    TEAM_SHARED sb_candidate all[TEAM];
    all[member()] = own;
    for (int half = TEAM / 2; half > 0; half /= 2) {
        team_sync();
        if (member() < half && all[member() + half].column >= 0) {
            all[member()] = sb_better(draw, all[member()], all[member() + half]);
        }
    }
    return all[member()];
}

PHASE void draw_shard(phase_row *row) {
    const phase_call *call = row->call;
    shard own;
    sb_law law;
    int64_t logical = call->origin + row->offsets[SB_SLOT_LOGICAL];
    if (!open_law(row, &own, &law) || !sb_apply_shift(&call->shift, &logical)) {
        refuse(row);
        return;
    }
    const sb_key key = sb_tagged_key(&row->operands[SB_SLOT_KEYS], row->offsets[SB_SLOT_KEYS],
                                     call->key, call->tag);
    const sb_draw draw = sb_start_draw(key, logical, &law);
    const sb_candidate best = team_best(
        &draw, sb_is_good_peak(law.peak) ? search_shard(&own, &law, &draw) : sb_no_candidate());
    if (member() == 0) {
        const sb_score none = {-HUGE_VAL, 0};
        const sb_score score =
            best.column < 0 ? none : sb_exact_score(draw, best.value, best.column);
        *(double *)entry_at(row, SB_SLOT_OUTPUT, 0, HIGH, 0) = score.high;
        *(double *)entry_at(row, SB_SLOT_OUTPUT, 0, LOW, 0) = score.low;
        *(double *)entry_at(row, SB_SLOT_OUTPUT, 0, CLASS, 0) = best.column;
    }
}

PHASE double read_partial(const phase_row *row, int index, int word) {
    const int slot = SB_SLOT_ARGS + PARTIALS;
    return sb_read_double((sb_type)row->operands[slot].type, entry_at(row, slot, index, word, 0));
}

PHASE void pick_best(phase_row *row) {
    sb_score best = {0, 0};
    int token = -1;
    for (int i = 0; i < extent_of(row, SB_SLOT_ARGS + PARTIALS, 0); i++) {
        const sb_score score = {read_partial(row, i, HIGH), read_partial(row, i, LOW)};
        const double rival = read_partial(row, i, CLASS);
        if (rival >= 0 && rival < SB_LAST_COLUMN &&
            (token < 0 || sb_beats(score, (int)rival, best, token))) {
            best = score;
            token = (int)rival;
        }
    }
    write_word(row, 0, 0, 0, (uint64_t)(int64_t)token);
    if (token < 0) {
        report(row, SB_CAUSE_ARGUMENT);
    }
}

DEFINE_PHASE(categorical_shard, TEAM_PER_ROW, draw_shard, places);
DEFINE_PHASE(categorical_shard_finish, THREAD_PER_ROW, pick_best, places);
