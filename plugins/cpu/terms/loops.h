/* Wraps an element-wise loss in the loop of an sb_term_entry. */
#pragma once

#include "kernel/drivers/terms.h"

#include "entry.h"
#include "lanes/products.h"

/* A term is one long chain of arithmetic, so this many registers go side by side. */
enum { CHAINS = SB_LANES > 1 ? 4 : 1 };

/* Subnormal numbers come with the terms that need care. */
SB_INLINE sb_real scaled(sb_real x, sb_scalar scale, bool fast_path) {
    return fast_path ? x * scale : scale == 1 ? x : sb_careful_product(x, sb_splat(scale));
}

/* Several chains take the fast path. Returns false, with nothing written, where they needed more
 * care. */
SB_INLINE bool evaluate_at(const sb_term_piece *piece, int first, int chains, bool with_slopes,
                           sb_mask *nans) {
    sb_term made[CHAINS];
    sb_mask unusual = sb_splat_mask(false);
    SB_UNROLL
    for (int chain = 0; chain < chains; chain++) {
        const int at = first + chain * SB_LANES;
        sb_term_args args = {sb_load(piece->preds + at),
                             sb_load(piece->targets + at),
                             sb_load(piece->settings + at),
                             sb_load(piece->second_settings + at),
                             unusual,
                             chains > 1,
                             piece->checked,
                             piece->backward};
        made[chain] = term(&args);
        unusual = args.unusual;
    }
    if (chains > 1 && sb_any(unusual)) {
        return false;
    }
    SB_UNROLL
    for (int chain = 0; chain < chains; chain++) {
        const int at = first + chain * SB_LANES;
        const sb_real value = scaled(made[chain].value, piece->weight, chains > 1);
        sb_store(piece->values + at, value);
        *nans |= sb_is_nan(value);
        if (with_slopes) {
            const sb_real slope =
                scaled(piece->by_target ? made[chain].by_target : made[chain].by_pred, piece->scale,
                       chains > 1);
            sb_store(piece->slopes + at, slope);
            *nans |= sb_is_nan(slope);
        }
    }
    return true;
}

/* Returns how far it came. */
SB_INLINE int evaluate_fast(const sb_term_piece *piece, int at, bool with_slopes, sb_mask *nans) {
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
    /* Each try that fails at once doubles the way to the next. */
    for (int at = 0, pause = CHAINS; at < piece.count;) {
        const int start = at;
        at = piece.slopes ? evaluate_fast(&piece, at, true, &nans)
                          : evaluate_fast(&piece, at, false, &nans);
        pause = at > start || CHAINS == 1 ? CHAINS : 2 * pause;
        for (int done = 0; done < pause && at < piece.count; done++, at += SB_LANES) {
            evaluate_at(&piece, at, 1, piece.slopes, &nans);
        }
    }
    return sb_any(nans);
}

static const sb_term_entry loops = {evaluate_piece, SB_OF_DIFFERENCE};
SB_DRIVEN_ENTRY(sb_run_terms, loops);

SB_REGISTER_LOSS(SB_FORM_TERMS, entry);
