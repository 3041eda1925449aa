/* What a status index stands for, and which entries of each tensor belong to it. */
#pragma once

#include "signature.h"

typedef struct sb_position {
    sb_shape batch; /* an index along each axis of the batch */
    /* An op with an SB_PARAM_FOUND_SIZE counts the rows inside its problems. Else this is -1. */
    int64_t row;
} sb_position;

sb_position sb_position_of(const sb_signature *signature, int64_t index);
/* What the status counts: "element", "row" or "problem". */
const char *sb_unit_of(const sb_signature *signature);
/* As in " [1, 0]", or nothing where the index itself says as much. */
sb_shape_text sb_format_position(const sb_position *position);

/* A tensor's entries at one position count through its core axes, in row-major order. */
int64_t sb_count_entries(const sb_signature *signature, int slot);
/* Sets an entry's index along each axis of its tensor, and returns its offset in bytes. */
int64_t sb_locate_entry(const sb_signature *signature, const sb_position *position, int slot,
                        int64_t entry, sb_shape *index);
