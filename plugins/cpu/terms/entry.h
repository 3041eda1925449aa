/* What the term driver expects behind sb_kernel.entry. */
#ifndef SAMEBITS_CPU_TERMS_ENTRY_H
#define SAMEBITS_CPU_TERMS_ENTRY_H

#include <samebits/drivers/term_job.h>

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
    size_t struct_size;
    void (*evaluate)(const sb_term_piece *piece);
} sb_term_entry;

#endif
