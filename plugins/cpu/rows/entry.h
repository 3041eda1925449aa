/* What the row driver expects of a kernel. */
#pragma once

#include "kernel/drivers/loss.h"
#include "kernel/row.h"

#include "plugins/cpu/drivers.h"

enum {
    SB_ROW_BATCH = 16, /* rows that are prepared and finished together, one to a lane */
    SB_NARROW_ROW = 32 /* rows of up to this many columns stay one to a lane throughout */
};

typedef sb_scalar sb_row_values[SB_ROW_BATCH];

typedef struct {
    sb_row_values setups[SB_MAX_SETUP_FIELDS], peaks[SB_MAX_INPUTS], sums[SB_MAX_SUMS];
    sb_row_values label_inputs, label_shared, factors[SB_MAX_FACTORS], values;
    sb_row_values settled_peaks[SB_MAX_INPUTS]; /* after SB_ROW_PEAK */
    int64_t labels[SB_ROW_BATCH];               /* negative for none */
    uint32_t valid, fast_path, one_sum;         /* one bit for each row */
    int count;
    bool restored; /* values, settled peaks and factors are from row_stats, and there are no sums */
} sb_row_batch;

/* Adjacent columns of one row, in arrays that go on to the end of a group. Or else all columns of
 * a batch of narrow rows, where inputs, kept values and results are [column][row]. */
typedef struct { /* NOLINT(clang-analyzer-optin.performance.Padding) */
    int32_t row, count;
    int32_t quarter; /* of a group */
    bool fast_path;
    int64_t first_column;
    const sb_scalar *inputs[SB_MAX_INPUTS];
    const sb_scalar *shared, *edges; /* or NULL */
    sb_scalar *at_edges, *kept[SB_MAX_KEPT], *partials[SB_MAX_SUMS];
    sb_scalar scale; /* of the results; those of narrow rows are left to the driver */
    /* To prefetch while the terms are made; any addresses will do. */
    const char *upcoming[SB_MAX_INPUTS + 1];
    int32_t upcoming_size; /* bytes for each column */
} sb_row_piece;

/* Where the row's label lies in a piece, or -1. */
SB_INLINE int sb_label_in(const sb_row_batch *batch, const sb_row_piece *piece) {
    const int64_t column = batch->labels[piece->row] - piece->first_column;
    return column >= 0 && column < piece->count ? (int)column : -1;
}

typedef struct {
    int32_t inputs, peaks, sums, fast_path_sums, fast_path_kept;
    int32_t labels, ignored; /* positions of parameters, or -1 */
    void (*prepare)(const sb_job *job, const void *const *args, sb_row_batch *batch);
    void (*add_up)(const sb_row_batch *batch, const sb_row_piece *piece);
    void (*finish)(sb_row_batch *batch, int begin, int end);
    /* From the kept values, or from the inputs. The label's column is left to the driver. */
    void (*emit)(const sb_row_batch *batch, const sb_row_piece *piece, sb_scalar *results);
    void (*emit_anew)(const sb_row_batch *batch, const sb_row_piece *piece, sb_scalar *results);
    /* For narrow rows. The first finds the peaks and the sums too, unless they are restored. */
    void (*add_up_narrow)(sb_row_batch *batch, const sb_row_piece *piece);
    void (*emit_narrow)(const sb_row_batch *batch, const sb_row_piece *piece, sb_scalar *results);
} sb_row_entry;

#define sb_run_rows SB_PER_BUILD(sb_run_rows)
sb_code sb_run_rows(const sb_row_entry *entry, const sb_job *job, sb_range_runner *run_ranges);
