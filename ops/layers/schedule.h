/* The schedule of an op that sweeps over a row once or twice, and then writes a value for each
 * column. No value is an error here, and no row sees another.
 *
 * A kernel includes row.h, defines SB_OP as its name, and before including this:
 *
 *   enum { INPUTS, EXTRAS, FIRST_EXTRA, EXTRAS_COME_LAST, FIRST_SWEEP, SECOND_SWEEP, KEEPS };
 *       The extras are optional tensors with a value for each column, and are the parameters from
 *       FIRST_EXTRA on. take() reads them, or else emit() does. Each sweep is an sb_sweep_kind.
 *       KEEPS says that the sweeps cost more than storing the values that they leave.
 *   sb_scalar missing_extra(int extra);
 *   typedef struct { ... } row_state;
 *   void start(const sb_row *row, row_state *state);
 *   bool main_flag(const sb_row *row);
 *   row_state with_flag(row_state, bool is_set);
 *       Only where it defines SB_OP_HAS_FLAG before row.h. Some loops are compiled for each value
 *       of that flag. This returns the same state, in which the compiler can see the value.
 *   void take(const row_state *, sb_real values[INPUTS], const sb_real *extras);
 *   void sweep(int number, const row_state *, sb_real values[INPUTS], sb_real terms[2]);
 *   void conclude(int number, row_state *, const sb_totals *);
 *   sb_real emit(const row_state *, const sb_real values[INPUTS], const sb_real *extras);
 *   void save(const sb_row *row, const row_state *);
 *
 * A column's values pass through take() and each sweep, which may change them. A driver that has no
 * room to keep them repeats those steps, so conclude() must not change what they have read.
 *
 * A float sum has one order. A row is cut into tiles of 4096 columns, with zeros past its end. To
 * fold an array is to add its second half to its first. Each tile is folded twice, the tiles are
 * added from left to right, and the 1024 sums are folded down to one. */
#pragma once

#include "row.h"

#include SB_BY_BACKEND("cpu/rows.h", "cuda/rows.cuh")
#include SB_DRIVER(shaped)
