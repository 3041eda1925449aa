/* The phases of token_logprobs. Its sums are integers, so the shards' simply add up. */
#include "../tokens.h"

#include "../../tokens/logprobs.h"

/* A partial result. The logit is the token's, as bits, or 0 where another shard has it. The leader
 * is the first class at the peak, which spares a temperature of 0 the search for its cut. */
enum { WEIGHT, DEPTH, LOGIT, LEADER, WORDS };

PHASE bool is_greedy(const sb_law *law) {
    return sb_first_lane(law->row.temperature) == 0;
}

PHASE void add_weights(const sb_law *law, const sb_real *odds, uint64_t *total) {
    const sb_scalar *each = (const sb_scalar *)odds;
    uint64_t sum = 0;
    for (int i = 0; i < REGISTERS * SB_LANES; i++) {
        sum += sb_weight_of(law, each[i]);
    }
    *total += sum;
}

PHASE int find_leader(const shard *own, sb_scalar peak) {
    TEAM_SHARED int leaders[TEAM];
    int leader = SB_LAST_COLUMN;
    for (int at = member(); at < own->logits.count && leader == SB_LAST_COLUMN; at += TEAM) {
        const char *entry = own->logits.data + at * own->logits.stride;
        leader = sb_read_entry(own->logits.type, entry) == peak ? own->first + at : leader;
    }
    leaders[member()] = leader;
    team_sync();
    for (int i = 0; i < TEAM && member() == 0; i++) {
        leader = least_of(leader, leaders[i]);
    }
    return leader;
}

PHASE void weigh_shard(phase_row *row) {
    shard own;
    sb_law law;
    if (!open_law(row, &own, &law)) {
        refuse(row);
        return;
    }
    uint64_t sums[] = {0, 0};
    for (int first = warp_start(); first < columns_of(&own, &law); first += WARPS * GROUP) {
        sb_real values[REGISTERS], odds[REGISTERS];
        read_logits(&own, &law, first, values);
        for (int i = 0; i < REGISTERS; i++) {
            const int at = own.first + first + column_at(i, QUARTER);
            odds[i] =
                sb_kept_odds(&law, sb_odds_at(&law, values[i]), are_within(law.cut, values[i], at));
            values[i] = sb_odds_times_depth(&law, values[i], odds[i]);
        }
        add_weights(&law, odds, &sums[WEIGHT]);
        if (option_of(row, ENTROPY)) {
            add_weights(&law, values, &sums[DEPTH]);
        }
    }
    team_sum(sums);
    const int leader = is_greedy(&law) ? find_leader(&own, law.peak) : (int)SB_LAST_COLUMN;
    if (member() == 0) {
        const uint64_t token = (uint64_t)row_integer(row, TOKENS) - (uint64_t)own.first;
        const bool has_token = token < (uint64_t)own.logits.count;
        const sb_scalar logit = has_token ? read_real(row, LOGITS, (int)token, 0, 0) : 0;
        const uint64_t words[WORDS] = {sums[WEIGHT], sums[DEPTH],
                                       word_of(sb_canonical_scalar(logit)), (uint64_t)leader};
        for (int i = 0; i < WORDS; i++) {
            write_word(row, 0, 0, i, words[i]);
        }
    }
}

PHASE sb_token_score join_shards(const phase_row *row, sb_law *law, int32_t token) {
    sb_moments total = {0, 0};
    uint64_t logit = 0;
    int leader = SB_LAST_COLUMN;
    for (int i = 0; i < extent_of(row, SB_SLOT_ARGS + PARTIALS, 0); i++) {
        total.weight += read_word(row, PARTIALS, i, WEIGHT);
        total.depth += read_word(row, PARTIALS, i, DEPTH);
        logit |= read_word(row, PARTIALS, i, LOGIT);
        leader = least_of(leader, (int64_t)(read_word(row, PARTIALS, i, LEADER) & SB_LAST_COLUMN));
    }
    if (is_greedy(law)) {
        law->cut.value = law->peak;
        law->cut.column = leader;
        total.weight = total.depth = 0;
    }
    /* The class at the peak is always kept. */
    total.weight = total.weight < sb_weight_of(law, 1) ? sb_weight_of(law, 1) : total.weight;
    return sb_score_token(law, token, value_of(logit), total);
}

PHASE void finish_row(phase_row *row) {
    shard own;
    sb_law law;
    const uint64_t token = (uint64_t)row_integer(row, TOKENS);
    const bool valid = open_law(row, &own, &law) && token < (uint64_t)own.classes;
    const bool good = valid && sb_is_good_peak(law.peak);
    const sb_token_score score = good ? join_shards(row, &law, (int32_t)token) : sb_bad_score();
    write_real(row, 0, 0, 0, 0, score.logprob);
    write_real(row, 1, 0, 0, 0, score.entropy);
    SB_UNROLL
    for (int i = 0; i < SB_LAW_STATS; i++) {
        write_real(row, 2, i, 0, 0, score.saved[i]);
    }
    if (!good) {
        report(row, valid ? SB_CAUSE_PREDICTION : SB_CAUSE_ARGUMENT);
    }
}

DEFINE_PHASE(token_logprobs_shard, TEAM_PER_ROW, weigh_shard, places);
DEFINE_PHASE(token_logprobs_shard_finish, THREAD_PER_ROW, finish_row, places);
