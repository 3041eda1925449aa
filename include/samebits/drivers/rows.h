/* The row driver: sums over each row, then a value for the row, for each column, or both.
 *
 * Before including this, a kernel defines SB_OP as its name, and:
 *
 *   enum { PARAMS = ..., INPUTS = ..., PEAK = 0 or 1, EDGES = 0 or 1, SUMS = ... };
 *   typedef struct { ... } setup;                         of sb_real fields only
 *   sb_mask prepare(sb_args *args, setup *row);           returns the valid rows
 *   sb_real at_edge(const setup *row, sb_real edge);      shared by the columns on either side
 *   sb_range busy_edges(const setup *row);
 *       at_edge() gives -0 below this range and +0 above it, so drivers need not call it there
 *   void add_up(const setup *row, const sb_column *, sb_real terms[SUMS]);
 *   sb_real finish(const setup *row, const sb_real sums[SUMS], sb_real factors[SB_MAX_FACTORS]);
 *       the row's value, or NaN for a bad row
 *   sb_real emit(const sb_real terms[SUMS], const sb_real factors[SB_MAX_FACTORS]);
 *       the column's value or derivative, which must be finite in a good row
 *
 * Weights, reductions and `upstream` are the driver's business: see loss.h.
 *
 * A sum has one order. Within each group of 128 columns, with zeros past the row's end, partial j
 * is (t[j] + t[j + 64]) + (t[j + 32] + t[j + 96]) for j < 32. The partials of all groups are then
 * added in neighbouring pairs, level by level. Last, adding +0 makes a zero positive. */

#include "register.h"

#ifdef __CUDACC__
#include "cuda/rows.cuh"
#else
#include "plugins/cpu/row_loops.h"
#endif

SB_REGISTER_KERNEL(SB_FORM_ROWS, entry);
