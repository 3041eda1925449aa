/* Turns the index in a status into a position, and finds each tensor's entries there, so that an
 * error message can name the bad value. */
#pragma once

#include "signature.h"

typedef struct sb_position {
    sb_shape batch; /* an index along each axis of the batch */
    /* The row within the problem, for an op with an SB_PARAM_FOUND_SIZE, such as labor_sample. It
     * is -1 for any other op. */
    int64_t row;
} sb_position;

sb_position sb_position_of(const sb_signature *signature, int64_t index);
/* What the status counts: "element", "row" or "problem". */
const char *sb_unit_of(const sb_signature *signature);
/* Gives a text such as " [1, 0]", or an empty one where the flat index says as much. */
sb_shape_text sb_format_position(const sb_position *position);

/* How many entries a tensor has at one position. They are numbered in row-major order over its core
 * axes. */
int64_t sb_count_entries(const sb_signature *signature, int slot);
/* Sets an entry's index along each axis of its tensor, and returns its offset in bytes. */
int64_t sb_locate_entry(const sb_signature *signature, const sb_position *position, int slot,
                        int64_t entry, sb_shape *index);
