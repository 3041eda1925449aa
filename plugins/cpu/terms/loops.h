/* Wraps an element-wise loss in the loop of an sb_term_entry. */
#pragma once

#include "kernel/drivers/terms.h"

#include "entry.h"

/* A term is one long chain of arithmetic, so this many registers go side by side. */
enum { CHAINS = SB_LANES > 1 ? 4 : 1 };

/* Several chains go in haste. Returns false, with nothing written, where they needed more care. */
SB_INLINE bool evaluate_at(const sb_term_piece *piece, int first, int chains, bool with_slopes,
                           sb_mask *nans) {
    sb_term made[CHAINS];
    sb_mask unusual = sb_splat_mask(false);
    SB_UNROLL
    for (int chain = 0; chain < chains; chain++) {
        const int at = first + chain * SB_LANES;
        sb_term_args args = {sb_load(piece->preds + at), sb_load(piece->targets + at),
                             sb_load(piece->settings + at), chains > 1, unusual};
        made[chain] = term(&args);
        unusual = args.unusual;
    }
    if (chains > 1 && sb_any(unusual)) {
        return false;
    }
    SB_UNROLL
    for (int chain = 0; chain < chains; chain++) {
        const int at = first + chain * SB_LANES;
        const sb_real value = made[chain].value * piece->weight;
        sb_store(piece->values + at, value);
        *nans |= sb_is_nan(value);
        if (with_slopes) {
            const sb_real slope =
                (piece->by_target ? made[chain].by_target : made[chain].by_pred) * piece->scale;
            sb_store(piece->slopes + at, slope);
            *nans |= sb_is_nan(slope);
        }
    }
    return true;
}

/* Returns how far it came. */
SB_INLINE int evaluate_in_haste(const sb_term_piece *piece, int at, bool with_slopes,
                                sb_mask *nans) {
    for (; CHAINS > 1 && at + CHAINS * SB_LANES <= piece->count; at += CHAINS * SB_LANES) {
        SB_UNROLL
        for (int ahead = 0; ahead < CHAINS * SB_LANES; ahead += SB_CACHE_LINE / sizeof(sb_scalar)) {
            SB_UNROLL
            for (int i = 0; i < SB_COUNT(piece->upcoming); i++) {
                __builtin_prefetch(piece->upcoming[i] + at + ahead);
            }
        }
        if (!evaluate_at(piece, at, CHAINS, with_slopes, nans)) {
            break;
        }
    }
    return at;
}

static bool evaluate_piece(const sb_term_piece *shared) {
    const sb_term_piece piece = *shared; /* which no store can change */
    sb_mask nans = sb_splat_mask(false);
    for (int at = 0; at < piece.count;) {
        at = piece.slopes ? evaluate_in_haste(&piece, at, true, &nans)
                          : evaluate_in_haste(&piece, at, false, &nans);
        for (int chain = 0; chain < CHAINS && at < piece.count; chain++, at += SB_LANES) {
            evaluate_at(&piece, at, 1, piece.slopes, &nans);
        }
    }
    return sb_any(nans);
}

static const sb_term_entry loops = {evaluate_piece};
SB_DRIVEN_ENTRY(sb_run_terms, loops);

SB_REGISTER_KERNEL(SB_FORM_TERMS, entry);
