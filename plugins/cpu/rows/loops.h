/* Wraps a row kernel in the loops of an sb_row_entry. */
#pragma once

#include "narrow_loops.h"
#include "wide_loops.h"

static const sb_row_entry loops = {
    INPUTS,        PEAKS,          SUMS,          SB_FAST_PATH_SUMS, SB_FAST_PATH_KEPT,
    SB_ROW_LABELS, SB_ROW_IGNORED, prepare_rows,  add_up_piece,      finish_rows,
    emit_piece,    emit_anew,      add_up_narrow, emit_narrow};
SB_DRIVEN_ENTRY(sb_run_rows, loops);

SB_REGISTER_LOSS(SB_FORM_ROWS, entry);
