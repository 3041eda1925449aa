/* Wraps an element-wise loss in the loop of an sb_term_entry. */
#include "entry.h"

/* A term is one long chain of arithmetic, so this many registers go side by side. */
enum { CHAINS = SB_LANES > 1 ? 4 : 1 };

/* Several chains go in haste. Returns whether that was care enough. */
SB_INLINE bool evaluate_at(const sb_term_piece *piece, int first, int chains, bool with_slopes) {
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
    SB_UNROLL
    for (int chain = 0; chain < chains; chain++) {
        const int at = first + chain * SB_LANES;
        sb_store(piece->values + at, made[chain].value);
        if (with_slopes) {
            sb_store(piece->slopes + at,
                     piece->by_target ? made[chain].by_target : made[chain].by_pred);
        }
    }
    return !sb_any(unusual);
}

/* Returns how far it came. */
SB_INLINE int evaluate_in_haste(const sb_term_piece *piece, int at, bool with_slopes) {
    for (; CHAINS > 1 && at + CHAINS * SB_LANES <= piece->count; at += CHAINS * SB_LANES) {
        SB_UNROLL
        for (int ahead = 0; ahead < CHAINS * SB_LANES; ahead += SB_CACHE_LINE / sizeof(sb_scalar)) {
            SB_UNROLL
            for (int i = 0; i < SB_COUNT(piece->upcoming); i++) {
                __builtin_prefetch(piece->upcoming[i] + at + ahead);
            }
        }
        if (!evaluate_at(piece, at, CHAINS, with_slopes)) {
            break;
        }
    }
    return at;
}

static void evaluate_piece(const sb_term_piece *shared) {
    const sb_term_piece piece = *shared; /* which no store can change */
    for (int at = 0; at < piece.count;) {
        at = piece.slopes ? evaluate_in_haste(&piece, at, true)
                          : evaluate_in_haste(&piece, at, false);
        for (int chain = 0; chain < CHAINS && at < piece.count; chain++, at += SB_LANES) {
            evaluate_at(&piece, at, 1, piece.slopes);
        }
    }
}

static const sb_term_entry loops = {evaluate_piece};
SB_DRIVEN_ENTRY(sb_run_terms, loops);
