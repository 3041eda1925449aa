/* Each count is a binomial of the trials that are left, with its share of the mass that is left. */
#include "kernel/chain.h"

#include "../binomial_law.h"
#include "params.h"

#define SB_OP "multinomial"
#define SB_OP_FLAGS SB_OP_WIDE

/* high + low. With 106 bits, what subtraction leaves of it is right to far less than one trial in
 * 2^62. */
typedef struct {
    sb_real high, low;
} long_sum;

/* Knuth's sum without error. */
SB_INLINE long_sum sum_of(sb_real a, sb_real b) {
    const sb_real high = a + b, from_b = high - a;
    const long_sum sum = {high, (a - (high - from_b)) + (b - from_b)};
    return sum;
}

SB_INLINE long_sum plus(long_sum sum, sb_real x) {
    const long_sum first = sum_of(sum.high, x);
    return sum_of(first.high, first.low + sum.low);
}

/* Takes the chance of the rarer outcome, since 1 less it would be rounded. */
SB_INLINE sb_word draw_count(sb_chain *chain, int64_t column, sb_word trials, sb_real p,
                             sb_real rest) {
    const sb_mask common = p > rest;
    const sb_real rarer = sb_select(common, rest, p);
    sb_mask pending = chain->args.valid & (rarer > 0) & (trials != 0);
    const binomial_law law =
        binomial_of(trials, sb_select(pending, rarer / (p + rest), sb_const(0)));
    sb_word count = sb_splat_word(0);
    for (int attempt = 0; sb_chain_goes_on(chain, pending, attempt); attempt++) {
        sb_word words[SB_PER_BLOCK], tried;
        sb_chain_draw(chain, column, attempt, 0, words);
        const sb_mask accepted = try_binomial(&law, words, &tried);
        count = select_word(pending & accepted, tried, count);
        pending &= sb_not(accepted);
    }
    return select_word(common, trials - count, count);
}

SB_INLINE void draw_row(sb_chain *chain) {
    sb_word trials = sb_chain_arg_integer(chain, N, 0);
    long_sum mass = {sb_const(0), sb_const(0)};
    sb_real last = sb_const(0); /* the last column with any mass, which takes all trials left */
    for (int64_t column = 0; sb_chain_has_column(chain, column); column++) {
        const sb_real p = sb_chain_arg(chain, P, column);
        mass = plus(mass, p);
        last = sb_select(p > 0, sb_const(column), last);
    }
    chain->args.valid &= (mass.high > 0) & (trials <= sb_largest_integer(chain->args.type));
    for (int64_t column = 0; sb_chain_has_column(chain, column); column++) {
        const sb_real p = sb_chain_arg(chain, P, column);
        mass = plus(mass, -p);
        const sb_mask more = (sb_const(column) < last) & (mass.high > 0);
        const sb_word count =
            draw_count(chain, column, trials, p, sb_select(more, mass.high, sb_const(0)));
        trials -= count;
        sb_chain_write(chain, column, sb_integer_result(count));
    }
}

#include SB_DRIVER(chain)
