/* The loops for rows too narrow to fill registers: each lane has a row. */
#pragma once

#include "wide_loops.h"

SB_INLINE void find_narrow_peaks(sb_row_batch *batch, const sb_row_piece *piece, int row) {
    for (int i = 0; i < PEAKS; i++) {
        sb_real peak = sb_splat(-SB_INFINITY);
        for (int column = 0; column < piece->count; column++) {
            peak = sb_max(sb_load(piece->inputs[i] + (column * SB_ROW_BATCH + row)), peak);
        }
        sb_store(&batch->peaks[i][row], peak + 0);
    }
}

SB_INLINE sb_real narrow_edge(const sb_row_piece *piece, int edge) {
    return sb_splat(piece->edges ? piece->edges[edge] : (sb_scalar)edge);
}

SB_INLINE void visit_narrow_columns(const row_lanes *rows, const sb_row_piece *piece, int row,
                                    bool fast_path, sb_real terms[][SUMS]) {
    sb_real at_left = at_edge(&rows->named, narrow_edge(piece, 0)), kept[KEPT];
    for (int index = 0; index < piece->count; index++) {
        sb_column column = column_in(rows, piece, index * SB_ROW_BATCH + row, fast_path);
        column.shared = sb_splat(piece->shared ? piece->shared[index] : 1);
        column.left = narrow_edge(piece, index);
        column.width = narrow_edge(piece, index + 1) - column.left;
        column.at_left = at_left;
        column.at_right = at_left = at_edge(&rows->named, narrow_edge(piece, index + 1));
        add_up(&rows->named, &column, terms[index], kept);
        store_kept(piece, index * SB_ROW_BATCH + row, false, kept);
    }
}

SB_INLINE void leave_out_labels(const sb_row_batch *batch, int columns, int row,
                                sb_real terms[][SUMS]) {
    sb_scalar labels[SB_LANES];
    for (int lane = 0; lane < SB_LANES; lane++) {
        labels[lane] = (sb_scalar)batch->labels[row + lane];
    }
    for (int column = 0; column < columns; column++) {
        terms[column][0] =
            sb_select(sb_load(labels) == (sb_scalar)column, sb_const(0), terms[column][0]);
    }
}

/* A group of 16 columns has four partials, and one of 32 eight. */
SB_INLINE sb_real add_four_partials(sb_real terms[][SUMS], int sum, int quarter) {
    sb_real partials[4];
    SB_UNROLL
    for (int j = 0; j < 4; j++) {
        partials[j] = (terms[j][sum] + terms[j + 2 * quarter][sum]) +
                      (terms[j + quarter][sum] + terms[j + 3 * quarter][sum]);
    }
    return (partials[0] + partials[1]) + (partials[2] + partials[3]);
}

static void add_up_narrow(sb_row_batch *batch, const sb_row_piece *given) {
    const sb_row_piece piece = *given;
    const int quarter = piece.quarter;
    /* Only class labels make narrow rows common enough for a loop of their own. */
    const bool all_fast = (~batch->fast_path & ((1U << batch->count) - 1)) == 0;
    sb_real terms[SB_NARROW_ROW][SUMS];
    memset(terms + piece.count, 0, (size_t)(QUARTERS * quarter - piece.count) * sizeof *terms);
    for (int row = 0; row < batch->count; row += SB_LANES) {
        if (!batch->restored) {
            find_narrow_peaks(batch, &piece, row);
        }
        const row_lanes rows = lanes_of(batch, row, true);
        if (all_fast && SB_LANES > 1 && SB_ROW_LABELS >= 0) {
            visit_narrow_columns(&rows, &piece, row, true, terms);
        } else {
            visit_narrow_columns(&rows, &piece, row, false, terms);
        }
        if (batch->restored) {
            continue;
        }
        if (SB_ROW_LABELS >= 0) {
            leave_out_labels(batch, piece.count, row, terms);
        }
        for (int sum = 0; sum < SUMS; sum++) {
            const sb_real first = add_four_partials(terms, sum, quarter);
            sb_store(&batch->sums[sum][row],
                     quarter > 4 ? first + add_four_partials(terms + 4, sum, quarter) : first);
        }
    }
}

static void emit_narrow(const sb_row_batch *batch, const sb_row_piece *given, sb_scalar *results) {
    const sb_row_piece piece = *given;
    for (int row = 0; row < batch->count; row += SB_LANES) {
        const row_lanes rows = lanes_of(batch, row, true);
        for (int at = row; at < piece.count * SB_ROW_BATCH; at += SB_ROW_BATCH) {
            sb_store(results + at, emit_at(&rows, &piece, at, false));
        }
    }
}
