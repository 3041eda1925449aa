/* A lattice job on the CPU, and its workspace. */
#pragma once

#include "../lattice.h"
#include "plugins/cpu/drivers.h"
#include "plugins/cpu/tasks.h"

enum { MARGIN = 16 };

typedef struct {
    const sb_job *job;
    sb_lattice lattice;
    sb_divisor divisor;
    sb_scalar *losses; /* of all sequences, weighted */
    char *parts;       /* for each thread, an alignment and its arrays */
    size_t part_size;
    int64_t next; /* the first sequence that no part has taken */
} lattice_work;

typedef struct {
    sb_scalar *mantissas, *exponents;
} cell_array;

/* The arrays with an entry for each stop have a margin on each side, for whole-vector loads. */
typedef struct {
    sb_scalar *peaks, *inverse_sums;
    sb_scalar *classes, *logits; /* of the labels; classes are exact in float32 */
    cell_array blanks, labels[2];
    sb_scalar_word *occupancies, *occupied; /* by label and by class */
    sb_scalar *forward;                     /* each frame's label cells, a register at a time */
    size_t size;
} sequence_arrays;

typedef enum { IDLE, SOFTMAX, FORWARD, BACKWARD, FILL } alignment_stage;

/* The work on one sequence, which can pause after any frame. */
typedef struct {
    const lattice_work *work;
    int64_t offsets[SB_MAX_SLOTS];
    sb_sequence sequence;
    sequence_arrays arrays;
    alignment_stage stage;
    int frame; /* the next one that this stage takes */
    int care;  /* see plugins/cpu/arrays/products.h */
    int64_t number;
    sb_scalar total_mantissa, total_exponent;
    sb_verdict verdict;
} alignment;

static void *claim(char *base, size_t *used, int64_t count) {
    const size_t start = *used + MARGIN * sizeof(sb_scalar);
    *used = start + (size_t)(count / MARGIN + 2) * MARGIN * sizeof(sb_scalar);
    return base ? base + start : NULL;
}

static sequence_arrays arrays_at(const sb_lattice *lattice, char *base) {
    sequence_arrays arrays;
    size_t used = (sizeof(alignment) / SB_CACHE_LINE + 1) * SB_CACHE_LINE;
    sb_scalar **by_stop[] = {&arrays.classes,
                             &arrays.logits,
                             &arrays.blanks.mantissas,
                             &arrays.blanks.exponents,
                             &arrays.labels[0].mantissas,
                             &arrays.labels[0].exponents,
                             &arrays.labels[1].mantissas,
                             &arrays.labels[1].exponents};
    for (int i = 0; i < SB_COUNT(by_stop); i++) {
        *by_stop[i] = claim(base, &used, lattice->labels + MARGIN);
    }
    const int64_t kept = lattice->with_gradient ? lattice->frames : 0;
    arrays.peaks = claim(base, &used, lattice->frames);
    arrays.inverse_sums = claim(base, &used, lattice->frames);
    arrays.occupancies = claim(base, &used, lattice->labels + MARGIN);
    arrays.occupied = claim(base, &used, kept ? lattice->classes : 0);
    arrays.forward = claim(base, &used, 2 * kept * (lattice->labels + 2 + SB_LANES));
    arrays.size = used;
    return arrays;
}

static size_t losses_size(const sb_job *job) {
    return ((size_t)job->loop->count / MARGIN + 1) * MARGIN * sizeof(sb_scalar);
}

/* Each thread gets a part. A run never has more threads than its workspace was sized for. */
static int count_parts(const sb_job *job) {
    return sb_fewer(job->loop->count, sb_fewer(job->threads, SB_MAX_TASKS));
}

static size_t workspace_size(const sb_job *job) {
    const sb_lattice lattice = sb_lattice_of(job);
    return losses_size(job) +
           sb_lattice_workspace(count_parts(job), arrays_at(&lattice, NULL).size);
}
