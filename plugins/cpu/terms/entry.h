/* What the term driver expects of a kernel. */
#ifndef SAMEBITS_CPU_TERMS_ENTRY_H
#define SAMEBITS_CPU_TERMS_ENTRY_H

#include <samebits/drivers/term_job.h>

#include "plugins/cpu/drivers.h"

/* Dense arrays, whose length is a multiple of the lanes. */
typedef struct sb_term_piece {
    int32_t count;
    bool by_target;
    const sb_scalar *preds, *targets, *settings;
    sb_scalar *values, *slopes; /* the latter is NULL where no gradient is wanted */
    /* To prefetch while the terms are made; any addresses will do. */
    const sb_scalar *upcoming[3];
} sb_term_piece;

typedef struct sb_term_entry {
    void (*evaluate)(const sb_term_piece *piece);
} sb_term_entry;

#define sb_run_terms SB_PER_BUILD(sb_run_terms)
sb_code sb_run_terms(const sb_term_entry *entry, const sb_job *job, sb_range_runner *run_ranges);

#endif
