/* A lattice job on the CPU, and its workspace. */
#pragma once

#include "../lattice.h"
#include "plugins/cpu/drivers.h"
#include "plugins/cpu/tasks.h"

enum { MARGIN = 16 };

typedef struct {
    const sb_job *job;
    sb_lattice lattice;
    double denominator;
    double totals[SB_MAX_TASKS];
} lattice_work;

typedef struct {
    sb_scalar *mantissas, *exponents;
} cell_array;

/* A task's part of the workspace. Arrays over stops have a margin on each side. */
typedef struct {
    sb_scalar *peaks, *inverse_sums;
    sb_scalar *classes, *logits; /* of the labels; classes are exact in float32 */
    cell_array blanks, labels[2];
    sb_scalar_word *occupancies, *occupied; /* by label and by class */
    sb_scalar *forward;                     /* each frame's label cells, a register at a time */
    size_t size;
} sequence_room;

typedef struct {
    const lattice_work *work;
    const int64_t *offsets;
    sb_sequence sequence;
    sequence_room room;
} alignment;

static void *claim(char *base, size_t *used, int64_t count) {
    const size_t start = *used + MARGIN * sizeof(sb_scalar);
    *used = start + (size_t)(count / MARGIN + 2) * MARGIN * sizeof(sb_scalar);
    return base ? base + start : NULL;
}

static sequence_room room_at(const sb_lattice *lattice, char *base) {
    sequence_room room;
    size_t used = 0;
    sb_scalar **by_stop[] = {&room.classes,
                             &room.logits,
                             &room.blanks.mantissas,
                             &room.blanks.exponents,
                             &room.labels[0].mantissas,
                             &room.labels[0].exponents,
                             &room.labels[1].mantissas,
                             &room.labels[1].exponents};
    for (int i = 0; i < SB_COUNT(by_stop); i++) {
        *by_stop[i] = claim(base, &used, lattice->labels + MARGIN);
    }
    const int64_t kept = lattice->with_gradient ? lattice->frames : 0;
    room.peaks = claim(base, &used, lattice->frames);
    room.inverse_sums = claim(base, &used, lattice->frames);
    room.occupancies = claim(base, &used, lattice->labels + MARGIN);
    room.occupied = claim(base, &used, kept ? lattice->classes : 0);
    room.forward = claim(base, &used, 2 * kept * (lattice->labels + 2 + SB_LANES));
    room.size = used;
    return room;
}

static size_t workspace_size(const sb_job *job) {
    const sb_lattice lattice = sb_lattice_of(job);
    return sb_lattice_workspace(sb_fewer(job->loop->count, SB_MAX_TASKS),
                                room_at(&lattice, NULL).size);
}
