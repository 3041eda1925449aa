/* The loss and its gradient lie in the label's column alone, so the kernel asks for no input. */
#include "../../softmax.h"
#include "kernel/row.h"
#include "params.h"

#define SB_OP "nll_loss"
enum { INPUTS = 0, PEAKS = 0, SUMS = 1, KEPT = 1 };

#define SB_ROW_LABELS LABELS
#define SB_ROW_IGNORED IGNORE_INDEX
#define SB_HAS_BACKWARD 1

typedef struct {
    sb_real elsewhere; /* the gradient in the other columns */
} setup;

SB_INLINE sb_mask prepare(const sb_args *args, setup *row) {
    row->elsewhere = sb_const(0);
    return args->valid;
}

SB_INLINE void add_up(const setup *row, const sb_column *column, sb_real *terms, sb_real *kept) {
    (void)column;
    terms[0] = kept[0] = row->elsewhere;
}

SB_INLINE sb_real finish(const setup *row, const sb_row_totals *totals, sb_real *factors) {
    (void)row;
    factors[SB_AT_LABEL] = -totals->label_shared;
    return sb_select(sb_is_finite(totals->label_shared),
                     weighed(totals->label_shared, -totals->label_input), sb_nan());
}

SB_INLINE sb_real emit(const setup *row, const sb_real *kept, const sb_real *factors,
                       bool fast_path) {
    (void)kept, (void)factors, (void)fast_path;
    return row->elsewhere;
}

#include SB_DRIVER(rows)
