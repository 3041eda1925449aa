/* Wraps an element-wise kernel in the loops of an sb_element_entry. */
#include "entries.h"

_Static_assert(sizeof(setup) <= SB_MAX_SETUP_FIELDS * sizeof(sb_real), "the setup is too large");

static bool prepare_once(const sb_job *job, void *prepared, bool *tame) {
    sb_args args = sb_args_from(job->operands, job->type, job->columns, (sb_source){NULL, 0});
    setup all = {0};
    const bool valid = sb_any(prepare(&args, &all));
    memcpy(prepared, &all, sizeof all);
    *tame = sb_any(args.tame);
    return valid;
}

SB_INLINE sb_element element_at(const sb_element_tile *tile, int at, bool retry) {
    const int normals = retry ? 0 : NORMALS, words = retry ? (int)RETRY_WORDS : (int)WORDS;
    sb_element element = {0};
    SB_UNROLL
    for (int i = 0; i < INPUTS; i++) {
        element.input[i] = sb_load((const sb_scalar *)tile->args[i] + at);
    }
    SB_UNROLL
    for (int i = 0; i < normals; i++) {
        element.normal[i] = sb_load((const sb_scalar *)tile->draws[i] + at);
    }
    SB_UNROLL
    for (int i = 0; i < words; i++) {
        element.word[i] = sb_as_word(sb_load((const sb_scalar *)tile->draws[normals + i] + at));
    }
    return element;
}

SB_INLINE void mark(uint64_t *bits, int at, sb_mask mask) {
    bits[(unsigned)at / 64] |= (uint64_t)sb_mask_bits(mask) << (unsigned)at % 64;
}

/* The tile comes by value, which tells the compiler that no store changes it. */
SB_INLINE void run_tile(const sb_job *job, const sb_element_tile tile, const void *const *staged,
                        bool varying, bool tame, bool retry) {
    setup prepared = {0};
    if (!varying) {
        memcpy(&prepared, tile.prepared, sizeof prepared);
    }
    for (int at = 0; at < tile.count; at += SB_LANES) {
        sb_mask valid = sb_splat_mask(true);
        if (varying) {
            sb_args args =
                sb_args_from(job->operands, job->type, job->columns, (sb_source){staged, at});
            valid = prepare(&args, &prepared);
            valid &= args.valid;
            mark(tile.bad, at, sb_not(valid));
        }
        sb_element element = element_at(&tile, at, retry);
        element.tame = tame;
        sb_real result;
        /* NOLINTNEXTLINE(clang-analyzer-deadcode.DeadStores): only ops that retry read it. */
        const sb_mask accepted = retry ? try_again(&prepared, &element, &result)
                                       : try_first(&prepared, &element, &result);
        sb_store((sb_scalar *)tile.results + at, INPUTS > 0 ? sb_canonical(result) : result);
        if (RETRY_WORDS > 0) {
            mark(tile.rejected, at, sb_not(accepted) & valid);
        }
        if (BAD_RESULTS) {
            mark(tile.bad, at, accepted & sb_is_bad_result(job->type, result));
        }
    }
}

static void run_first(const sb_job *job, const sb_element_tile *tile) {
    if (tile->tame) {
        run_tile(job, *tile, NULL, false, true, false);
    } else {
        run_tile(job, *tile, tile->args, !tile->prepared, false, false);
    }
}

static void run_again(const sb_job *job, const sb_element_tile *tile) {
    if (RETRY_WORDS > 0) {
        run_tile(job, *tile, tile->args, !tile->prepared, false, true);
    }
}

static const sb_element_entry entry = {sizeof entry, NORMALS,   WORDS,    RETRY_WORDS,
                                       prepare_once, run_first, run_again};
