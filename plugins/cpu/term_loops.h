/* Wraps an element-wise loss in the loop of an sb_term_entry. */
#include "term_entry.h"

/* The piece comes by value, which tells the compiler that no store changes it. */
SB_INLINE void evaluate_terms(const sb_term_piece piece, bool with_slopes) {
    for (int at = 0; at < piece.count; at += SB_LANES) {
        SB_UNROLL
        for (int i = 0; i < SB_COUNT(piece.upcoming) * (SB_LANES > 1); i++) {
            __builtin_prefetch(piece.upcoming[i] + at);
        }
        sb_term_args args = {sb_load(piece.preds + at), sb_load(piece.targets + at),
                             sb_load(piece.settings + at), false, sb_splat_mask(false)};
        const sb_term made = term(&args);
        sb_store(piece.values + at, made.value);
        if (with_slopes) {
            sb_store(piece.slopes + at, piece.by_target ? made.by_target : made.by_pred);
        }
    }
}

static void evaluate_piece(const sb_term_piece *piece) {
    if (piece->slopes) {
        evaluate_terms(*piece, true);
    } else {
        evaluate_terms(*piece, false);
    }
}

static const sb_term_entry entry = {sizeof entry, evaluate_piece};
