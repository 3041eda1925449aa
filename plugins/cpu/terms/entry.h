/* What the term driver expects of a kernel. */
#pragma once

#include "kernel/drivers/term_job.h"

#include "plugins/cpu/drivers.h"

/* Dense arrays, whose length is a multiple of the lanes. */
typedef struct sb_term_piece {
    int32_t count;
    bool by_target, checked, backward;
    const sb_scalar *preds, *targets, *settings, *second_settings;
    sb_scalar *values, *slopes; /* which may be the inputs; the latter is NULL if not wanted */
    sb_scalar weight, scale;    /* multiply the values and the slopes */
    /* To prefetch while the terms are made; any addresses will do. */
    const sb_scalar *upcoming[3];
} sb_term_piece;

typedef struct sb_term_entry {
    /* Returns whether it has written a NaN. */
    bool (*evaluate)(const sb_term_piece *piece);
    bool of_difference;
} sb_term_entry;

#define sb_run_terms SB_PER_BUILD(sb_run_terms)
sb_code sb_run_terms(const sb_term_entry *entry, const sb_job *job, sb_range_runner *run_ranges);
