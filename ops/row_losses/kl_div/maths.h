/* Hinton, Vinyals and Dean (2015). With gap = (peak - logit) / T and odds = e^-gap for each side,
 * p and q the student's and the teacher's softmax, and d the student's gap less the teacher's:
 *     KL = sum(q d) + ln(student's odds / teacher's odds),   gradient = T (p - q),
 * and the gradient for the teacher is T q (d - sum(q d)). Where both sides agree, their sums of
 * odds cancel, so the difference is summed too. */
#pragma once

#include "../../softmax.h"
#include "kernel/row.h"
#include "params.h"

enum { INPUTS = 2, PEAKS = 2 };
enum { ODDS_TIMES_EXCESS = TEACHER + 1, ODDS_DIFFERENCE, SUMS, KEPT = ODDS_DIFFERENCE };
enum { MEAN_EXCESS = TEACHER + 1 }; /* a factor */

#define SB_HAS_BACKWARD 1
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
    kept[STUDENT] = terms[STUDENT] = odds_of(student);
    kept[TEACHER] = terms[TEACHER] = odds_of(teacher);
    terms[ODDS_DIFFERENCE] = terms[STUDENT] - terms[TEACHER];
    kept[ODDS_TIMES_EXCESS] = terms[ODDS_TIMES_EXCESS] = weighed(terms[TEACHER], student - teacher);
}

SB_INLINE sb_real finish(const setup *row, const sb_row_totals *totals, sb_real *factors) {
    const sb_real *sums = totals->sums;
    const sb_real ratio = sums[STUDENT] / sums[TEACHER];
    const sb_real mean_excess = sums[ODDS_TIMES_EXCESS] / sums[TEACHER];
    factors[STUDENT] = row->temperature / sums[STUDENT];
    factors[TEACHER] = row->temperature / sums[TEACHER];
    factors[MEAN_EXCESS] = factors[TEACHER] * mean_excess;
    const sb_real lost = (sums[ODDS_DIFFERENCE] / sums[TEACHER] - (ratio - 1)) / ratio;
    const sb_real log_ratio = sb_log(ratio) + sb_select(ratio > sb_const(0.5), lost, sb_const(0));
    const sb_real divergence = sb_max(mean_excess + log_ratio, sb_const(0));
    const sb_mask has_gradient = (row->for_teacher == 0) | sb_is_finite(factors[MEAN_EXCESS]);
    return sb_select(sb_is_finite(ratio) & has_gradient,
                     divergence * row->temperature * row->temperature, sb_nan());
}

/* Both products are rounded, so that equal logits give exactly 0. */
SB_INLINE sb_real emit(const setup *row, const sb_real *kept, const sb_real *factors,
                       bool fast_path) {
    const sb_real for_student = kept[STUDENT] * factors[STUDENT] - kept[TEACHER] * factors[TEACHER];
    return fast_path ? for_student
                     : sb_select(row->for_teacher != 0,
                                 kept[ODDS_TIMES_EXCESS] * factors[TEACHER] -
                                     kept[TEACHER] * factors[MEAN_EXCESS],
                                 for_student);
}
