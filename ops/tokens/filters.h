/* softmax(logits / temperature), filtered by top-k (Fan, Lewis and Dauphin, 2018), then top-p
 * (Holtzman et al., 2020), then min-p (Nguyen et al., 2024). */
#pragma once

#include "kernel/kernel.h"
#include "params.h"

typedef struct {
    sb_real temperature, coldness, min_p; /* coldness is 1 / temperature */
} setup;

/* How much of a row's ranking to keep. Classes rank by falling logit, and ties by rising index. */
typedef struct {
    sb_real64 count; /* the first so many classes; under 1, all */
    /* Then the fewest, but one at least, that have this share of their weight; from 1 on, all. */
    sb_real64 share;
    sb_real reach; /* a gap that few cuts lie beyond; it steers the search, and changes no bit */
} sb_quota;

SB_INLINE sb_mask prepare(sb_args *args, setup *row, sb_quota *quota) {
    const sb_real temperature = sb_abs(sb_arg(args, TEMPERATURE));
    const sb_mask64 greedy = sb_at_most64(sb_widen(temperature), sb_splat64(0));
    const sb_real64 top_k = sb_real_of_int64((sb_int64)sb_arg_integer(args, TOP_K));
    row->temperature = temperature;
    /* Finite, so that a gap of 0 has odds of 1. */
    row->coldness = sb_min(1 / temperature, sb_splat(SB_LARGEST));
    row->min_p = sb_arg(args, MIN_P);
    quota->count = sb_select64(greedy, sb_splat64(1), top_k);
    quota->share = sb_arg64(args, TOP_P);
    quota->reach = temperature * 24;
    return args->valid;
}

/* The probability, relative to the best class, of a logit that is `gap` below the largest. */
SB_INLINE sb_real odds_of(const setup *row, sb_real gap) {
    return sb_decay(gap * row->coldness);
}

SB_INLINE sb_mask admits(const setup *row, sb_real odds) {
    return odds >= row->min_p;
}
