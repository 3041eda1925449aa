#include "../gauss.h"
#include "params.h"

#define SB_OP "hl_gauss_loss"

#define SB_ROW_TAILS 1

typedef gauss setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *row) {
    *row = read_gauss(args, TARGETS, BINS);
    return args->valid;
}

SB_INLINE sb_range busy_edges(const setup *row) {
    return row->reach;
}

SB_INLINE sb_real at_edge(const setup *row, sb_real edge) {
    return signed_tail(row, edge);
}

#include "../histogram_loss.h"

#include SB_DRIVER(rows)
