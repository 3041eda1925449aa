/* What the CPU's drivers expect behind sb_kernel.entry. A driver owns threads, layouts, dtypes and
 * Philox; a kernel only loops over dense arrays, whose lengths are rounded up to its lanes. */
#ifndef SAMEBITS_CPU_ENTRIES_H
#define SAMEBITS_CPU_ENTRIES_H

#include <samebits/kernel.h>

#include "tasks.h"

enum {
    SB_MAX_SETUP_FIELDS = 32, /* in units of sb_real */
    SB_ROW_BATCH = 16         /* rows that are prepared and finished together, one to a lane */
};

typedef struct sb_element_tile {
    int32_t count;
    const void *prepared; /* NULL: prepare each element */
    const void *args[SB_MAX_PARAMS];
    const void *draws[SB_MAX_NORMALS + SB_MAX_WORDS];
    void *results;
    uint64_t *bad, *rejected, *put_off; /* one bit an element; they come cleared */
    bool tame;
} sb_element_tile;

typedef struct sb_element_entry {
    size_t struct_size;
    int32_t normals, words, retry_words;
    bool (*prepare)(const sb_job *job, void *prepared, bool *tame);
    void (*try_first)(const sb_job *job, const sb_element_tile *tile);
    void (*try_again)(const sb_job *job, const sb_element_tile *tile);
} sb_element_entry;

/* Arrays over a batch of rows are [field][row]. */
typedef sb_scalar sb_row_values[SB_ROW_BATCH];

/* One bit for each row of a batch. */
typedef struct {
    uint32_t valid, tame;
} sb_row_flags;

/* Adjacent columns of one row. */
typedef struct sb_row_piece {
    int32_t row, count;
    int64_t first_column;
    sb_scalar peak;
    bool tame;
    const sb_scalar *inputs[SB_MAX_INPUTS];
    const sb_scalar *edges; /* count + 1 of them, or NULL */
    sb_scalar *at_edges;    /* room for as many */
    sb_scalar *terms[SB_MAX_SUMS];
    /* To prefetch while the terms are made; any addresses will do. */
    const sb_scalar *upcoming_inputs[SB_MAX_INPUTS], *upcoming_output;
} sb_row_piece;

typedef struct sb_row_entry {
    size_t struct_size;
    int32_t inputs, sums;
    bool peak;
    sb_row_flags (*prepare)(const sb_job *job, const void *const *args, int rows,
                            sb_row_values *setups);
    void (*add_up)(sb_row_values *setups, const sb_row_piece *piece);
    void (*finish)(sb_row_values *setups, sb_row_values *sums, int begin, int end,
                   sb_scalar *values, sb_row_values *factors);
    void (*emit)(sb_row_values *factors, const sb_row_piece *piece, sb_scalar scale,
                 sb_scalar *results);
} sb_row_entry;

typedef struct sb_key_entry {
    size_t struct_size;
    /* Replaces each seed and stream. */
    void (*derive)(const sb_job *job, int count, const uint64_t *numbers, uint64_t *seeds,
                   uint64_t *streams);
} sb_key_entry;

/* A chain's kernel decides what to read and draw as it goes, so it walks the tensors itself. */
typedef struct sb_chain_entry {
    size_t struct_size;
    void (*draw_rows)(const sb_job *job, int64_t begin, int64_t end, sb_tally *bad);
} sb_chain_entry;

#endif
