/* The row driver: peaks and sums over each row, then a value for the row, for each column, or both.
 *
 * A kernel includes kernel/row.h, defines SB_OP as its name, and before including this:
 *
 *   enum { PARAMS, INPUTS, PEAKS, SUMS, KEPT };           the first PEAKS inputs have a peak
 *   typedef struct { ... } setup;                         of sb_real fields only
 *   sb_mask prepare(sb_args *args, setup *row);           returns the valid rows
 *   void add_up(const setup *row, const sb_column *, sb_real terms[SUMS], sb_real kept[KEPT]);
 *   sb_real finish(const setup *row, const sb_row_totals *, sb_real factors[SB_MAX_FACTORS]);
 *       the row's value, or NaN for a bad row
 *   sb_real emit(const setup *row, const sb_real kept[KEPT], const sb_real *factors, bool fast);
 *       the column's value or derivative
 *
 * It may also define these macros:
 *
 *   SB_ROW_BINS     as 1, where columns have edges
 *   SB_ROW_TAILS    as 1, where it has these two, for work that the columns beside an edge share:
 *       sb_real at_edge(const setup *row, sb_real edge);
 *       sb_range busy_edges(const setup *row);
 *           at_edge() gives -0 below this range and +0 above it, so drivers need not call it there;
 *           add_up() must not tell a column between two -0 from one between two +0
 *   SB_ROW_LABELS   as the position of an integer that names a column in each row; see labels.h.
 *       The first sum leaves that column out, and its result is factors[SB_AT_LABEL]. Where
 *       INPUTS is 0, only the label's column is read, and finish() must heed no sum
 *   SB_ROW_IGNORED  with it, as the position of the label that hides a row
 *   SB_ROW_PEAK(row, peak)   as what the kernel is told in place of a peak
 *   SB_ROW_CAP(row)   as a soft cap on the first input, or 0 for none. SB_ROW_PEAK then applies
 *       the cap to any value, and the kernel also has these two:
 *       sb_real capped_within(const setup *row, sb_real x);   the same, where |x| <= cap
 *       sb_real slope_at(const setup *row, sb_real capped);
 *   SB_HAS_BACKWARD   as 1, where the kernel also serves the op SB_OP "_backward". That op has the
 *       same parameters in the same places, but batch_stats and row_stats (see loss.h) for
 *       `reduction` and `grad`. It calls add_up() for the kept values alone, and then emit(), so
 *       the factors must not depend on which input the gradient is for
 *   SB_ROW_OFTEN_LONG   as 1, where rows as long as a vocabulary are worth CUDA kernels of their
 *       own; whether a row takes the fast path must then not depend on the values in tensors
 *   SB_FAST_PATH_SUMS, SB_FAST_PATH_KEPT   as how many sums finish() heeds on the fast path, and
 *       how many kept values emit() does
 *   SB_ROW_ONE_SUM(row)   as whether finish() heeds only the first sum, to which a column of -inf
 *       adds 0. A driver may then take the fast path in spite of a cap or an SB_ROLE_COLUMNS
 *       tensor. It caps the inputs itself, multiplies the kept value by the cap's slope, and
 *       flags the row if any entry of that tensor is not finite
 *
 * Weights, reductions and `upstream` are the driver's business: see loss.h.
 *
 * A sum has one order. A row is cut into groups of 128 columns, or is one group of 16, 32 or 64 if
 * it fits, with zeros past its end. In a group of 4q columns, partial j < q is
 * (t[j] + t[j + 2q]) + (t[j + q] + t[j + 3q]). The partials of all groups are then added in
 * neighbouring pairs, level by level. Last, adding +0 makes a zero positive. */
#pragma once

#include "register_loss.h"

#ifndef SB_ROW_BINS
#define SB_ROW_BINS 0
#endif
#ifndef SB_ROW_OFTEN_LONG
#define SB_ROW_OFTEN_LONG 0
#endif
#ifndef SB_ROW_TAILS
#define SB_ROW_TAILS 0
#define at_edge(row, edge) ((void)(row), (void)(edge), sb_const(0))
#define busy_edges(row) ((void)(row), sb_finite_range(SB_FLOAT64))
#endif
#ifndef SB_ROW_LABELS
#define SB_ROW_LABELS (-1)
#define SB_ROW_IGNORED (-1)
#endif
#ifndef SB_ROW_PEAK
#define SB_ROW_PEAK(row, peak) ((void)(row), (peak))
#endif
#ifndef SB_ROW_CAP
#define SB_ROW_CAP(row) ((void)(row), 0)
#define capped_within(row, x) (x)
#define slope_at(row, capped) 1
#endif
#ifndef SB_ROW_ONE_SUM
#define SB_ROW_ONE_SUM(row) false
#endif
#ifndef SB_FAST_PATH_SUMS
#define SB_FAST_PATH_SUMS SUMS
#endif
#ifndef SB_FAST_PATH_KEPT
#define SB_FAST_PATH_KEPT KEPT
#endif
