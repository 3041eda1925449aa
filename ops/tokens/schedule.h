/* The select driver: keeps the best columns of each row, then draws one or writes each one's share.
 * The op is SB_FORM_SHAPED, and its first input holds the rows.
 *
 * A kernel starts by including quota.h. Before including this, it defines SB_OP as its
 * name, SB_DRAWS as 0 or 1, and:
 *
 *   enum { PARAMS = ... };
 *   typedef struct { ... } setup;
 *   sb_mask prepare(sb_args *args, setup *row, sb_quota *quota);    returns the valid rows
 *   sb_real odds_of(const setup *row, sb_real gap);
 *       of a value that lies `gap` under the row's largest: in [0, 1], 1 at 0, and 0 at infinity
 *   sb_mask admits(const setup *row, sb_real odds);                 must hold for odds of 1
 *
 * With SB_DRAWS, the first output is a column. A second, if the call has it, is that column's
 * score:
 *
 *   bool rescore(const sb_args *args, setup *row);
 *       true where the score is over the whole row, under the set-up that this writes
 *   sb_real score(const setup *row, sb_real gap, sb_real excess);   the odds sum to 1 + excess
 *
 * Columns rank by falling value, and ties by rising index. A column's weight is the integer nearest
 * to 2^F odds, where F is 63 less the bit length of the number of columns, and 52 at most. The
 * quota keeps a prefix of the ranking, and admits() then thins it. Let W be the weight that is
 * left, and u the low 64 bits of the Philox block of the row's logical index. The draw is the first
 * column at which the running weight, in index order, passes floor(u W / 2^64). A share is odds
 * (2^F / W).
 *
 * Integers add in any order, so a backend may find all this as it likes. A row is bad if it holds
 * NaN or +inf, or nothing but -inf. */
#pragma once

#include SB_BY_BACKEND("cpu/loops.h", "cuda/driver.cuh")

#include SB_DRIVER(shaped)
