/* Hinton, Vinyals and Dean (2015). With gap = (peak - logit) / T and odds = e^-gap for each side,
 * p and q the student's and the teacher's softmax, and d the student's gap less the teacher's:
 *     KL = sum(q d) + ln(student's odds / teacher's odds),   gradient = T (p - q),
 * and the gradient for the teacher is T q (d - sum(q d)). */
#include "../weighed.h"
#include "params.h"

#define SB_OP "kl_div"
enum { INPUTS = 2, PEAKS = 2 };
enum { ODDS_TIMES_EXCESS = TEACHER + 1, SUMS, KEPT = SUMS };

#define SB_ROW_OFTEN_LONG 1
#define SB_FAST_PATH_KEPT 2

typedef struct {
    sb_real temperature, inverse;
    sb_real for_teacher;
} setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *row) {
    row->temperature = sb_arg(args, TEMPERATURE);
    row->inverse = sb_min(1 / row->temperature, sb_splat(SB_LARGEST));
    row->for_teacher = sb_const(sb_option(args, WRT));
    args->fast_path = row->for_teacher == 0;
    return args->valid;
}

SB_INLINE void add_up(const setup *row, const sb_column *column, sb_real *terms, sb_real *kept) {
    const sb_real student = (column->peak[STUDENT] - column->input[STUDENT]) * row->inverse;
    const sb_real teacher = (column->peak[TEACHER] - column->input[TEACHER]) * row->inverse;
    kept[STUDENT] = terms[STUDENT] = sb_odds(student);
    kept[TEACHER] = terms[TEACHER] = sb_odds(teacher);
    kept[ODDS_TIMES_EXCESS] = terms[ODDS_TIMES_EXCESS] = weighed(terms[TEACHER], student - teacher);
}

SB_INLINE sb_real finish(const setup *row, const sb_row_totals *totals, sb_real *factors) {
    const sb_real *sums = totals->sums;
    const sb_real ratio = sums[STUDENT] / sums[TEACHER];
    const sb_real mean_excess = sums[ODDS_TIMES_EXCESS] / sums[TEACHER];
    const sb_mask for_teacher = row->for_teacher != 0;
    const sb_real unit = row->temperature / sums[TEACHER];
    factors[STUDENT] = row->temperature / sums[STUDENT];
    factors[TEACHER] = sb_select(for_teacher, unit * mean_excess, unit);
    factors[ODDS_TIMES_EXCESS] = unit;
    const sb_real divergence = sb_max(mean_excess + sb_log(ratio), sb_const(0));
    return sb_select(sb_is_finite(ratio) & sb_is_finite(factors[TEACHER]),
                     divergence * row->temperature * row->temperature, sb_nan());
}

/* Both products are rounded, so that equal logits give exactly 0. */
SB_INLINE sb_real emit(const setup *row, const sb_real *kept, const sb_real *factors,
                       bool fast_path) {
    sb_real gain = kept[STUDENT] * factors[STUDENT];
    if (!fast_path) {
        gain = sb_select(row->for_teacher != 0,
                         kept[ODDS_TIMES_EXCESS] * factors[ODDS_TIMES_EXCESS], gain);
    }
    return gain - kept[TEACHER] * factors[TEACHER];
}

#include SB_DRIVER(rows)
